"""Converts OSIE's fixations.mat to the plain gaze CSV."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np


def write_plain_gaze(mat: bytes, image_names: Mapping[str, str], target: Path) -> None:
    """`image_names` picks the photos, and gives each one's name in the collection."""
    from scipy.io import loadmat

    with target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["image", "viewer", "x", "y", "duration_ms"])
        for photo in loadmat(io.BytesIO(mat), simplify_cells=True)["fixations"]:
            if image := image_names.get(photo["img"]):
                for position, viewer in enumerate(photo["subjects"], 1):
                    fields = viewer["fix_x"], viewer["fix_y"], viewer["fix_duration"]
                    # MATLAB counts pixels from 1. The file has them to a tenth.
                    writer.writerows(
                        [image, f"V{position:02}", f"{x - 1:.1f}", f"{y - 1:.1f}", f"{ms:g}"]
                        for x, y, ms in np.column_stack(fields)
                    )
