"""Reads COCO keypoints, as CVAT, Label Studio and MMPose write them."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.own.face import Face, corners
from data_prep.own.images import ImageFolder
from data_prep.reading import label_files, numbers, parsing, read_text
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample

UNLABELLED, VISIBLE = 0, 2
"""The third number of a keypoint. Between them, 1 is a point that is labelled but covered."""


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield each annotation with keypoints, from one file or from all COCO files in a folder."""
    found = False
    for path in label_files(source, ".json"):
        with parsing(path):
            content = json.loads(read_text(path))
            if isinstance(content, dict) and "annotations" in content:
                found = True
                yield from _faces(content, path, images)
    if not found:
        raise Error(f"{source}: has no COCO `annotations`; export the labels as COCO keypoints")


def _faces(content: dict[str, Any], path: Path, images: ImageFolder) -> Iterator[Face]:
    entries = {str(entry["id"]): entry for entry in content["images"]}
    names = {str(c["id"]): tuple(c.get("keypoints") or ()) for c in content.get("categories", [])}
    annotations = [a for a in content["annotations"] if a.get("keypoints") and not a.get("iscrowd")]
    # Some programs, such as MMPose, mark every labelled point with 1, covered or not.
    has_visibility = any(VISIBLE in a["keypoints"][2::3] for a in annotations)
    # Label Studio shows a photo upright, but states the size of its stored pixels.
    label_studio = "Label Studio" in str(content.get("info"))
    # CVAT keeps the images of annotations/person_keypoints_<subset>.json in images/<subset>.
    subset = path.parent / ".." / "images" / path.stem.removeprefix("person_keypoints_")
    seen: Counter[Path] = Counter()
    for annotation in annotations:
        where = f"{path}: annotation {annotation.get('id')}"
        with parsing(where):
            point_names = names.get(str(annotation.get("category_id")), ())
            count = len(point_names) or len(annotation["keypoints"]) // 3
            keypoints = numbers(annotation["keypoints"], 3 * count, allow_nan=True)
            xy, state = keypoints.reshape(count, 3)[:, :2], keypoints[2::3]
            if not np.isin(state, (0, 1, 2)).all():
                raise ValueError("the third number of each keypoint must be 0, 1 or 2")
            if not state.any():
                continue
            xy[state == UNLABELLED] = np.nan
            visible = np.where(has_visibility & (state != UNLABELLED), state == VISIBLE, np.nan)
            box = annotation.get("bbox")
            boxes = corners(*numbers(box, 4)) if box else np.empty((0, 4), np.float32)
            if (entry := entries.get(str(annotation["image_id"]))) is None:
                raise Error(f"{where}: `images` has no entry with id {annotation['image_id']}")
            size = int(entry.get("width") or 0), int(entry.get("height") or 0)
            image = images.named(entry["file_name"], where, subset, path.parent)
        seen[image] += 1
        name = f"{entry['file_name']}#{seen[image]}"
        yield Face(
            Sample(name, b"", boxes=boxes, points_2d=xy, visible=visible),
            image,
            where,
            size=size if all(size) else None,
            orientation="upright" if label_studio else None,
            point_names=point_names,
        )
