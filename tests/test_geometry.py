import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mxfacelm import Faces
from mxfacelm.evaluation import metrics
from mxfacelm.geometry import pictures
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pose import aflw2000_angles, mean_face, rotations
from mxfacelm.geometry.roi import Roi

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
angles = st.floats(-math.pi, math.pi)
rois = st.builds(Roi, st.floats(300, 500), st.floats(300, 500), st.floats(30, 700), angles)
offsets = st.floats(-0.25, 0.25)


@quick
@given(rois, offsets, offsets)
def test_a_spot_lands_in_the_crop_where_its_coordinates_say(roi, u, v):
    x, y = roi.to_picture(np.array([u, v]))
    rows, columns = np.ogrid[:800, :800]
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (roi.side / 20) ** 2)
    crop = pictures.crop(spot.round().astype(np.uint8), roi, 64).astype(float)
    centre = [(crop.sum(axis) * np.arange(64)).sum() / crop.sum() for axis in (0, 1)]
    assert centre == pytest.approx([(u + 0.5) * 64 - 0.5, (v + 0.5) * 64 - 0.5], abs=0.1)


@quick
@given(rois)
def test_crop_coordinates_go_there_and_back(roi):
    points = 400 + 500 * mean_face()
    back = roi.to_picture(roi.to_crop(points))
    assert back == pytest.approx(points, abs=1e-3)


@quick
@given(angles)
def test_a_turned_face_has_a_turned_roi(angle):
    upright = 500 * mean_face()
    turned = Rotation.from_rotvec([0, 0, angle]).apply(upright)
    assert math.remainder(IBUG_68.roll(turned) - angle, math.tau) == pytest.approx(0, abs=1e-6)
    side = IBUG_68.upright_roi(turned).side
    assert side == pytest.approx(1.2 * np.ptp(upright[:, :2], axis=0).max(), rel=1e-5)


def test_a_crop_is_black_outside_the_picture():
    white = np.full((50, 50, 3), 255, np.uint8)
    crop = pictures.crop(white, Roi(-0.5, 25, 20), 20)
    assert (crop[:, :10] == 0).all() and (crop[:, 10:] == 255).all()
    assert not pictures.crop(white, Roi(-500, 25, 20), 20).any()


@quick
@given(rois.filter(lambda roi: roi.side < 600))
def test_a_snapshot_keeps_the_rois_content_when_the_array_changes(roi):
    image = np.dstack(np.meshgrid(*[(np.arange(1200) // 8).astype(np.uint8)] * 2))
    roi = roi.moved(250, 250)
    expected = pictures.crop(image, roi.scaled(0.8), 16)
    kept, within = pictures.snapshot(image, roi, 56)
    image[:] = 0
    assert np.abs(pictures.crop(kept, within.scaled(0.8), 16).astype(int) - expected).max() <= 2


def test_mirroring_swaps_the_ibug_pairs():
    pairs = {0: 16, 17: 26, 21: 22, 27: 27, 31: 35, 36: 45, 39: 42, 40: 47, 41: 46, 48: 54}
    pairs |= {55: 59, 57: 57, 60: 64, 65: 67}
    assert {i: IBUG_68.mirror[i] for i in pairs} == pairs
    assert (IBUG_68.mirror[IBUG_68.mirror] == np.arange(68)).all()
    assert IBUG_68.mirrored(mean_face()) == pytest.approx(mean_face(), abs=1e-5)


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
