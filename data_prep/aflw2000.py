"""Reads AFLW2000-3D (Zhu et al.), the test set with 68 3-D points and head pose."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data_prep.checking import checked
from data_prep.reading import find, progress, read_mat
from mxfacelm.evaluation.sample import Sample


def read(source: Path) -> Iterator[Sample]:
    """Yield the faces with x and y as stored, which is how the authors evaluate.

    z is centred and negated, so that it grows away from the camera.
    """
    stems = {path.with_suffix("") for path in find(source, "image[0-9]*.[jm][pa][gt]")}
    for stem in progress(sorted(stems), "aflw2000"):
        image = stem.with_suffix(".jpg")
        stored, pose = read_mat(stem.with_suffix(".mat"), pt3d_68=(3, 68), Pose_Para=(1, 7))
        points = stored.T
        points[:, 2] = points[:, 2].mean() - points[:, 2]
        angles = np.degrees(pose[0, [1, 0, 2]])
        sample = Sample(image.name, image.read_bytes(), points, pose=angles, group=image.name)
        yield checked(sample, image)
