"""The places where constrictions are measured, and the file in which users set their own."""

from pathlib import Path

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.target import Crop
from mri_inv.corpus.tables import read_table

REGIONS = ("lips", "tongue_tip", "tongue_body", "tongue_root", "velum")


def read_regions(path: Path, crop: Crop) -> dict[str, np.ndarray]:
    """Lines from a CSV of `region,x1,y1,x2,y2` in pixels of the whole frame, moved into `crop`."""
    corners = ("x1", "y1", "x2", "y2")
    lines = {}
    for row in read_table(path, ("region", *corners)):
        name = "_".join(row.text("region").lower().split())
        if name not in REGIONS or name in lines:
            raise InputError(
                f"{row.place}: the region {name!r} is unknown or repeated; "
                f"give at most one line for each of {', '.join(REGIONS)}"
            )
        line = np.reshape([row.number(each) for each in corners], (2, 2)) - (crop.x, crop.y)
        inside = (line >= 0) & (line <= (crop.width - 1, crop.height - 1))
        if not inside.all() or (line[0] == line[1]).all():
            raise InputError(
                f"{row.place}: give two different points inside the crop, with x from {crop.x} to "
                f"{crop.x + crop.width - 1} and y from {crop.y} to {crop.y + crop.height - 1}"
            )
        lines[name] = line
    return lines
