"""Runs of format 1, brought to format 2.

Format 1 left much to the code that read it. Every value here is what that code held, so none may
follow a later default.
"""

from typing import Any

from mri_inv.models.training import State

Json = dict[str, Any]

_MODELS = "mean linear gmm arch1 arch2 ann dnn sequence causal pretrained"
_CLASS_WITH = {
    "order": "LspWindow",
    "bands": "LogMel",
    "sources": "SpeechEncoder",
    "smooth": "Trajectories",
    "dimensions": "GmmMapping",
    "top_width": "DeepRegression",
    "hidden": "Pretraining",
    "persistent": "RbmSchedule",
    "loss_scale": "Tuning",
    "spectra": "StatesAndSpectra",
    "members": "Ensemble",
    "dilations": "Convolutions",
    "lags": "Regression",
    "penalties": "Linear",
}
"""A part of a built-in model is of the first class here whose telling setting it has."""

_MEL = {"sample_rate": 16000, "frame_rate": 50, "window": 400, "fft": 512, "lowest_hz": 60.0}
_ENCODERS_MEL = _MEL | {"bands": 40, "look_ahead": 0.0175, "floor": 1e-4, "variants": 0}
_UNSAVED_SETTINGS: dict[str, Json] = {
    "LspWindow": {"speech_rms": 0.05},
    "LogMel": _MEL,
    "SpeechEncoder": {
        "piece_rows": 300,
        "overlap_rows": 25,
        "speech_rms": 0.05,
        "burst_rows": 15,
        "dither": 1 / 300,
        **{f"mel.{name}": value for name, value in _ENCODERS_MEL.items()},
    },
    "Trajectories": {
        "windows": [[0.0, 1.0, 0.0], [-0.5, 0.0, 0.5], [1.0, -2.0, 1.0]],
        "smoothing_seconds": 2.5,
        "lag_seconds": 0.016,
        "memory_seconds": 1.0,
    },
    "Ensemble": {"frame_rate": 50},
}
_CONDITIONING = {
    "filter_reach": 0.002,
    "transition_hz": 1100.0,
    "kaiser_beta": 7.0,
    "levelling": {
        "speech_rms": 0.05,
        "block_seconds": 0.04,
        "click_blocks": 5,
        "active_db": 16.0,
        "steady_db": 9.0,
        "quietest_speech": 2e-4,
        "quietest_steady_sound": 0.02,
    },
}
_UNREPAIRED = {
    **dict.fromkeys(["unsettled", "frozen", "captions", "hidden", "dead_sound", "jumps"], ()),
    "framing": {"turns": 0, "mirrored": False, "size": None, "window": None},
    "stretch": 1.0,
    "by_hand": False,
    "mismatched": False,
    "partner": None,
}
_UNKNOWN = {"sensors": "", "validation_explained": None, "weights_digest": None, "beats_mean": None}


def from_format_1(run: Json, arrays: State) -> tuple[Json, State]:
    """The content of `run.json` and the arrays of `model.safetensors`."""
    plan, target = run["plan"], run["target"]
    settings, parts = dict(plan["settings"]), _parts(plan["settings"])
    for path in (
        path
        for path, kind in parts.items()
        if kind == "Regression" and f"{path}.landmarks" in settings
    ):
        settings[f"{path}.inducing_points"] = settings.pop(f"{path}.landmarks")
        name = f"model.{path.removeprefix('estimator.')}"
        renamed = {f"{name}.landmarks": f"{name}.inducing_points"}
        arrays = {renamed.get(key, key): array for key, array in arrays.items()}
    if plan["model"] in _MODELS.split():
        for path, kind in parts.items():
            settings |= {f"{path}.{k}": v for k, v in _UNSAVED_SETTINGS.get(kind, {}).items()}
        parts = {"estimator": "Mean"} | _parts(settings)
    else:
        parts = {}  # The user's own model has to be given, and tells its parts itself.
    changes = {
        "format_version": 2,
        "plan": plan | {"parts": parts, "settings": settings, "may_refit": True, "start": None},
        "target": target | ({"limits": [0.0, 255.0]} if target["kind"] == "mri" else {}),
        "conditioning": run["conditioning"] | _CONDITIONING,
        "takes": [_UNREPAIRED | each for each in run["takes"]],
        "split": {"guard": 0.0} | run["split"],
        "problems": [{"routine": False} | each for each in run["problems"]],
        "piece_seconds": 20.0,
        "refitted": any(value for key, value in settings.items() if key.endswith(".refit")),
    }
    return _UNKNOWN | run | changes, arrays


def _parts(settings: Json) -> dict[str, str]:
    names: dict[str, set[str]] = {}
    for words in (key.split(".") for key in settings):
        for depth in range(1, len(words)):
            names.setdefault(".".join(words[:depth]), set()).add(words[depth])
    kinds = {path: [_CLASS_WITH[n] for n in _CLASS_WITH if n in own] for path, own in names.items()}
    return {path: found[0] for path, found in kinds.items() if found}
