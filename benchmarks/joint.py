"""Joint fits of the phantom's speakers: how they follow other voices, and what they cost.

Run `python -m benchmarks joint [--counts N...] [--sentences N]` on an idle machine. Each row is the
whole command with an empty cache, and its memory is that of all its processes together.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from statistics import fmean

import psutil

import mri_inv
from benchmarks.results import show
from benchmarks.work import WORK
from mri_inv.phantom.person import names
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.prepare import prepare
from mri_inv.run.heads import JOINT, JointRecord
from mri_inv.run.manifest import read_record
from mri_inv.run.voices import follows, speech_of

HELD_OUT = 4
ALONE = 4
"""So many speakers are also fitted each by itself."""


def measured(*words):
    """The seconds and the peak bytes of a command."""
    shutil.rmtree(cache := WORK / "empty-cache", ignore_errors=True)
    command = [sys.executable, "-m", "mri_inv", *map(str, words)]
    began, peak = time.perf_counter(), 0
    environment = os.environ | {"MRI_INV_CACHE": str(cache)}
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.2)
    if process.returncode:
        sys.exit("The fit failed.")
    return time.perf_counter() - began, peak


def alone(corpus, speakers, held):
    """The mean r of each speaker's own `sequence` with the held-out voices."""
    scores, data = [], mri_inv.DataSettings()
    for name in speakers:
        shutil.rmtree(out := WORK / "runs" / "alone", ignore_errors=True)
        run = mri_inv.fit(mri_inv.open_speaker(corpus, name), "sequence", out=out)
        for voice in held:
            dataset = prepare(mri_inv.open_speaker(corpus, voice), data, Cache())
            scores += follows(run, speech_of(dataset, run.model.front_end)).values()
    return fmean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[5, 20, 46])
    parser.add_argument("--sentences", type=int, default=15)
    options = parser.parse_args()
    total = max(50, HELD_OUT + max(options.counts))
    if not (corpus := WORK / f"phantom-{total}x{options.sentences}").exists():
        mri_inv.simulate(corpus, sentences=options.sentences, speakers=total)
    speakers, held, rows = names(total), names(total)[-HELD_OUT:], []
    for count in options.counts:
        shutil.rmtree(out := WORK / "runs" / f"joint-{count}", ignore_errors=True)
        words = ["fit", "speaker", ",".join(speakers[:count]), "--hold-out", ",".join(held)]
        seconds, peak = measured(*words, "--corpus", corpus, "--out", out)
        voices = read_record(out / JOINT, JointRecord).held_out.values()
        scores = [
            r for heads in voices for e in speakers[:ALONE] for r in heads[e.upper()].values()
        ]
        rows.append(
            [str(count), f"{fmean(scores):.3f}", f"{seconds:.0f} s", f"{peak / 1e9:.2f} GB"]
        )
        print(*rows[-1], flush=True)
    rows.insert(0, ["1", f"{alone(corpus, speakers[:ALONE], held):.3f}", "", ""])
    show("Joint fits", ["Speakers", "Held-out r", "Time", "Peak memory"], rows)
