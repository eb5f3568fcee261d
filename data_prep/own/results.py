"""Reads mxfacelm's own JSON results, so that people can pre-label, correct and retrain."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.own.face import Face
from data_prep.own.images import ImageFolder
from data_prep.reading import label_files, numbers, parsing, read_text
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

FORMATS = (1, 2)
_SPACE = re.compile(r"\s*")


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each record after its "file:line". An editor may have spread one over many lines."""
    text, decoder, line, start, end = read_text(path), json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        with parsing(path):
            record, end = decoder.raw_decode(text, start)
        yield f"{path}:{line}", record


def _labels(face: dict[str, Any], name: str) -> Sample:
    """Return a face's points and pupils. Its box, pose and confidence are not labels."""
    count = len(face["points"])
    shapes = {"points": (count, 3), "points_2d": (count, 2), "pupils": (2, 2)}
    labels: dict[str, Any] = {
        key: numbers(face[key], *shape, allow_nan=True)
        for key, shape in shapes.items()
        if face.get(key) is not None
    }
    # A model without 2-D points repeats x and y there, which would teach the wrong jaw line.
    has_depth = np.isfinite(labels["points"]).all()
    if has_depth and np.array_equal(labels.get("points_2d", ()), labels["points"][:, :2]):
        del labels["points_2d"]
    return Sample(name, b"", **labels)


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield every face in the .json and .jsonl results of photos and videos."""
    for path in label_files(source, ".json", ".jsonl"):
        # `source` is relative to where the command ran, which is usually above the results.
        bases = [images.root, *path.resolve().parents, Path.cwd()]
        for where, record in _records(path):
            if not isinstance(record, dict) or "faces" not in record:
                raise Error(f"{where}: not a result of mxfacelm")
            with parsing(where):
                if record["format"] not in FORMATS:
                    raise Error(f"{where}: written by a newer mxfacelm; upgrade to read it")
                frame, size = int(record["frame"]), (int(record["width"]), int(record["height"]))
                in_video = frame > 0 or path.suffix == ".jsonl"
                for face in record["faces"]:
                    name = f"{record['source']}{f'/{frame:06}' * in_video}#{face.get('id', 0)}"
                    image = images.named(record["source"], where, *bases)
                    labels = _labels(face, name)
                    yield Face(
                        labels, image, where, size, "upright", (), frame if in_video else None
                    )
