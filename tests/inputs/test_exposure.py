import numpy as np
import pytest

from mxfacelm import Landmarker
from mxfacelm.inputs.exposure import brightened, gains
from tests.inputs.variants import RGB


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker(threads=1)


def test_an_ordinary_photo_is_searched_once_as_it_is():
    (only,) = gains(RGB)
    assert brightened(RGB, only) is RGB


def test_a_lit_face_on_black_is_not_overexposed():
    stage = np.pad(RGB, [(600, 600), (600, 600), (0, 0)], constant_values=3)
    assert next(gains(stage)) == 1


@pytest.mark.parametrize("lamp", [False, True])
@pytest.mark.parametrize("gain", [0.1, 0.03])
def test_a_very_dark_photo_gives_its_face(gain, lamp, landmarker):
    dark = np.rint(RGB * gain).astype(np.uint8)
    if lamp:
        dark[:20, :20] = 255
    faces = landmarker.detect(dark)
    assert len(faces) == 1
    assert np.abs(faces.points - landmarker.detect(RGB).points)[..., :2].mean() < 2


def test_a_dim_scene_gives_the_same_points_at_every_depth(landmarker):
    dim = RGB // 3
    deep = [landmarker.detect(dim.astype(np.uint16) << shift).points for shift in range(9)]
    assert all(np.array_equal(points, landmarker.detect(dim).points) for points in deep)
