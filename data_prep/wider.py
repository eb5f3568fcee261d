"""WIDER FACE (Yang et al.): face boxes, for the detectors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data_prep.reading import find, numbers, parsing, progress, read_image, read_lines
from mxfacelm.evaluation.sample import Sample


def read(source: Path, split: str) -> Iterator[Sample]:
    """The images of "train" or "val", with every box that has a size."""
    labels = read_boxes(find(source, f"wider_face_{split}_bbx_gt.txt")[0])
    images = find(source, f"WIDER_{split}/images")[0]
    for name, boxes in progress(labels, f"wider-{split}"):
        yield Sample(name, read_image(images / name), boxes=boxes, group=name)


def read_boxes(path: Path) -> list[tuple[str, np.ndarray]]:
    """Each image's name and boxes (M, 4), from a name, a count, and rows that begin `x y w h`."""
    lines, labels, at = read_lines(path), [], 0
    while at < len(lines):
        where, name = lines[at]
        with parsing(where):
            count = int(lines[at + 1][1])
            rows = [row.split()[:4] for _, row in lines[at + 2 : at + 2 + count]]
            boxes = numbers(rows or np.empty((0, 4)), count, 4)
        at += 2 + count
        if count == 0 and at < len(lines) and set(lines[at][1].split()) == {"0"}:
            at += 1  # the all-zero row of an image without faces
        boxes = boxes[(boxes[:, 2:] > 0).all(1)]
        boxes[:, 2:] += boxes[:, :2]
        labels.append((name, boxes))
    return labels
