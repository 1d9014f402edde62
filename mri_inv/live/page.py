"""The live page: microphone in, moving MRI or avatar out.

The page sends float32 samples over a WebSocket, and nothing more until they are answered. So no
queue can form on either side: sound that arrives meanwhile goes in the next message, all at once.
"""

import gc
import json
import struct
from pathlib import Path

import numpy as np
import torch
from aiohttp import WSCloseCode, WSMsgType, web
from threadpoolctl import threadpool_limits

from mri_inv.core.errors import InputError
from mri_inv.core.outputs import check_data_folder
from mri_inv.live.clips import MAX_CLIP_BYTES, MAX_CLIP_SECONDS, clip_routes
from mri_inv.live.kind import Pictures, pictures_of
from mri_inv.live.stream import Stream
from mri_inv.run.profile import Look
from mri_inv.run.run import Run
from mri_inv.viz import avatar
from mri_inv.web.server import MAX_REQUEST_BYTES, make_app, serve

_USUAL_RATE = 48_000


def serve_live(run: Run, *, port: int = 0, open_browser: bool = True, look: Look = "sharp") -> None:
    """Serve the live page until Ctrl-C. A model that cannot stream is refused."""
    check_data_folder(run.protected)  # where the port is noted
    # On so little sound, more threads only take the browser's cores.
    torch.set_num_threads(1)
    app = make_live(run, look)
    run.warn_if_no_better_than_mean()
    gc.freeze()  # a full collection of all that is loaded by now would stall the picture
    # A page left open must not be answered by another run, even one fitted anew in this folder.
    subject = f"{run.folder.resolve()} {run.manifest.weights_digest}"
    with threadpool_limits(1):
        serve(app, "Live page", port=port, open_browser=open_browser, subject=subject)


def make_live(run: Run, look: Look = "sharp") -> web.Application:
    """The page and its routes, with the model warmed up."""
    trial = Stream(run, _USUAL_RATE)
    pictures = pictures_of(run.profile)
    for _ in range(3):
        _answer(trial, pictures, np.zeros(_USUAL_RATE // 4, "<f4").tobytes(), look)
    description = json.dumps(
        {
            "speaker": run.manifest.plan.speaker,
            "model": run.model.name,
            "simulated": run.manifest.simulated,
            "builtin": run.profile.builtin,
            "fps": float(run.target.fps),
            "lookAhead": trial.look_ahead,
            "maxSeconds": MAX_CLIP_SECONDS,
            "maxBytes": MAX_CLIP_BYTES,
            **pictures.setup,
        }
    )

    async def describe(_: web.Request) -> web.Response:
        return web.json_response(text=description)

    async def rest(_: web.Request) -> web.Response:
        return web.Response(body=pictures.encode(pictures.rest))

    async def listen(request: web.Request) -> web.WebSocketResponse:
        stream = Stream(run, int(request.match_info["rate"]))
        socket = web.WebSocketResponse(compress=False, max_msg_size=MAX_REQUEST_BYTES)
        await socket.prepare(request)
        try:
            async for message in socket:
                if message.type is not WSMsgType.BINARY or len(message.data) % 4:
                    raise InputError("a stream takes float32 samples")
                await socket.send_bytes(_answer(stream, pictures, message.data, look))
        except InputError as error:
            await socket.close(code=WSCloseCode.UNSUPPORTED_DATA, message=str(error).encode())
        except ConnectionResetError:
            pass  # the page was closed before its answer
        return socket

    routes = [
        web.get("/run", describe),
        web.get("/rest", rest),
        web.get(r"/stream/{rate:\d{1,9}}", listen),
        *clip_routes(run, pictures, look),
    ]
    return make_app(
        Path(__file__).with_name("static"),
        routes,
        more_files=Path(avatar.__file__).with_name("static").iterdir(),
        max_bytes=MAX_CLIP_BYTES,
    )


def _answer(stream: Stream, pictures: Pictures, samples: bytes, look: Look) -> bytes:
    """Three float32 numbers, and the newest frame's picture if there is one.

    They are the count of new frames, the seconds of sound after the newest, and the seconds of
    sound that the next still lacks.
    """
    pushed = stream.push(np.frombuffer(samples, "<f4"))
    times, frames = pushed.times, pushed.sharp if look == "sharp" else pushed.frames
    age, picture = (
        (stream.seconds - times[-1], pictures.encode(frames[-1])) if len(times) else (0, b"")
    )
    return struct.pack("<3f", len(times), age, stream.wanted) + picture
