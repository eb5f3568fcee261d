"""The result type and its measures."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from mxfacelm import Faces
from mxfacelm.geometry.pose import mean_face


def faces_with(points_2d):
    """Return faces whose 3-D points differ from these, so that a measure shows which it used."""
    count = len(points_2d)
    points = np.tile(100 * mean_face(), (count, 1, 1))
    pupils = np.arange(4.0 * count).reshape(count, 2, 2)
    return Faces(points, np.ones(count), np.ones((count, 68)), np.arange(count), points_2d, pupils)


@pytest.mark.parametrize("factor", [1, 7j, 0.3 - 0.4j])
def test_openness_is_of_the_2d_points_at_any_size_and_roll(factor):
    points = np.zeros(68, complex)
    points[36:42] = [0, 10 - 4j, 20 - 5j, 30, 20 + 5j, 10 + 4j]
    points[42:48] = [60, 70, 80, 90, 80, 70]
    points[[48, 54, 62, 66]] = [20 + 60j, 70 + 60j, 45 + 55j, 45 + 65j]
    faces = faces_with((factor * points).view(float).reshape(1, 68, 2))
    assert faces.eye_openness[0] == pytest.approx([(8 + 10) / (2 * 30), 0], abs=1e-5)
    assert faces.mouth_openness == pytest.approx([10 / 50], abs=1e-5)


def test_five_points_are_the_eye_centres_the_nose_tip_and_the_mouth_corners():
    faces = faces_with(np.arange(68.0).repeat(2).reshape(1, 68, 2))
    assert faces.five_points[0, :, 0].tolist() == [38.5, 44.5, 30, 48, 54]


@pytest.mark.parametrize("size", [5, 21, 68])
def test_a_result_without_faces_has_every_measure(size):
    faces = Faces.empty(size)
    assert faces.five_points.shape == (0, 5, 2) and faces.rotations.shape == (0, 3, 3)
    assert faces.eye_openness.shape == (0, 2) and faces.mouth_openness.shape == (0,)
    assert faces.pose.shape == faces.positions(500, (0, 0)).shape == (0, 3)


def test_selecting_joining_and_pickling_keep_the_2d_points_and_pupils():
    faces = faces_with(np.random.default_rng(0).random((3, 68, 2)))
    mixed = pickle.loads(pickle.dumps(faces[-1] + faces[faces.ids < 2]))
    assert (mixed.points_2d == faces.points_2d[[2, 0, 1]]).all()
    assert (mixed.pupils == faces.pupils[[2, 0, 1]]).all()
    assert mixed.points_2d.dtype == np.float32 and mixed.points_2d.flags.c_contiguous
    assert mixed.layout is faces.layout


def test_repr_is_one_short_line():
    assert repr(faces_with(np.zeros((1, 68, 2)))) == "Faces(1 face, 68 points, ids=[0])"
    crowd = repr(faces_with(np.zeros((1000, 68, 2))))
    assert crowd == "Faces(1000 faces, 68 points, ids=[0, 1, 2, ..., 997, 998, 999])"


def test_importing_the_package_loads_no_heavy_library():
    command = [sys.executable, "-c", "import sys, mxfacelm; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "mxfacelm" in loaded
    assert not loaded & {
        "av",
        "h5py",
        "matplotlib",
        "mxnet",
        "onnxruntime",
        "PIL",
        "scipy",
        "torch",
    }
