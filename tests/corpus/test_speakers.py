import errno
import shutil
import unicodedata
from fractions import Fraction

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from mri_inv.core.errors import InputError
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.sources import content_digest, reading
from mri_inv.corpus.speaker import list_speakers, open_speaker

TAKE = "usctimit_mri_f1_001_005"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(speaker):
    return [recording.name for recording in speaker.recordings]


@pytest.fixture
def usc_timit(tmp_path, write_media, frames):
    root = tmp_path / "corpus" / "USC-TIMIT"
    f1 = root / "MRI/Data/F1"
    touch(f1, f"wav/{TAKE}.wav", f"trans/{TAKE}.trans", f"avi_withaudio/{TAKE}_withaudio.avi")
    touch(f1, f"avi/._{TAKE}.avi", "wav/usctimit_mri_f1_011_015.wav")
    write_media(f1 / f"avi/{TAKE}.avi", frames)
    write_media(f1 / "avi/usctimit_mri_f1_006_010.avi", frames[:3])
    soundfile.write(f1 / f"wav/{TAKE}.wav", np.zeros(99), 20000)
    (f1 / f"trans/{TAKE}.trans").write_text("0,1,ah,a,a cat")
    touch(
        root / "EMA/Data/F1", "mat/usctimit_ema_f1_001_005.mat", "wav/usctimit_ema_f1_001_005.wav"
    )
    touch(
        root / "EMA/Data/M3",
        "mat/usctimit_ema_m3_001_005.mat",
        "trans/usctimit_mri_m3_001_005.trans",
    )
    return root


@pytest.mark.parametrize("level", ["..", ".", "MRI", "MRI/Data", "MRI/Data/F1", "MRI/Data/F1/avi"])
def test_usc_timit_is_found_from_any_level(usc_timit, level):
    speaker = open_speaker(usc_timit / level, "f1")
    assert (speaker.name, speaker.kind, speaker.layout) == ("F1", "mri", "usc-timit")
    assert (speaker.pixel_mm, speaker.simulated) == (2.9, False)
    whole, silent = speaker.recordings
    files = [each.name for each in (whole.movement, whole.audio, whole.labels)]
    assert files == [f"{TAKE}.avi", f"{TAKE}.wav", f"{TAKE}.trans"]
    assert silent.audio is None
    assert [problem.recording for problem in speaker.problems] == ["usctimit_mri_f1_011_015"]


def test_the_target_is_what_the_speaker_has(usc_timit):
    assert list_speakers(usc_timit) == ["F1", "M3"]
    assert open_speaker(usc_timit, "F1", kind="ema").recordings[0].audio.suffix == ".wav"
    m3 = open_speaker(usc_timit, "m3")
    assert (m3.kind, m3.pixel_mm, m3.recordings[0].labels, m3.problems) == ("ema", None, None, ())
    with pytest.raises(InputError, match="no MRI; use --target ema"):
        open_speaker(usc_timit, "m3", kind="mri")


def test_the_zip_reads_like_the_folder(usc_timit, tmp_path, frames):
    shutil.make_archive(tmp_path / "USC-TIMIT", "zip", usc_timit.parent)
    packed, silent = open_speaker(tmp_path / "USC-TIMIT.zip", "f1").recordings
    unpacked = open_speaker(usc_timit, "f1").recordings[0]
    np.testing.assert_array_equal(read_movie(packed).frames, frames)
    assert len(read_audio(packed.audio).samples) == 99
    assert read_labels(packed.labels) == read_labels(unpacked.labels)
    assert content_digest(packed.movement) == content_digest(unpacked.movement)
    assert content_digest(packed.movement) != content_digest(silent.movement)
    assert content_digest(packed.audio.parent.parent / "avi") == content_digest(
        unpacked.movement.parent
    )


def test_a_simulated_speaker_is_marked_and_its_truth_is_no_recording(usc_timit):
    f1 = usc_timit / "MRI/Data/F1"
    touch(f1, "SIMULATED.txt", "landmarks.csv", f"truth/{TAKE}.npy")
    speaker = open_speaker(f1, "f1")
    assert (speaker.simulated, len(speaker.recordings), len(speaker.problems)) == (True, 2, 1)
    assert list_speakers(f1) == ["F1"]


def test_two_copies_of_a_speaker_are_never_mixed(usc_timit):
    shutil.copytree(usc_timit, usc_timit.parent / "phantom")
    with pytest.raises(InputError, match=r"USC-TIMIT.*phantom.*nearer --corpus"):
        open_speaker(usc_timit.parent, "f1")


