"""What a process leaves behind when it is killed while writing."""

import subprocess
import sys

_SCRIPT = """
import os, pathlib, sys
from mri_inv.core.files import atomic_write
with atomic_write(pathlib.Path(sys.argv[1], "half.npz")) as partial:
    partial.write_text("half")
    os._exit(1)
"""


def leave_drafts(folder):
    subprocess.run([sys.executable, "-c", _SCRIPT, folder], check=False)
    assert list(folder.rglob("half.npz"))
