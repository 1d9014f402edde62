"""Run the manual's `sh` and `python` blocks: each page in order, in a folder of its own.

A page may use `speech.wav`, and `phantom`, a simulated corpus of ten sentences. Commands that need
other data or that wait for the user are in `text` blocks.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mri_inv

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)

with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    os.environ |= {
        "MRI_INV_CACHE": str(scratch / "cache"),
        "MRI_INV_DATA": str(scratch / "data"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    phantom = mri_inv.simulate(scratch / "phantom", sentences=10)
    mri_inv.simulate(scratch / "other", sentences=1, seed=1)
    for page in sorted(Path(__file__).parents[1].glob("docs/*.md")):
        blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
        folder = scratch / "pages" / page.stem
        shutil.copytree(phantom, folder / "phantom")
        shutil.copy(next(scratch.glob("other/MRI/**/*.wav")), folder / "speech.wav")
        for language, program in (("sh", ["bash", "-e"]), ("python", [sys.executable])):
            if script := "".join(code for kind, code in blocks if kind == language):
                print(f"{page.name}: {language}", flush=True)
                subprocess.run([*program, "-c", script], cwd=folder, check=True)
