import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mxfacelm import Faces, geometry
from mxfacelm.evaluation import metrics
from mxfacelm.geometry.pose import aflw2000_angles, mean_face, rotations

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
angles = st.floats(-math.pi, math.pi)
squares = st.tuples(st.floats(300, 500), st.floats(300, 500), st.floats(30, 700), angles)
offsets = st.floats(-0.25, 0.25)


@quick
@given(squares, offsets, offsets)
def test_a_spot_lands_in_the_crop_where_its_coordinates_say(square, u, v):
    square = np.array(square)
    x, y = geometry.from_crop(np.array([u, v]), square)
    rows, columns = np.ogrid[:800, :800]
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (square[2] / 20) ** 2)
    crop = geometry.crop(spot.round().astype(np.uint8), square, 64).astype(float)
    centre = [(crop.sum(axis) * np.arange(64)).sum() / crop.sum() for axis in (0, 1)]
    assert centre == pytest.approx([(u + 0.5) * 64 - 0.5, (v + 0.5) * 64 - 0.5], abs=0.1)


@quick
@given(squares)
def test_crop_coordinates_go_there_and_back(square):
    points, square = 400 + 500 * mean_face(), np.array(square)
    back = geometry.from_crop(geometry.to_crop(points, square), square)
    assert back == pytest.approx(points, abs=1e-3)


@quick
@given(angles)
def test_a_turned_face_has_a_turned_square(angle):
    upright = 500 * mean_face()
    turned = Rotation.from_rotvec([0, 0, angle]).apply(upright)
    assert math.remainder(geometry.tilt(turned) - angle, math.tau) == pytest.approx(0, abs=1e-6)
    side = geometry.square_of_points(turned, angle)[2]
    assert side == pytest.approx(1.2 * np.ptp(upright[:, :2], axis=0).max(), rel=1e-5)


def test_a_crop_is_black_outside_the_picture():
    white = np.full((50, 50, 3), 255, np.uint8)
    crop = geometry.crop(white, np.array([-0.5, 25, 20, 0]), 20)
    assert (crop[:, :10] == 0).all() and (crop[:, 10:] == 255).all()
    assert not geometry.crop(white, np.array([-500.0, 25, 20, 0]), 20).any()


def test_mirroring_swaps_the_ibug_pairs():
    pairs = {0: 16, 17: 26, 21: 22, 27: 27, 31: 35, 36: 45, 39: 42, 40: 47, 41: 46, 48: 54}
    pairs |= {55: 59, 57: 57, 60: 64, 65: 67}
    assert {i: geometry.MIRROR_68[i] for i in pairs} == pairs
    assert (geometry.MIRROR_68[geometry.MIRROR_68] == np.arange(68)).all()
    assert geometry.mirrored(mean_face()) == pytest.approx(mean_face(), abs=1e-5)


@quick
@given(st.floats(-85, 85), st.floats(-80, 80), st.floats(-179, 179))
def test_pose_is_the_rotation_of_the_mean_face(yaw, pitch, roll):
    turn = Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True)
    points = 300 * turn.apply(mean_face()) + (40, 50, 0)
    assert aflw2000_angles(rotations(mean_face(), points[None]))[0] == pytest.approx(
        [yaw, pitch, roll], abs=0.01
    )


def test_nme_is_distance_over_the_root_of_the_box_area():
    truth = np.array([[[0.0, 0], [400, 100]]])
    assert metrics.nme(truth + (3, 4), truth) == pytest.approx([100 * 5 / 200])


def test_auc_and_yaw_bins():
    assert metrics.auc(np.array([3.5, 50])) == pytest.approx(25)
    bins = metrics.yaw_bins(np.array([1.0, 3, 5, 7]), np.array([0, -30, 45, -120]))
    assert bins == (2, 5, 7)


def test_detection_score_counts_only_large_faces_and_large_false_boxes():
    score = metrics.DetectionScore()
    labels = np.array([[0, 0, 50, 50], [100, 0, 150, 50], [200, 0, 235, 35.0]])
    boxes = np.array([[2, 2, 50, 50], [200, 0, 235, 35], [0, 99, 40, 140], [0, 200, 9, 209.0]])
    score.add(boxes, labels)
    assert (score.recall, score.false_per_image) == (50, 1)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_faces_slice_join_and_keep_their_shapes(count):
    points = np.tile(100 * mean_face(), (count, 1, 1))
    faces = Faces(points, np.ones(count), np.ones((count, 68)), np.arange(count))
    assert (faces.boxes.shape, faces.pose.shape) == ((count, 4), (count, 3))
    assert [face.ids.tolist() for face in faces] == [[i] for i in range(count)]
    assert len(faces + faces[1:] + Faces.empty()) == count + max(count - 1, 0)


def test_faces_refuses_arrays_that_disagree():
    with pytest.raises(ValueError, match="Faces needs"):
        Faces(np.zeros((2, 68, 3)), np.ones(1), np.ones((2, 68)), np.arange(2))
