"""Head pose and position, on the mean face under known rotations and cameras."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mxfacelm import PARTS, Error, Faces
from mxfacelm.geometry.layouts import IBUG_68, Layout
from mxfacelm.geometry.pose import aflw2000_angles, mean_face

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
poses = st.tuples(st.floats(-130, 130), st.floats(-80, 80), st.floats(-179, 179))
EYES = IBUG_68.five_points(mean_face())[:2]
FACE_MM = mean_face() * 63 / np.linalg.norm(EYES[0] - EYES[1])


def face(points, **fields):
    points = np.array([points], np.float32)
    return Faces(points, np.ones(1), np.ones(points.shape[:2]), np.arange(1), **fields)


def turn(yaw, pitch, roll):
    return Rotation.from_euler("YXZ", [yaw, -pitch, roll], degrees=True)


@quick
@given(poses, st.floats(0.1, 20))
def test_a_head_first_turns_then_nods_then_tilts(pose, scale):
    faces = face(scale * turn(*pose).apply(FACE_MM) + (700, 40, 0))
    assert faces.pose[0] == pytest.approx(pose, abs=0.02)
    assert faces.rotations[0] == pytest.approx(turn(*pose).as_matrix(), abs=1e-4)


def test_positive_angles_are_to_our_left_up_and_clockwise():
    left, up, clockwise = (turn(*angles).apply(FACE_MM) for angles in 30 * np.eye(3))
    assert left[30, 0] < FACE_MM[30, 0] - 10
    assert up[30, 1] < FACE_MM[30, 1] - 10
    assert clockwise[45, 1] > clockwise[36, 1] + 10
    poses = [face(points).pose[0] for points in (left, up, clockwise)]
    assert np.array(poses) == pytest.approx(30 * np.eye(3), abs=0.01)


@pytest.mark.parametrize("yaw", [-90, 89, 90, 91])
def test_a_level_head_in_profile_stays_level_under_noise(yaw):
    for noise in np.random.default_rng(0).normal(0, 2, (20, 68, 3)):
        pose = face(turn(yaw, 0, 0).apply(FACE_MM) + noise).pose[0]
        assert pose == pytest.approx([yaw, 0, 0], abs=3)


@quick
@given(poses)
def test_expressions_do_not_move_the_head(pose):
    points, hinge, jaw = FACE_MM.copy(), FACE_MM[[1, 15]].mean(0), np.r_[3:14, 55:60, 65:68]
    points[jaw] = turn(0, -20, 0).apply(points[jaw] - hinge) + hinge
    points[17:27, 1] -= 8
    points[[37, 38, 43, 44]] = points[[41, 40, 47, 46]]
    assert face(turn(*pose).apply(points)).pose[0] == pytest.approx(pose, abs=0.02)


@quick
@given(st.floats(-85, 85), st.floats(-80, 80), st.floats(-179, 179))
def test_rotations_convert_to_aflw2000s_order(yaw, pitch, roll):
    points = Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).apply(FACE_MM)
    assert aflw2000_angles(face(points).rotations)[0] == pytest.approx([yaw, pitch, roll], abs=0.02)


@quick
@given(poses)
def test_a_mirror_image_has_the_opposite_yaw_and_roll(pose):
    mirrored = IBUG_68.mirrored(turn(*pose).apply(FACE_MM))
    assert face(mirrored).pose[0] == pytest.approx(np.multiply(pose, [-1, 1, -1]), abs=0.02)


@quick
@given(
    poses,
    st.tuples(st.floats(-1, 1), st.floats(-0.6, 0.6)),
    st.floats(250, 6000),
    st.floats(400, 4000),
    st.sampled_from([IBUG_68, Layout.custom(IBUG_68.mirror, mean_face())]),
)
def test_positions_undo_a_perspective_projection(pose, direction, distance, focal_length, layout):
    position, centre = distance * np.array([*direction, 1]), (950, 520)
    person = FACE_MM + np.random.default_rng(int(distance)).normal(0, 2, (68, 3))
    seen = turn(*pose).apply(person) + position
    xy = focal_length * seen[:, :2] / seen[:, 2:] + centre
    z = focal_length * (seen[:, 2] / distance - 1)
    (found,) = face(np.c_[xy, z], layout=layout).positions(focal_length, centre)
    assert np.linalg.norm(found - position) < 0.05 * np.linalg.norm(position)


def test_a_face_without_depth_has_no_pose_and_spoils_no_other():
    faces = face(FACE_MM * (1, 1, np.nan)) + face(FACE_MM)
    for values in faces.pose, faces.rotations, faces.positions(500, (0, 0)):
        assert np.isnan(values[0]).all() and np.isfinite(values[1]).all()


def test_parts_name_the_persons_own_left():
    assert FACE_MM[PARTS["left_eye"], 0].min() > 0 > FACE_MM[PARTS["right_eyebrow"], 0].max()
    whole = ["jaw", "right_eyebrow", "left_eyebrow", "nose", "right_eye", "left_eye", "mouth"]
    assert [i for name in whole for i in range(68)[PARTS[name]]] == list(range(68))


@pytest.mark.parametrize(
    "camera", [(0, (1, 2)), (np.nan, (1, 2)), (500, 3), (500, (1, 2, 3)), ("f", (1, 2)), (9, None)]
)
def test_positions_refuse_a_wrong_camera(camera):
    with pytest.raises(Error, match="focal length"):
        face(FACE_MM).positions(*camera)
