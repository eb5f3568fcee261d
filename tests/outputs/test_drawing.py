"""Drawing landmarks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from mxfacelm import Error, Faces, draw
from mxfacelm.geometry.pose import mean_face
from mxfacelm.outputs.drawing import draw_in_place

POINTS = (900 * mean_face() + (200, 180, 0))[None]
FACES = Faces(
    POINTS,
    np.ones(1),
    np.ones((1, 68)),
    np.arange(1),
    points_2d=POINTS[..., :2] + (0, 12),
    pupils=np.array([[[185.0, 20], [215, 20]]]),
)
WHITE, RED, GREEN, BLACK = (255, 255, 255), (255, 64, 64), (0, 255, 0), (0, 0, 0)


def black():
    return np.zeros((400, 400, 3), np.uint8)


def colour_at(image, point):
    return tuple(image[round(point[1]), round(point[0])].tolist())


def test_the_chosen_set_of_points_is_drawn():
    chins = FACES.points[0, 8], FACES.points_2d[0, 8]
    assert [colour_at(draw(black(), FACES), chin) for chin in chins] == [WHITE, BLACK]
    assert [colour_at(draw(black(), FACES, "2d"), chin) for chin in chins] == [BLACK, WHITE]


def test_a_point_of_low_confidence_is_red():
    image = draw(black(), replace(FACES, confidence=np.where(np.arange(68) == 8, 0.2, 1)[None]))
    assert [colour_at(image, POINTS[0, i]) for i in (7, 8)] == [WHITE, RED]


def test_only_an_open_eye_shows_its_pupil():
    wink = FACES.points_2d.copy()
    wink[:, [37, 38]] = wink[:, [41, 40]]
    image = draw(black(), replace(FACES, points_2d=wink))
    assert [colour_at(image, pupil) for pupil in FACES.pupils[0]] == [BLACK, GREEN]


def test_a_hidden_eye_shows_no_pupil():
    confidence = np.ones_like(FACES.confidence)
    confidence[:, 42:48] = 0.05
    image = draw(black(), replace(FACES, confidence=confidence))
    assert [colour_at(image, pupil) for pupil in FACES.pupils[0]] == [GREEN, BLACK]


@pytest.mark.parametrize("count", [5, 21, 68, 98])
def test_any_layout_is_drawn_without_its_unknown_points(count):
    points = np.random.default_rng(0).uniform(50, 350, (2, count, 3))
    points[0, 0], points[0, 1], points[1] = np.nan, 1e12, np.nan
    image = draw(black(), Faces(points, np.ones(2), np.ones((2, count)), np.arange(2)))
    assert all(min(colour_at(image, point)) > 200 for point in points[0, 2:])
    assert not image[:30].any() and not image[:, :30].any() and not image[-30:].any()


def test_dots_lie_at_fractions_of_a_pixel():
    def centre(shift):
        moments = cv2.moments(draw(black(), replace(FACES, points=POINTS + shift))[..., 2])
        return moments["m10"] / moments["m00"]

    assert centre((0.3, 0, 0)) - centre(0) == pytest.approx(0.3, abs=0.12)


def test_ids_are_written_on_request():
    assert (draw(black(), FACES, ids=True) != draw(black(), FACES)).any()


def test_the_callers_image_never_changes(tmp_path):
    rgb = np.full((400, 400, 3), (90, 50, 10), np.uint8)
    expected, pil = draw(rgb.copy(), FACES), Image.fromarray(rgb)
    pil.save(tmp_path / "a.png")
    bgr, wide = rgb[..., ::-1].copy(), np.hstack([rgb, rgb])
    for image in rgb, wide[:, :400], bgr[..., ::-1], np.asarray(pil), pil, tmp_path / "a.png":
        assert (draw(image, FACES) == expected).all()
    assert (draw(bgr, FACES, bgr=True) == expected).all()
    assert (draw(rgb[..., ::-1], FACES, bgr=True) == expected).all()
    for image in rgb, wide, bgr[..., ::-1], np.asarray(pil):
        assert (image == (90, 50, 10)).all()
    assert not np.shares_memory(draw(rgb, FACES[:0]), rgb)


def test_drawing_in_place_gives_the_same_picture():
    canvas = black()
    assert draw_in_place(canvas, FACES, "2d", ids=True) is canvas
    assert (canvas == draw(black(), FACES, "2d", ids=True)).all()


@pytest.mark.parametrize(
    "wrong", [{"points": "4d"}, {"points": POINTS}, {"faces": POINTS}, {"image": FACES}]
)
def test_a_wrong_argument_is_an_error(wrong):
    with pytest.raises(Error):
        draw(**{"image": black(), "faces": FACES} | wrong)
