"""Run the manual's code blocks, each page in a folder of its own, and then its notebook.

A page may use `speech.wav`, `words/`, and `phantom`, a corpus of ten sentences. Commands that need
other data or that wait for the user are in `text` blocks.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

import mri_inv

BLOCK = re.compile(r"^```(sh|python|r)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROGRAMS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"], "r": ["Rscript", "-e"]}
DOCS = Path(__file__).parents[1] / "docs"

with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    os.environ |= {
        "MRI_INV_CACHE": str(scratch / "cache"),
        "MRI_INV_DATA": str(scratch / "data"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    phantom = mri_inv.simulate(scratch / "phantom", sentences=10)
    mri_inv.simulate(scratch / "other", sentences=1, seed=1)
    (words := scratch / "words").mkdir()
    for word in ("pea", "tea", "key"):
        spoken = ["flite", "-voice", "slt", "-t", f"a {word}", "-o", words / f"{word}.wav"]
        subprocess.run(spoken, check=True)
    for page in sorted(DOCS.rglob("*.md")):
        blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
        folder = scratch / "pages" / page.stem
        shutil.copytree(phantom, folder / "phantom")
        shutil.copytree(words, folder / "words")
        shutil.copy(next(scratch.glob("other/MRI/**/*.wav")), folder / "speech.wav")
        for language, program in PROGRAMS.items():
            if script := "".join(code for kind, code in blocks if kind == language):
                print(f"{page.name}: {language}", flush=True)
                subprocess.run([*program, script], cwd=folder, check=True)
    print("notebook.ipynb", flush=True)
    nbclient.execute(nbformat.read(DOCS / "notebook.ipynb", 4), cwd=name)
