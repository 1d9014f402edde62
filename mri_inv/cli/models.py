"""Commands that train models."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mri_inv.cli import options as o

_NAMES = "mean, linear, gmm, arch1, arch2, ann, dnn, sequence, causal or pretrained"


def fit(
    word: o.Word,
    name: o.Name,
    model: Annotated[str, Option(help=f"One of {_NAMES}.")] = "arch2",
    out: o.Out = None,
    corpus: o.Corpus = Path(),
    target: o.TargetKind = None,
    exclude: o.Exclude = "",
    fps: o.Fps = None,
    pixel_mm: o.PixelMm = None,
    crop: o.CropChoice = None,
    align: o.Align = None,
    sync: o.Sync = None,
    brightness: o.Brightness = None,
    landmarks: o.Landmarks = None,
    offsets: o.Offsets = None,
    split: o.SplitFile = None,
    test_fraction: o.TestFraction = None,
    pairs: o.Set = None,
    config: o.Config = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
) -> None:
    pass