def test_options_apply_to_every_recording(usc_timit):
    exclude = ["USCTIMIT_MRI_F1_006_010.avi", "*_015"]
    speaker = open_speaker(usc_timit, "f1", fps=Fraction(25), pixel_mm=3, exclude=exclude)
    assert (names(speaker), speaker.recordings[0].fps, speaker.pixel_mm) == ([TAKE], 25, 3)
    assert not speaker.problems


@pytest.mark.parametrize(
    ("level", "name", "exclude", "message"),
    [
        ("absent", "f1", [], "no such corpus"),
        (f"MRI/Data/F1/avi/{TAKE}.avi", "f1", [], "not a folder or zip"),
        (".", "f9", [], "no speaker f9; found F1, M3"),
        (".", "f1", ["typo"], "--exclude typo matches no recording"),
        (".", "f1", ["*"], "no recordings"),
    ],
)
def test_mistakes_get_one_clear_line(usc_timit, level, name, exclude, message):
    with pytest.raises(InputError, match=message):
        open_speaker(usc_timit / level, name, exclude=exclude)


def test_usc75_keeps_repeats_together_and_prefers_the_wav(tmp_path, write_media, frames):
    folder = tmp_path / "sub007/2drt"
    for take in ("01_vcv1_r1", "12_vcv1_r2", "17_topic1"):
        path = folder / f"video/sub007_2drt_{take}_video.mp4"
        write_media(path, frames, video=("mpeg4", "yuv420p"), sound=np.zeros(2000))
    touch(folder, "audio/sub007_2drt_01_vcv1_r1_audio.wav", "recon/sub007_2drt_17_topic1_recon.h5")
    speaker = open_speaker(tmp_path, "SUB007")
    assert (speaker.layout, speaker.pixel_mm) == ("usc75", 2.4)
    assert [each.text for each in speaker.recordings] == ["vcv1", "vcv1", "topic1"]
    assert [each.audio.suffix for each in speaker.recordings] == [".wav", ".mp4", ".mp4"]


def test_mngu0_has_its_official_split_and_refuses_the_normalised_package(tmp_path):
    stems = [f"mngu0_s1_{number}" for number in ("0001", "0010", "0020", "0030a")]
    touch(tmp_path / "mngu0_s1_wav_16kHz_1.1.0", *(f"{stem}.wav" for stem in stems))
    touch(tmp_path / "mngu0_s1_ema_norm_1.0.1", *(f"{stem}.ema" for stem in stems))
    with pytest.raises(InputError, match="use the basic EMA package"):
        open_speaker(tmp_path, "s1")
    touch(tmp_path / "mngu0_s1_ema_basic_1.1.0", *(f"{stem}.ema" for stem in stems))
    speaker = open_speaker(tmp_path, "mngu0")
    assert [each.part for each in speaker.recordings] == ["train", "valid", "test", "valid"]
    assert all(each.audio and "basic" in each.movement.parent.name for each in speaker.recordings)


def test_speakers_who_share_a_folder_are_told_apart(tmp_path):
    touch(tmp_path, "fsew0_001.ema", "fsew0_001.wav", "msak0_001.ema", "fsew0_001 copy.ema")
    assert list_speakers(tmp_path) == ["fsew0", "msak0"]
    speaker = open_speaker(tmp_path, "fsew0")
    assert (speaker.layout, names(speaker)) == ("mocha", ["fsew0_001"])
    assert "fsew0_001 copy.ema is not named like" in speaker.problems[0].message


def test_a_folder_as_a_mac_leaves_it(tmp_path):
    folder = tmp_path / "my data" / unicodedata.normalize("NFD", "Zoë B")
    touch(
        folder, unicodedata.normalize("NFD", "Été 1.AVI"), "été 1.WAV", "._Été 1.AVI", ".DS_Store"
    )
    touch(folder, "ÉTÉ 1.TextGrid", "landmarks.csv", "lost.lab")
    before = sorted(tmp_path.rglob("*"))
    speaker = open_speaker(tmp_path / "my data", "zoë b")
    (recording,) = speaker.recordings
    assert (speaker.layout, speaker.pixel_mm, recording.name) == ("folder", None, "Été 1")
    assert (recording.audio.suffix, recording.labels.suffix) == (".WAV", ".TextGrid")
    assert list(map(str, speaker.problems)) == ["lost: no video for lost.lab"]
    assert sorted(tmp_path.rglob("*")) == before


