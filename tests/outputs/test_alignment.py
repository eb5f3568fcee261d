"""Aligned crops: where they put a face, and how they sample and pad the picture."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import mxfacelm
from mxfacelm import Error, Faces, align
from mxfacelm.geometry.alignment import ARCFACE_POINTS
from mxfacelm.geometry.layouts import Layout
from mxfacelm.geometry.pose import mean_face
from mxfacelm.inputs.images import read_image

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)
PHOTO = Path(mxfacelm.__file__).parent / "photos" / "grace_hopper.jpg"
# In sides of an FFHQ crop, the eyes are 1/4 apart and the mouth is about as far below them.
FFHQ_POINTS = np.array([[-1, -0.2], [1, -0.2], [0, 1], [-0.8, 1.8], [0.8, 1.8]]) / 8


def face_at(five_points):
    points = np.c_[five_points, np.full(5, np.nan)][None]
    return Faces(points, np.ones(1), np.ones((1, 5)), np.arange(1))


def turned(points, angle):
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def spot_in_crop(five_points, place, convention, size):
    """Return where the crop shows a spot that lies at `place` in the picture."""
    y, x = np.ogrid[:1000, :1000]
    width = np.ptp(five_points, 0).max() / 6
    spot = np.exp(-(((x - place[0]) / width) ** 2)) * np.exp(-(((y - place[1]) / width) ** 2))
    image = np.rint(255 * spot).astype(np.uint8)
    moments = cv2.moments(align(image, face_at(five_points), convention, size)[0, ..., 0])
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


@pytest.fixture(scope="module")
def found():
    return mxfacelm.Landmarker().detect(PHOTO)


@quick
@given(st.floats(0.8, 8), st.floats(-3.14, 3.14), st.sampled_from([112, 224]), st.integers(0, 4))
def test_arcface_is_the_least_squares_fit_to_its_template(scale, angle, size, which):
    shape = ARCFACE_POINTS - 56 + np.random.default_rng(which).normal(0, 2, (5, 2))
    points = scale * turned(shape, angle) + 500
    design = np.c_[points @ [1, 1j], np.ones(5)]
    fitted = design @ np.linalg.lstsq(design, ARCFACE_POINTS @ [1, 1j] * size / 112)[0]
    expected = fitted[which].real, fitted[which].imag
    assert spot_in_crop(points, points[which], "arcface", size) == pytest.approx(expected, abs=0.1)


@quick
@given(st.floats(150, 650), st.floats(-3.14, 3.14), st.sampled_from([64, 256]), st.booleans())
def test_ffhq_is_sized_by_the_eyes_or_in_profile_by_the_mouth(side, angle, size, in_profile):
    shape = FFHQ_POINTS * ((0.3, 4 / 3.6) if in_profile else 1)
    points = side * turned(shape, angle) + 500
    expected = (shape[0] + 0.5) * size - 0.5
    assert spot_in_crop(points, points[0], "ffhq", size) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("scale", "period"), [(2.5, 2), (4, 2), (4, 4), (9, 3), (9, 8), (17, 2)])
def test_stripes_finer_than_the_crop_become_grey(scale, period):
    stripes = np.rint(127.5 + 127.5 * np.cos(2 * np.pi * np.arange(2400) / period))
    image = np.tile(stripes.astype(np.uint8), (2400, 1))
    crop = align(image, face_at(scale * turned(ARCFACE_POINTS - 56, 0.1) + 1200))
    assert crop.mean() == pytest.approx(127.5, abs=2) and crop.std() < 6


def test_an_aligned_crop_is_unchanged(found):
    (crop,) = align(PHOTO, found)
    assert (align(crop, face_at(ARCFACE_POINTS))[0] == crop).all()


def test_arcface_is_black_outside_the_picture():
    white = np.full((200, 200, 3), 255, np.uint8)
    (crop,) = align(white, face_at(ARCFACE_POINTS - (30, 0)))
    assert not crop[:, :30].any() and (crop[:, 30:] == 255).all()


def test_ffhq_mirrors_blurs_and_fades_outside_the_picture():
    image = np.random.default_rng(0).integers(60, 141, (600, 600, 3), np.uint8)
    image[:, :30] += 100
    (crop,) = align(image, face_at(256 * FFHQ_POINTS + (27.5, 299.5)), "ffhq", 256)
    assert (crop[:, 160:] == image[172:428, 60:156]).all()
    assert crop[:, 90].std() < 3 and crop[:, 90].mean() == pytest.approx(191, abs=5)
    assert crop[:, 0].mean() == pytest.approx(101, abs=5)


@pytest.mark.parametrize("convention", ["arcface", "ffhq"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e5), (1e5, 0), (1e-2, 0), (50, -20)])
def test_faces_far_outside_or_out_of_scale_still_give_a_crop(convention, scale, shift):
    image, faces = np.ones((1, 9, 3), np.uint8), face_at(scale * FFHQ_POINTS + shift)
    assert align(image, faces, convention, 8).shape == (1, 8, 8, 3)


@pytest.mark.parametrize(("convention", "size"), [("arcface", 112), ("ffhq", 1024)])
def test_every_form_of_a_photo_gives_the_same_crops(found, convention, size):
    rgb = read_image(PHOTO)
    crops = align(rgb, found + found, convention)
    assert crops.shape == (2, size, size, 3) and crops.dtype == np.uint8
    for image, bgr in (PHOTO, False), (Image.fromarray(rgb), False), (rgb[..., ::-1].copy(), True):
        assert (align(image, found, convention, bgr=bgr) == crops).all()
    assert align(rgb, found[:0], convention).shape == (0, size, size, 3)


def test_a_photo_on_its_side_gives_an_upright_face(found):
    landmarker, image = mxfacelm.Landmarker(), np.rot90(read_image(PHOTO))
    (crop,) = align(image, landmarker.detect(image), size=224)
    assert landmarker.detect(crop).five_points[0] == pytest.approx(2 * ARCFACE_POINTS, abs=10)


def test_a_layout_of_ones_own_gives_nearly_the_same_crop(found):
    kept = [17, 26, 36, 45, 30, 48, 54, 57]
    layout = Layout.custom([1, 0, 3, 2, 4, 6, 5, 7], mean_face()[kept])
    own = Faces(found.points[:, kept], found.scores, np.ones((1, 8)), found.ids, layout=layout)
    crops = [align(PHOTO, faces, size=28).ravel() for faces in (found, own)]
    assert np.corrcoef(crops)[0, 1] > 0.85


@pytest.mark.parametrize(
    "wrong",
    [
        {"convention": "dlib"},
        {"convention": 112},
        *({"size": size} for size in (0, 1.5, True, "112", (112, 112), 10**6)),
        {"faces": ARCFACE_POINTS},
        {"faces": face_at(np.zeros((5, 2)))},
        {"faces": face_at(np.full((5, 2), np.nan))},
        {"image": None},
    ],
)
def test_a_wrong_argument_is_an_error(wrong):
    with pytest.raises(Error):
        align(**{"image": PHOTO, "faces": face_at(ARCFACE_POINTS)} | wrong)
