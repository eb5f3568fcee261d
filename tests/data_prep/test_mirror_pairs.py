import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from data_prep.mirror import find_mirror, is_standard
from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import FIVE_POINTS, IBUG_68

POINTS_21 = [17, 19, 21, 22, 24, 26, 36, 37, 39, 42, 44, 45, 2, 31, 30, 35, 14, 48, 66, 54, 8]


def faces(shape, yaws=(-40, 40), seed=0):
    """Return 60 noisy views (60, K, 2) of a shape (K, 3)."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform((yaws[0], -15, -20), (yaws[1], 15, 20), (60, 3))
    views = shape @ Rotation.from_euler("yxz", angles, degrees=True).as_matrix().mT
    views *= 100 / np.ptp(IBUG_68.template[:, 0])
    return views[..., :2] + rng.normal(0, 1, (60, len(shape), 2)) + rng.uniform(0, 500, (60, 1, 2))


@pytest.mark.parametrize("layout", [IBUG_68, FIVE_POINTS])
@pytest.mark.parametrize("yaws", [(-40, 40), (60, 85)])
def test_standard_layouts_are_recognized_in_any_pose(layout, yaws):
    xy = faces(layout.template, yaws)
    assert find_mirror(xy) == tuple(layout.mirror)
    assert is_standard(xy, find_mirror(xy))


def test_five_points_that_fit_the_standard_five_by_chance_get_their_own_pairs():
    xy = faces(IBUG_68.template[[19, 24, 46, 51, 41]])
    assert find_mirror(xy) == (1, 0, 4, 3, 2)


def test_five_other_points_are_not_taken_for_the_standard_five():
    xy = faces(IBUG_68.template[[45, 42, 36, 39, 33]])  # dlib's five points
    assert find_mirror(xy) == (2, 3, 0, 1, 4)
    assert not is_standard(faces(FIVE_POINTS.template[FIVE_POINTS.mirror]), (1, 0, 2, 4, 3))


@pytest.mark.parametrize("seed", range(6))
def test_pairs_of_points_in_any_order_follow_from_symmetry(seed):
    chosen = np.random.default_rng(seed).permutation(POINTS_21) if seed else np.array(POINTS_21)
    mirror = find_mirror(faces(IBUG_68.template[chosen], seed=seed))
    assert chosen[list(mirror)].tolist() == IBUG_68.mirror[chosen].tolist()


def test_points_without_symmetry_need_their_pairs_listed():
    xy = faces(IBUG_68.template[[0, 3, 8, 17, 30, 36, 45, 48]])
    with pytest.raises(Error, match="can't tell .* --mirror"):
        find_mirror(xy)
    assert find_mirror(xy, pairs="5:6") == (0, 1, 2, 3, 4, 6, 5, 7)


@pytest.mark.parametrize("names", ["left_eye nose right_eye", "EyeL Nose EyeR", "l-ear lip r-ear"])
def test_pairs_follow_from_names(names):
    assert find_mirror(np.full((1, 3, 2), np.nan), names.split()) == (2, 1, 0)


@pytest.mark.parametrize("pairs", ["", "0-1", "0:3", "0:1,1:2", "-1:0"])
def test_wrong_pairs_are_refused(pairs):
    with pytest.raises(Error, match="--mirror: "):
        find_mirror(np.zeros((1, 3, 2)), pairs=pairs)


def test_hdf5_with_other_points_states_their_pairs(own):
    path = own.h5("own.h5", ["a"], points=None, points_2d=[own.xy[[36, 30, 45, 8]]])
    assert own.records("hdf5", path).mirror == (2, 1, 0, 3)
