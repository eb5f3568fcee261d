"""Reads mxfacelm's own JSON results, so that people can pre-label, correct and retrain."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.own.face import Face
from data_prep.own.images import ImageFolder
from data_prep.reading import label_files, numbers, open_text, parsing
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.inputs.kinds import kind_of

FORMATS = (1, 2)


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each record after its "file:line". An editor may have spread one over many lines."""
    text, first, fault = "", 0, ""
    with parsing(path), open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not text and line.isspace():
                continue
            text, first = text + line, first if text else number
            fault = f"{path}:{number}: the file ends inside a record"
            if not line.rstrip().endswith(("}", "]")):
                continue
            try:
                content = json.loads(text)
            except json.JSONDecodeError as error:
                if error.pos < len(text):
                    line_number = first + error.lineno - 1
                    raise Error(f"{path}:{line_number}: damaged file ({error.msg})") from error
            else:
                text = ""
                for record in content if isinstance(content, list) else [content]:
                    yield f"{path}:{first}", record
    if text:
        raise Error(fault)


def _labels(face: dict[str, Any], name: str) -> Sample:
    """Return a face's points and pupils. Its box, pose and confidence are not labels."""
    count = len(face.get("points") or face["points_2d"])
    shapes = {"points": (count, 3), "points_2d": (count, 2), "pupils": (2, 2)}
    labels: dict[str, Any] = {
        key: numbers(face[key], *shape, allow_nan=True)
        for key, shape in shapes.items()
        if face.get(key) is not None
    }
    # A model without 2-D points repeats x and y there, which would teach the wrong jaw line.
    points = labels.get("points", np.full((1, 3), np.nan))
    if count == 68 and np.array_equal(labels.get("points_2d", ()), points[:, :2]):
        del labels["points_2d"]
    return Sample(name, b"", **labels)


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield every face in the .json and .jsonl results of photos and videos."""
    for path in label_files(source, ".json", ".jsonl"):
        if source.is_dir() and not _is_result(path):
            continue
        # A result names its input relative to where the command ran, which is usually above it.
        bases = [*path.resolve().parents, Path.cwd()]
        for where, record in _records(path):
            with parsing(where):
                if int(record["format"]) not in FORMATS:
                    raise Error(f"{where}: has format {record['format']!r}; upgrade mxfacelm")
                if not record["faces"]:
                    continue
                image = images.named(record["source"], where, *bases)
                name, frame = record["source"], int(record["frame"])
                in_video = frame > 0 or kind_of(image) == "video"
                if in_video:
                    name = f"{name}/{frame:06}"
                size = int(record["width"]), int(record["height"])
                for face in record["faces"]:
                    labels = _labels(face, f"{name}#{face.get('id', 0)}")
                    yield Face(
                        labels, image, where, size, "upright", frame=frame if in_video else None
                    )


def _is_result(path: Path) -> bool:
    """Whether a file has our records, so that other JSON files in a folder can be passed over."""
    with parsing(path), open_text(path) as file:
        return any('"faces"' in line for line in file)
