"""Reads COCO keypoints, as CVAT, Label Studio and MMPose write them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from data_prep.own.face import Face, corners
from data_prep.own.images import ImageFolder
from data_prep.reading import label_files, numbers, only, parsing, read_text
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

UNLABELLED, COVERED, VISIBLE = 0, 1, 2
"""The values of a keypoint's third number."""


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield each annotation that has keypoints. `source` is the file, or a folder that holds it."""
    paths = [path for path in label_files(source, ".json") if '"keypoints"' in read_text(path)]
    if not paths:
        raise Error(f"{source}: has no `keypoints`; export the labels as COCO keypoints")
    path = only(paths, source)
    with parsing(path):
        yield from _faces(json.loads(read_text(path)), path, images)


def _faces(content: dict[str, Any], path: Path, images: ImageFolder) -> Iterator[Face]:
    entries = {str(entry["id"]): entry for entry in content["images"]}
    annotations = [
        a for a in content["annotations"] if a.get("keypoints") and not int(a.get("iscrowd") or 0)
    ]
    # Some programs, such as MMPose, mark every labelled point with 1, covered or not.
    has_visibility = any(VISIBLE in np.array(a["keypoints"][2::3], float) for a in annotations)
    # Label Studio shows a photo upright, but states the size of its stored pixels. It also lists
    # the points' names in the order of its form, which need not be the order of the points.
    label_studio = "Label Studio" in str(content.get("info"))
    categories = [] if label_studio else content.get("categories", [])
    names = {str(each["id"]): tuple(each.get("keypoints") or ()) for each in categories}
    seen: Counter[Path] = Counter()
    for annotation in annotations:
        where = f"{path}: annotation {annotation.get('id')}"
        with parsing(where):
            point_names = names.get(str(annotation.get("category_id")), ())
            xy, state = _keypoints(annotation["keypoints"], len(point_names))
            if not state.any():
                continue
            visible = np.where(has_visibility & (state != UNLABELLED), state == VISIBLE, np.nan)
            box = annotation.get("bbox")
            boxes = corners(*numbers(box, 4)) if box else np.empty((0, 4), np.float32)
            if (entry := entries.get(str(annotation["image_id"]))) is None:
                raise Error(f"{where}: `images` has no entry with id {annotation['image_id']}")
            size = int(entry.get("width") or 0), int(entry.get("height") or 0)
            find_image = _uploaded_image if label_studio else _image
            image = find_image(entry["file_name"], where, path, images)
        seen[image] += 1
        name = f"{entry['file_name']}#{seen[image]}"
        yield Face(
            Sample(name, b"", boxes=boxes, points_2d=xy, visible=visible),
            image,
            where,
            size=size if all(size) else None,
            labelled_on="upright" if label_studio else None,
            point_names=point_names,
        )


def _keypoints(values: list[Any], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y (K, 2), NaN where unlabelled, and the third numbers (K,). K may be given."""
    count = count or len(values) // 3
    keypoints = numbers(values, 3 * count, allow_nan=True).reshape(count, 3)
    xy, state = keypoints[:, :2], keypoints[:, 2]
    if not np.isin(state, (UNLABELLED, COVERED, VISIBLE)).all():
        raise ValueError("the third number of each keypoint must be 0, 1 or 2")
    xy[state == UNLABELLED] = np.nan
    return xy, state


def _image(name: str, where: str, labels: Path, images: ImageFolder) -> Path:
    """Find an image. Those of annotations/person_keypoints_<subset>.json are in images/<subset>."""
    top, subset = labels.resolve().parent.parent, labels.stem.removeprefix("person_keypoints_")
    return images.named(name, where, top / "images" / subset, labels.parent, top / "images")


def _uploaded_image(name: str, where: str, labels: Path, images: ImageFolder) -> Path:
    """Find an image that Label Studio calls by its path on the server, with a random prefix."""
    base = PureWindowsPath(name).name
    for candidate in name, base:
        with suppress(Error):
            return _image(candidate, where, labels, images)
    return _image(re.sub(r"^([0-9a-f]{8}(-|__))+", "", base), where, labels, images)
