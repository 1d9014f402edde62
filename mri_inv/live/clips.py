"""Routes for a recording or a dropped file: predict it whole, replay it, and save it as MP4."""

import asyncio
import io
import re
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Annotated, TypeVar

import numpy as np
import soundfile
from aiohttp import web
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from mri_inv.core.errors import InputError
from mri_inv.core.time import frame_at
from mri_inv.corpus.audio import read_audio
from mri_inv.live.kind import Pictures
from mri_inv.models.predictor import Piece
from mri_inv.run.prediction import Prediction
from mri_inv.run.profile import Look, View
from mri_inv.run.run import Run

Result = TypeVar("Result")

MAX_CLIP_SECONDS = 120
MAX_CLIP_BYTES = 256 * 2**20

_KEPT = 3
"""Predictions held at once. The page has the sounds, and sends one again when it is chosen."""
_PEAKS = 600


class _Query(BaseModel):
    name: str = "The sound"
    time: FiniteFloat = 0
    slow: Annotated[float, Field(ge=1, le=4)] = 1
    view: View = "both"


def clip_routes(run: Run, pictures: Pictures, look: Look) -> list[web.RouteDef]:
    clips: dict[str, Prediction] = {}

    def clip(request: web.Request) -> Prediction:
        if request.match_info["key"] not in clips:
            raise web.HTTPNotFound(text="This clip is no longer open; choose it again in the list.")
        return clips[request.match_info["key"]]

    async def add(request: web.Request) -> web.Response:
        name, content = _query(request).name, await request.read()
        prediction = await _in_background(lambda: _predict(run, name, content, look))
        clips[key := uuid.uuid4().hex] = prediction
        for old in list(clips)[:-_KEPT]:
            del clips[old]
        parts = np.array_split(np.abs(prediction.sound.samples), _PEAKS)
        peaks = [float(part.max(initial=0)) for part in parts]
        return web.json_response({"path": f"clips/{key}", "peaks": peaks})

    async def frame(request: web.Request) -> web.Response:
        prediction, time = clip(request), _query(request).time
        return web.Response(
            body=pictures.encode(frame_at(time, prediction.times, prediction.frames))
        )

    async def sound(request: web.Request) -> web.Response:
        heard, file = clip(request).sound, io.BytesIO()
        soundfile.write(file, heard.samples, heard.sample_rate, format="WAV")
        return web.Response(body=file.getvalue(), content_type="audio/wav")

    async def video(request: web.Request) -> web.Response:
        prediction, query = clip(request), _query(request)
        body = await _in_background(lambda: _video(prediction, query))
        return web.Response(body=body, content_type="video/mp4")

    return [
        web.post("/clips", add),
        web.get("/clips/{key}/frame", frame),
        web.get("/clips/{key}/sound", sound),
        web.get("/clips/{key}/video", video),
    ]


def _query(request: web.Request) -> _Query:
    try:
        return _Query.model_validate(dict(request.query))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}") from error


def _predict(run: Run, name: str, content: bytes, look: Look) -> Prediction:
    """Of the user's `name`, only a plain suffix reaches the disk."""
    suffix = re.sub(r"[^.\w]", "", PurePath(name).suffix[:8], flags=re.ASCII)
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"clip{suffix}")).write_bytes(content)
        try:
            sound = read_audio(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    if sound.seconds > MAX_CLIP_SECONDS:
        raise InputError(
            f"{name}: {sound.seconds:.1f} s is over this page's limit of {MAX_CLIP_SECONDS} s; "
            "cut it, or use `mri-inv predict`"
        )
    prediction = run.predict(sound).looking(look)
    shown = Piece(np.concatenate([each.shown for each in prediction.each()]))
    return replace(prediction, pieces=lambda: iter([shown]))


def _video(prediction: Prediction, query: _Query) -> bytes:
    with TemporaryDirectory() as folder:
        path = prediction.write(Path(folder, "clip.mp4"), slow=query.slow, view=query.view)
        return path.read_bytes()


async def _in_background(work: Callable[[], Result]) -> Result:
    """As `asyncio.to_thread`, but Ctrl-C does not wait for a long export to end."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def finish() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=finish, daemon=True).start()
    return await asyncio.wrap_future(future)
