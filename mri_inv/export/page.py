"""The live page as one file, with the model and its runtime inside."""

import base64
import gzip
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from mri_inv.core.progress import track
from mri_inv.export.graphs import graph
from mri_inv.export.runtime import runtime_files
from mri_inv.export.steps import FRAMES_AT_ONCE, Steps
from mri_inv.features.conditioning import low_pass
from mri_inv.features.listener import Listener
from mri_inv.live.description import describe
from mri_inv.live.page import AVATAR, STATIC
from mri_inv.live.takes import packed
from mri_inv.run.prediction import Prediction
from mri_inv.viz.page import data_uri
from mri_inv.web.server import SHARED

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' data: blob:; "
    "style-src data:; img-src data:; media-src blob:; "
    "base-uri 'none'; form-action 'none'"
)
"""The browser itself then refuses any request."""
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SOURCE_RATES = (4000, 8000, 11_025, 12_000, 16_000)
"""A sound gets the filter of the highest that it reaches."""
_FILTER_RATE = 512_000
_GLIMPSE_ROWS = 3
"""How far a model that listens to both sides may listen ahead, while one speaks."""
_GLIMPSE_PAST_SECONDS = 0.2


def page_html(steps: Steps, examples: Mapping[str, Prediction]) -> str:
    """Its parts lie in the order in which they are needed, so it starts while it is being read."""
    parts = runtime_files()
    streaming = steps.run.for_streams()
    live, mark = (steps, "") if streaming is steps.run else (Steps(streaming, steps.look), "Live")
    graphs = {name + mark: (live, name) for name in ("hear", "draw")}
    window = _window(live)
    look_ahead = window["rowsAhead"] / live.module.frame_rate + window["soundAhead"]
    described = describe(steps.run, steps.pictures, examples, look_ahead, speaker="")
    names = {name: key for key, (_, name) in graphs.items()}
    described["model"] = _settings(steps) | {"live": window | names}
    graphs |= {name: (steps, name) for name in ("hear", "draw", "tell")}
    for name, step in track(graphs.items(), "Exporting the model"):
        parts[name] = graph(*step).SerializeToString()
    for index, example in enumerate(examples.values()):
        parts[f"example{index}"] = packed(example, steps.pictures)
    return _assembled({"run": to_json(described, inf_nan_mode="null")} | parts)


def _settings(steps: Steps) -> dict[str, Any]:
    """What `static/worker.js` needs to feed the graphs."""
    conditioning = steps.conditioning
    taps = {rate: low_pass(conditioning, rate, _FILTER_RATE).tolist() for rate in _SOURCE_RATES}
    levelling = conditioning.levelling
    return {
        "rate": conditioning.sample_rate,
        "filter": {"rate": _FILTER_RATE, "taps": taps},
        "block": steps.block,
        "levelBlocks": round(levelling.stream_seconds / levelling.block_seconds),
        "rows": steps.rows,
        "framesAtOnce": FRAMES_AT_ONCE,
    }


def _window(steps: Steps) -> dict[str, float]:
    """The rows that a live frame reads, the seconds that those read, and whether they are final."""
    front_end = steps.run.model.front_end
    assert isinstance(front_end, Listener)
    return {
        "rowsPast": steps.rows[0],
        "rowsAhead": min(steps.rows[1] - 1, _GLIMPSE_ROWS),
        "soundPast": _GLIMPSE_PAST_SECONDS if front_end.wide else front_end.reach[0],
        "soundAhead": front_end.mel.look_ahead + steps.conditioning.filter_reach,
        "settled": not front_end.wide,
    }


def _assembled(parts: Mapping[str, bytes]) -> str:
    """`index.html` with each file as a data URI. The export's scripts replace the server's."""
    folders = SHARED, AVATAR, STATIC, Path(__file__).with_name("static")
    files = {each.name: each for folder in folders for each in folder.iterdir()}
    uris = {name: _uri(path) for name, path in files.items() if path.suffix in _TYPES}
    scripts = {name: uri for name, uri in uris.items() if name.endswith(".js")}
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<script type="importmap">{to_json({"imports": scripts}).decode()}</script>',
    ]
    body = [
        f'<script type="application/gzip" data-part="{name}">'
        f"{base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()}</script>"
        for name, content in parts.items()
    ]
    html = files["index.html"].read_text(encoding="utf-8")
    html = re.sub(r'(href|src)="([\w.]+)"', lambda link: f'{link[1]}="{uris[link[2]]}"', html)
    html = html.replace("</title>", "\n".join(["</title>", *head]))
    return html.replace("</body>", "\n".join([*body, "</body>"]))


def _uri(path: Path) -> str:
    """A data URI has no neighbours, so scripts name each other through the import map."""
    text = re.sub(r'"\./(\w+\.js)"', r'"\1"', path.read_text(encoding="utf-8"))
    return data_uri(text.encode(), f"{_TYPES[path.suffix]};charset=utf-8")