def test_tables_and_mat_files_are_told_by_their_content(tmp_path, write_mview, frames):
    touch(tmp_path / "one", "paired.csv", "paired.wav")
    (tmp_path / "one/silent.csv").write_text("Time,UL_x,UL_y\n")
    (tmp_path / "one/offsets.csv").write_text("recording,offset\n")
    savemat(tmp_path / "one/scan.mat", {"frames": frames})
    write_mview(
        tmp_path / "one/coils.mat", {"AUDIO": (8000, np.ones(9)), "UL": (9, np.ones((2, 3)))}
    )
    assert names(open_speaker(tmp_path, "one")) == ["scan"]
    audio = {
        r.name: r.audio and r.audio.name
        for r in open_speaker(tmp_path, "one", kind="ema").recordings
    }
    assert audio == {"coils": "coils.mat", "paired": "paired.wav", "silent": None}


@pytest.mark.parametrize("movement", ["a.avi", "pos/a.pos", "a.tsv"])
@pytest.mark.parametrize("labels", ["a.csv", "a.txt", "a.phn", "a.ctm"])
def test_a_table_beside_a_recording_is_its_labels(tmp_path, movement, labels):
    touch(tmp_path / "anna", movement, "a.wav", "README.txt")
    (tmp_path / "anna" / movement).write_text("Sensor 1\t0.5\n" * 99)
    (tmp_path / "anna" / labels).write_text("start,end,phone\n0,1,a\n")
    speaker = open_speaker(tmp_path, "anna")
    (recording,) = speaker.recordings
    assert (recording.movement, recording.labels.name) == (tmp_path / "anna" / movement, labels)
    assert not speaker.problems


def test_coils_beside_a_video_are_not_its_labels(tmp_path):
    touch(tmp_path / "anna", "a.avi", "a.wav")
    (tmp_path / "anna/a.csv").write_text("time,UL_x,UL_y\n")
    for kind, movement in (("mri", "a.avi"), ("ema", "a.csv")):
        (recording,) = open_speaker(tmp_path, "anna", kind=kind).recordings
        assert (recording.movement.name, recording.labels) == (movement, None)


def test_speakers_named_like_subfolders_stay_apart(tmp_path):
    touch(tmp_path, "mri/a.avi", "mri/a.wav", "ema/a.csv", "ema/a.wav")
    for name in ("mri", "ema"):
        assert open_speaker(tmp_path, name).recordings[0].audio == tmp_path / name / "a.wav"


def test_no_recordings_names_what_was_passed_over(tmp_path):
    touch(tmp_path / "anna", "a.nrrd", "b.nrrd", "a.wav")
    with pytest.raises(InputError, match=r"no recordings.*a.nrrd and 1 more .nrrd file \(convert"):
        open_speaker(tmp_path, "anna")
    touch(tmp_path, "study/year/month/ben/a.avi")
    with pytest.raises(InputError, match="ben lies too deep"):
        open_speaker(tmp_path, "ben")


def test_unread_files_that_look_like_data_are_reported(tmp_path):
    touch(tmp_path / "anna", "a.avi", "a.wav", "a.gif", "notes.docx", "b.mha", "c.wav", "c.xyz")
    assert [each.message for each in open_speaker(tmp_path, "anna").problems] == [
        "no video for c.wav",
        "not read: b.mha; convert to NIfTI or DICOM",
        "not read: c.xyz; docs/corpora.md lists the formats that are read",
    ]


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (
            PermissionError(errno.EACCES, "Permission denied"),
            r"denied\); get permission to read it",
        ),
        (ImportError("No module named 'imagecodecs'"), r"'imagecodecs'\); install .*"),
        (EOFError("no more"), "copy or download it again"),
        (ValueError("long " * 50 + "\ncause"), r"long cause\); check that it is whole .*"),
    ],
)
def test_a_failure_to_read_keeps_its_cause_and_gets_its_own_cure(tmp_path, error, ending):
    with pytest.raises(InputError, match=f"{ending}$"), reading(tmp_path, "a folder"):
        raise error


def test_environments_and_runs_are_not_searched(tmp_path):
    touch(tmp_path, ".venv/a.avi", "env/pyvenv.cfg", "env/lib/a.avi", "runs/x/a.mp4")
    touch(tmp_path, "out/run.json", "out/a.mp4", "anna/a.avi")
    assert list_speakers(tmp_path) == ["anna"]


def test_the_search_of_a_huge_tree_stops(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mri_inv.corpus.search._MAX_FOLDERS", 4)
    touch(tmp_path, *(f"{name}/a.avi" for name in "abcdef"))
    assert list_speakers(tmp_path) == ["a", "b", "c"]
    assert "nearer --corpus" in caplog.text


def test_a_stray_table_among_the_sounds_does_not_part_them_from_their_videos(tmp_path):
    for name in ("avi/a.avi", "wav/a.wav", "wav/notes.csv"):
        (tmp_path / "ann" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "ann" / name).write_text("x")
    (recording,) = open_speaker(tmp_path, "ann").recordings
    assert recording.audio.name == "a.wav"
