"""Contours against outlines that others drew on real USC-TIMIT frames.

Run `python -m benchmarks outlines FOLDER`, with MRI_INV_TEST_DATA set. FOLDER is the `dataset` of
github.com/Tanmayshukla20/IISc-rtMRI-Project, which grants no licence: only measure with it.
"""

import os
import sys
from pathlib import Path

import numpy as np
import scipy.io
from scipy.spatial import KDTree

from benchmarks.results import show
from mri_inv import Recording
from mri_inv.corpus.movie import read_movie
from mri_inv.evaluation.tract import place_tract
from mri_inv.preprocessing.crop import automatic_crop

PIXEL_MM = 2.9
WALLS = ("contour1", "contour2", "contour3")


def dense(lines):
    return np.vstack([np.linspace(each[:-1], each[1:], 8).reshape(-1, 2) for each in lines])


def clip_of(path):
    clips = Path(os.environ["MRI_INV_TEST_DATA"], "usc-timit-silent")
    return clips / path.stem[:2] / f"{path.stem}.avi"


def distances(path):
    """In mm: from our contours to theirs, and from theirs, where it is in our zone, to ours."""
    frames = read_movie(Recording(path.stem, clip_of(path))).frames
    crop = automatic_crop(frames.mean(0), frames.std(0), PIXEL_MM)
    tract = place_tract(crop.of(frames), PIXEL_MM)
    annotations, pairs = scipy.io.loadmat(path, simplify_cells=True)["annotation"], []
    for frame, drawn in zip(crop.of(frames), annotations, strict=False):
        if not all(len(drawn[wall]) for wall in WALLS):
            continue
        theirs = dense([drawn[wall] - 1 - crop[:2] for wall in WALLS])
        ours = dense(tract.contours(frame))
        near = tract.zone[*theirs.round().astype(int).clip(0, np.subtract(crop[2:], 1)).T[::-1]]
        pairs.append((KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs[near])[0]))
    return [PIXEL_MM * np.concatenate(each) for each in zip(*pairs, strict=True)]


def main():
    rows = []
    for speaker in ("F1", "M1"):
        paths = [e for e in Path(sys.argv[1]).glob(f"{speaker}_*.mat") if clip_of(e).exists()]
        both = (np.concatenate(each) for each in zip(*map(distances, paths), strict=True))
        cells = [f"{value:.2f}" for each in both for value in (each.mean(), np.median(each))]
        rows.append([speaker, str(len(paths)), *cells])
    header = ["Ours to theirs, mean", "Median", "Theirs to ours, mean", "Median"]
    show("Distances in mm", ["Speaker", "Clips", *header], rows)
