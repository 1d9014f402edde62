"""The table of `docs/performance.md`. Run it on an idle machine."""

import argparse
import subprocess
import sys
from functools import partial

import torch

from benchmarks import training, waiting
from benchmarks.contest import DISAGREE, HEADER, hold
from mri_inv.features.hardware import product_dtype

ROWS = {
    **{
        f"{network.__name__}-{precision}": partial(network, precision)
        for precision, (dtype, *_) in training.PRECISIONS.items()
        if dtype in (torch.float32, product_dtype(training.DEVICE))
        for network in (training.arch2, training.dnn)
    },
    "rbm-learnergy": partial(training.rbm, "learnergy"),
    "rbm-scikit-learn": partial(training.rbm, "scikit-learn"),
    "gmm": training.gmm,
    "gmm-mapping": training.gmm_mapping,
    "lsp": training.lsp,
    "fit-minute": partial(waiting.first_fit, "sequence", 20),
    "fit-pretrained": partial(waiting.first_fit, "pretrained", 120),
    "fit-pretrained-460": partial(waiting.first_fit, "pretrained", 241, 460, 2.5e9),
    "frames-arch2": partial(waiting.frames, "arch2", 100),
    "frames-sequence": partial(waiting.frames, "sequence", 150),
    "frames-pretrained": partial(waiting.frames, "pretrained", 15),
    "video-mri": partial(waiting.video, "mri", 20, 60),
    "video-avatar": partial(waiting.video, "ema", 2, 10),
    "clip-builtin": partial(waiting.short_clip, "builtin", 2),
    "clip-arch2": partial(waiting.short_clip, "arch2", 3),
    "clip-sequence": partial(waiting.short_clip, "sequence", 3),
    "fifty": waiting.fifty_files,
    "help": waiting.help_page,
    "check": waiting.first_check,
    "hour": waiting.hour,
    "tenfold": waiting.tenfold,
    "big-scan-linear": partial(waiting.big_scan, "linear"),
    "big-scan-arch2": partial(waiting.big_scan, "arch2"),
    "demo": waiting.demo,
}
ON_REQUEST = {
    "second-fit": waiting.second_fit,
    "fit-sequence": partial(waiting.first_fit, "sequence", 300, 460),
    "arch2-whole": partial(training.arch2, "float32", 200),
}


def main():
    everything = ROWS | ON_REQUEST
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Rows: {' '.join(everything)}")
    parser.add_argument("rows", nargs="*", help=f"by default all but {', '.join(ON_REQUEST)}")
    names = parser.parse_args().rows or list(ROWS)
    if unknown := set(names) - set(everything):
        parser.error(f"there is no row {min(unknown)}")
    if len(names) == 1:
        print(row := hold(everything[names[0]]()))
        sys.exit(DISAGREE in row)
    print(HEADER, flush=True)
    # A process for each row, so that none counts another's memory.
    alone = [sys.executable, "-m", "benchmarks", "speed"]
    sys.exit(max(subprocess.run([*alone, name]).returncode for name in names))
