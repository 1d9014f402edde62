"""Where mri-inv keeps what must outlast the cache."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The folder `MRI_INV_DATA`, or else the user's data folder."""
    return Path(os.environ.get("MRI_INV_DATA") or platformdirs.user_data_dir("mri-inv"))
