"""Reads WIDER FACE (Yang et al.), whose face boxes train the detectors."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from data_prep.checking import checked
from data_prep.reading import find, numbers, parsing, progress, read_lines
from mxfacelm.evaluation.sample import Sample


def read(source: Path, split: str) -> Iterator[Sample]:
    """Yield the images of "train" or "val", with every box that has a size."""
    labels = read_boxes(find(source, f"wider_face_{split}_bbx_gt.txt")[0])
    images = find(source, f"WIDER_{split}/images")[0]
    for name, boxes in progress(labels, f"wider-{split}"):
        image = images / name
        yield checked(Sample(name, image.read_bytes(), boxes=boxes, group=name), image)


def read_boxes(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each image's name and its boxes (M, 4) as x0, y0, x1, y1.

    For each image, the file has a name, a count, and that many lines that begin with `x y w h`.
    """
    lines = read_lines(path)
    for where, name in lines:
        if set(name.split()) == {"0"}:
            continue  # An image without faces may be followed by a row of zeros.
        with parsing(where):
            count = int(next(lines, (where, "no count"))[1])
            rows = [row.split()[:4] for _, row in islice(lines, count)]
            boxes = numbers(rows or np.empty((0, 4)), count, 4)
        boxes = boxes[(boxes[:, 2:] > 0).all(1)]
        boxes[:, 2:] += boxes[:, :2]
        yield name, boxes
