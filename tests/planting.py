"""Writing recordings with faults planted in them."""

import av
import numpy as np
import soundfile


def write_video(path, frames, fps, codec="ffv1", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, fps, options)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:]
        stream.codec_context.pix_fmt = "gray" if codec == "ffv1" else "yuv420p"
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "gray")))
        file.mux(stream.encode())


def write_take(stem, movie, sound, *, frames=None, fps=None, samples=None):
    """A lossless video and its WAV, with any of their parts replaced."""
    write_video(
        stem.with_suffix(".avi"), movie.frames if frames is None else frames, fps or movie.fps
    )
    samples = sound.samples if samples is None else samples
    soundfile.write(stem.with_suffix(".wav"), samples, sound.sample_rate)


def write_lossy(stem, movie, sound, first=0, last=None):
    """These frames as H.264, and their sound as Ogg Vorbis at half the level."""
    frames = movie.frames[first:last]
    write_video(stem.with_suffix(".mp4"), frames, movie.fps, "libx264", crf="26")
    start, stop = (round(at / movie.fps * sound.sample_rate) for at in (first, first + len(frames)))
    soundfile.write(stem.with_suffix(".ogg"), sound.samples[start:stop] / 2, sound.sample_rate)


def with_jump(sound, at, seconds):
    """The samples, with some said twice, or lost, at this time."""
    first, second = (round(each * sound.sample_rate) for each in (at, at - seconds))
    return np.concatenate([sound.samples[:first], sound.samples[second:]])
