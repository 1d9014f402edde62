"""The live page, with the model in this process: microphone in, moving MRI or avatar out.

The page sends float32 samples over a WebSocket, and nothing more until they are answered. So no
queue can form on either side: sound that arrives meanwhile goes in the next message, all at once.
"""

import asyncio
import gc
import struct
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import torch
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from mri_inv.core.digest import digest
from mri_inv.core.errors import InputError
from mri_inv.core.outputs import check_data_folder
from mri_inv.live.description import describe
from mri_inv.live.kind import Pictures, pictures_of
from mri_inv.live.stream import Stream
from mri_inv.live.takes import MAX_BYTES, packed, read_examples, uploaded
from mri_inv.run.profile import Look
from mri_inv.run.run import Run
from mri_inv.viz import avatar
from mri_inv.web.server import MAX_REQUEST_BYTES, make_app, serve

STATIC = Path(__file__).with_name("static")
AVATAR = Path(avatar.__file__).with_name("static")

_USUAL_RATE = 48_000


def serve_live(
    run: Run,
    *,
    port: int = 0,
    open_browser: bool = True,
    look: Look = "sharp",
    examples: Path | None = None,
) -> None:
    """Serve the live page until Ctrl-C. A model that cannot stream is refused."""
    check_data_folder(run.protected)  # where the port is noted
    # On so little sound, more threads only take the browser's cores.
    torch.set_num_threads(1)
    app = make_live(run, look, examples)
    run.warn_if_no_better_than_mean()
    gc.freeze()  # a full collection of all that is loaded by now would stall the picture
    # Another run, even one fitted anew in this folder, leaves the port to a page that is open.
    subject = f"{run.folder.resolve()} {run.manifest.weights_digest}"
    with threadpool_limits(1):
        serve(app, "Live page", port=port, open_browser=open_browser, subject=subject)


def make_live(run: Run, look: Look = "sharp", examples: Path | None = None) -> web.Application:
    """The page and its routes, with the model warmed up.

    The routes lie under the run's `key`, so a page that was opened for another run finds none.
    """
    trial = Stream(run, _USUAL_RATE)
    pictures = pictures_of(run.profile)
    for _ in range(3):
        _answer(trial, pictures, np.zeros(_USUAL_RATE // 4, "<f4").tobytes(), look)
    words = read_examples(run, examples, look) if examples else {}
    described = describe(run, pictures, words, trial.look_ahead, speaker=run.manifest.plan.speaker)
    key = digest([described, run.manifest.weights_digest, look])
    description = to_json(described | {"key": key}, inf_nan_mode="null")

    async def send_description(_: web.Request) -> web.Response:
        return web.Response(body=description, content_type="application/json")

    async def alive(_: web.Request) -> web.Response:
        return web.Response()

    async def predict(request: web.Request) -> web.Response:
        name, content = request.query.get("name", "The sound"), await request.read()
        return await _in_background(
            lambda: packed(run.predict(uploaded(name, content)).looking(look), pictures)
        )

    async def example(request: web.Request) -> web.Response:
        if not (word := words.get(request.query.get("name", ""))):
            raise InputError("there is no such example; reload the page")
        return await _in_background(lambda: packed(word, pictures))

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
        web.get("/run", send_description),
        web.get(f"/{key}/alive", alive),
        web.post(f"/{key}/take", predict),
        web.get(f"/{key}/example", example),
        web.get(f"/{key}" + r"/stream/{rate:\d{1,9}}", listen),
    ]
    return make_app(STATIC, routes, more_files=AVATAR.iterdir(), max_bytes=MAX_BYTES)


def _answer(stream: Stream, pictures: Pictures, samples: bytes, look: Look) -> bytes:
    """Three float32 numbers, and the newest frame's picture if there is one.

    They are the count of new frames, the seconds of sound after the newest, and the seconds of
    sound that the next still lacks.
    """
    pushed = stream.push(np.frombuffer(samples, "<f4"))
    if not len(pushed.times):
        return struct.pack("<3f", 0, 0, stream.wanted)
    newest = (pushed.sharp if look == "sharp" else pushed.frames)[-1]
    picture = pictures.encode(torch.tensor(newest, dtype=torch.float32).reshape(1, -1))
    header = struct.pack("<3f", len(pushed.times), stream.seconds - pushed.times[-1], stream.wanted)
    return header + picture.numpy().tobytes()


async def _in_background(work: Callable[[], bytes]) -> web.Response:
    """As `asyncio.to_thread`, but Ctrl-C does not wait for a long prediction to end."""
    future: Future[bytes] = Future()
    future.set_running_or_notify_cancel()

    def finish() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=finish, daemon=True).start()
    return web.Response(body=await asyncio.wrap_future(future))
