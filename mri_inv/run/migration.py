"""Runs of format 1, brought to format 2.

Format 1 left much to the code that read it. Every value here is what that code held, so none may
follow a later default.
"""

from typing import Any

from mri_inv.models.training import State

Json = dict[str, Any]

_MODELS = "mean linear gmm arch1 arch2 ann dnn sequence causal pretrained"
_SCHEDULE = (
    "rate rate_scaling epochs batch momentum first_momentum first_epochs ramp weight_decay "
    "epoch_frames"
)
_FIELDS = {
    "LspWindow": "order windows hop length sample_rate floor_db",
    "LogMel": "bands look_ahead floor variants",
    "SpeechEncoder": "sources revisions layers variants",
    "Linear": "penalties",
    "GmmMapping": "components fewer_components dimensions diagonal prior_frames variance_floor "
    "steps tolerance",
    "Trajectories": "mapping smooth",
    "DeepRegression": "depth width top_width penalty pretrain rbm tuning",
    "Pretraining": "input hidden top",
    "RbmSchedule": f"{_SCHEDULE} initial_deviation initial_visible_bias initial_hidden_bias "
    "persistent",
    "Tuning": f"{_SCHEDULE} loss_scale patience",
    "StatesAndSpectra": "states spectra",
    "Ensemble": "ridge kernel network members inputs components smoothing refit",
    "Regression": "lags fading whitening landmarks penalties",
    "Convolutions": "width dilations causal dropout input_dropout steps batch rate weight_decay "
    "stretch mixup persistence",
}
"""Format 1 does not name the class of a part, so its settings have to tell."""

_MEL = {"sample_rate": 16000, "frame_rate": 50, "window": 400, "fft": 512, "lowest_hz": 60.0}
_ENCODERS_MEL = _MEL | {"bands": 40, "look_ahead": 0.0175, "floor": 1e-4, "variants": 0}
_UNSAVED_SETTINGS: dict[str, Json] = {
    "LspWindow": {"speech_rms": 0.05, "match_voice": False},
    "LogMel": _MEL,
    "SpeechEncoder": {
        "piece_rows": 300,
        "overlap_rows": 25,
        "speech_rms": 0.05,
        "burst_rows": 15,
        "burst_decay": 0.9,
        "burst_taps": 40,
        "dither": 1 / 300,
        **{f"partner.{name}": value for name, value in _ENCODERS_MEL.items()},
    },
    "DeepRegression": {"subspace": 0},
    "GmmMapping": {"negligible": 1e-5},
    "Trajectories": {
        "deltas": [[0.0, 1.0, 0.0], [-0.5, 0.0, 0.5], [1.0, -2.0, 1.0]],
        "smoothing_seconds": 2.5,
        "lag_seconds": 0.016,
        "memory_seconds": 1.0,
    },
    "Ensemble": {"frame_rate": 50, "layer_scales": [], "pause_weight": 1.0},
    "Regression": {"recorded_weight": 1.0},
    "StatesAndSpectra": {"spectra_layers": 1},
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
        "rounds": 8,
        "background_percentile": 5.0,
        "steady_db": 9.0,
        "quietest_speech": 2e-4,
        "quietest_steady_sound": 0.02,
        "stream_seconds": 120.0,
    },
}
_VOICE_BANDS = {
    "count": 16,
    "hertz": [150.0, 6000.0],
    "block_seconds": 0.04,
    "speech_power": 2.5e-4,
    "floor": 2.5e-8,
}
_DATA = {"upright": "auto", "captions": "auto", "guard": 0.0}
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
    for place, kind in list(parts.items()):
        settings |= {f"{place}.{k}": v for k, v in _UNSAVED_SETTINGS.get(kind, {}).items()}
        if kind == "SpeechEncoder":
            parts[f"{place}.partner"] = "LogMel"
        if kind == "Regression":
            settings[f"{place}.inducing_points"] = settings.pop(f"{place}.landmarks")
            name = "model" + place.removeprefix("estimator")
            renamed = {f"{name}.landmarks": f"{name}.inducing_points"}
            arrays = {renamed.get(key, key): array for key, array in arrays.items()}
    if plan["model"] == "mean":
        parts.setdefault("estimator", "Mean")
    places = {"front_end", "estimator", *(key.rpartition(".")[0] for key in settings)}
    if plan["model"] not in _MODELS.split() or places - parts.keys():
        parts = {}  # The user's own model has to be given, and tells its parts itself.
    plan = plan | {"parts": parts, "settings": settings, "data": _DATA | plan["data"]}
    changes = {
        "format_version": 2,
        "plan": plan | {"may_refit": True, "start": None},
        "target": target | ({"limits": [0.0, 255.0]} if target["kind"] == "mri" else {}),
        "conditioning": run["conditioning"] | _CONDITIONING,
        "voice_bands": _VOICE_BANDS,
        "matching": None,
        "sharpening": None,
        "takes": [_UNREPAIRED | each for each in run["takes"]],
        "split": {"guard": 0.0} | run["split"],
        "problems": [{"routine": False} | each for each in run["problems"]],
        "piece_seconds": 20.0,
        "refitted": any(value for key, value in settings.items() if key.endswith(".refit")),
    }
    return _UNKNOWN | run | changes, arrays


def _parts(settings: Json) -> dict[str, str]:
    """The class of each part that has the very settings of a built-in one."""
    names: dict[str, set[str]] = {}
    for words in (key.split(".") for key in settings):
        for depth in range(1, len(words)):
            names.setdefault(".".join(words[:depth]), set()).add(words[depth])
    kinds = {frozenset(fields.split()): kind for kind, fields in _FIELDS.items()}
    return {place: kind for place, own in names.items() if (kind := kinds.get(frozenset(own)))}
