"""Fine-tunes `lite` on 200 unseen faces with a new layout, and scores it on other faces.

The faces are the held-out ones of the bundled models' record set that people labelled. The layout
has 13 of the 68 points, and 8 new ones that are worked out from the labels.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mxfacelm import Landmarker
from mxfacelm.evaluation.protocols import in_image
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.boxes import box_sizes, tight_boxes
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.training.data import Samples, source_of, split
from mxfacelm.training.recipes import LITE
from mxfacelm.training.records import Records, write_records

SHARED = [8, 17, 21, 22, 26, 36, 39, 42, 45, 30, 48, 54, 51]
NEW = [(36, 39), (42, 45), (2, 31), (14, 35), (5, 48), (11, 54), (21, 22), (57, 8)]
"""Each new point lies midway between two old ones: in the eyes, on the cheeks, beside the mouth,
between the brows, and on the chin."""
MIRROR = [*(SHARED.index(IBUG_68.mirror[i]) for i in SHARED), 14, 13, 16, 15, 18, 17, 19, 20]


def relabelled(face: Sample) -> Sample:
    """Return a face with only the 21 2-D points of the new layout."""
    points = np.vstack([face.points_2d[SHARED], face.points_2d[np.array(NEW)].mean(1)])
    return Sample(f"mine/{face.name}", face.image, points_2d=points)


def errors(model: str | Path, faces: Sequence[Sample], own_layout: bool) -> np.ndarray:
    """Return the errors (N, 21) from whole images, in percent of the face's size."""
    finder, rows = Landmarker(model).finder, []
    for face in faces:
        found = in_image(finder, relabelled(face) if own_layout else face)
        points = found.points_2d[0] if found else np.full((len(finder.layout), 2), np.nan)
        if not own_layout:
            points = relabelled(Sample("", b"", points_2d=points)).points_2d
        distances = np.linalg.norm(points - relabelled(face).points_2d, axis=1)
        rows.append(100 * distances / box_sizes(tight_boxes(face.points)))
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="the faces that `lite` was trained on")
    parser.add_argument("more", nargs=argparse.REMAINDER, help="further arguments for training")
    args = parser.parse_args()
    held_out = split(Samples(Records(args.records)), LITE.validation)[1]
    faces = [face for face in held_out if source_of(face) in ("300w", "aflw_merl")]
    faces = [faces[i] for i in np.random.default_rng(0).permutation(len(faces))]
    with tempfile.TemporaryDirectory() as folder:
        write_records(map(relabelled, faces[:200]), Path(folder, "mine"), "21 points", MIRROR)
        command = ["-m", "mxfacelm.train", "lite", "--init", "lite", "--data", f"{folder}/mine"]
        began = time.monotonic()
        subprocess.run([sys.executable, *command, "-o", f"{folder}/run", *args.more], check=True)
        print(f"The command took {time.monotonic() - began:.0f} s.")
        for name, model in ("bundled", "lite"), ("fine-tuned", Path(folder, "run")):
            table = errors(model, faces[200:], own_layout=name != "bundled")
            shared, new = (np.nanmean(part) for part in np.hsplit(table, [len(SHARED)]))
            found = f"{np.isfinite(table).any(1).sum()} of {len(table)} faces found"
            print(f"{name}: {found}; error {shared:.2f} on shared points, {new:.2f} on new ones")


if __name__ == "__main__":
    main()
