from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.evaluation.metrics import nme
from mxfacelm.geometry import MIRROR_68, five_points

HOPPER = scenes.photo("grace_hopper")
ASTRONAUT = scenes.photo("astronaut")
ASTRONAUT_FIVE = np.array([(203, 101), (247, 104), (224, 127), (202, 141), (245, 143)])
"""Eyes, nose and mouth corners, model-labelled by looking at the photo."""


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker()


@pytest.fixture(scope="module")
def upright(landmarker):
    return landmarker.detect(HOPPER)


@pytest.mark.parametrize("detector", ["lite", "viola-jones"])
@pytest.mark.parametrize("model", ["lite", "accurate", "hourglass", "cascade"])
def test_points_lie_on_the_eyes_nose_and_mouth(model, detector):
    faces = Landmarker(model, detector, max_faces=1).detect(ASTRONAUT)
    assert len(faces) == 1 and faces.scores[0] > 0.5
    assert np.linalg.norm(five_points(faces.points[0])[:, :2] - ASTRONAUT_FIVE, axis=1).max() < 5


def test_depth_is_centred_and_the_nose_is_nearest(upright):
    z = upright.points[0, :, 2]
    assert z.mean() == pytest.approx(0, abs=1e-3) and z.argmin() == 30 and z.argmax() in (0, 16)
    assert np.abs(upright.pose).max() < 15


def test_what_the_cascade_cannot_give_is_nan():
    faces = Landmarker("cascade").detect(ASTRONAUT)
    assert faces.points.shape == (1, 5, 3)
    assert all(
        np.isnan(each).all() for each in (faces.points[..., 2], faces.pose, faces.confidence)
    )


@pytest.mark.parametrize(
    "image",
    [
        scenes.photo("rocket"),
        scenes.photo("coffee"),
        *(np.zeros(shape, np.uint8) for shape in [(1, 1, 3), (2, 3000, 3), (300, 300, 3)]),
    ],
)
def test_no_face_is_an_empty_result(landmarker, image):
    assert landmarker.detect(image).points.shape == (0, 68, 3)


@pytest.mark.parametrize("degrees", [60, -60, 90, -90, 135, 180])
def test_a_turned_face_keeps_its_left_and_right(landmarker, upright, degrees):
    matrix = cv2.getRotationMatrix2D((265, 232), -degrees, 1)
    faces = landmarker.detect(cv2.warpAffine(HOPPER, matrix, (512, 600)))
    assert len(faces) == 1
    assert nme(faces.points, cv2.transform(upright.points[..., :2], matrix))[0] < 1.5
    assert abs((faces.pose[0, 2] - upright.pose[0, 2] - degrees + 180) % 360 - 180) < 4


def test_a_mirrored_face_gives_mirrored_points(landmarker, upright):
    points = landmarker.detect(HOPPER[:, ::-1]).points[:, MIRROR_68] * (-1, 1, 1) + (511, 0, 0)
    assert nme(points, upright.points)[0] < 2


def test_points_go_past_the_border_that_cuts_a_face(landmarker, upright):
    faces = landmarker.detect(HOPPER[:, 215:])
    assert faces.points[0, :, 0].min() < -15
    assert nme(faces.points + (215, 0, 0), upright.points)[0] < 4


def test_a_picture_that_is_all_face(landmarker, upright):
    x0, y0, x1, y1 = upright.boxes[0].astype(int)
    faces = landmarker.detect(HOPPER[y0:y1, x0:x1])
    assert len(faces) == 1 and nme(faces.points + (x0, y0, 0), upright.points)[0] < 4


def test_a_30_px_face_in_12_megapixels():
    faces = Landmarker(min_face=24).detect(scenes.scene((4000, 3000), [(1, 3100, 700, 30)]))
    assert len(faces) == 1
    assert faces.points[0, :, :2].mean(0) == pytest.approx((3100, 700), abs=6)


def test_a_hundred_faces(landmarker):
    heads = scenes.crowd((1500, 1500), 100)
    centres = landmarker.detect(scenes.scene((1500, 1500), heads)).points[..., :2].mean(1)
    assert sorted((centres // 150 @ (1, 10)).tolist()) == list(range(100))


def test_too_many_faces_are_refused_even_if_each_turn_shows_only_some(landmarker, monkeypatch):
    monkeypatch.setattr("mxfacelm.vision.finder.MAX_FACES", 3)
    pair = scenes.scene((400, 400), [(0, 100, 200, 80), (1, 300, 200, 80)])
    assert len(landmarker.detect(np.rot90(pair))) == 2
    with pytest.raises(Error, match="more than 3 faces"):
        landmarker.detect(np.hstack([np.rot90(pair), np.rot90(pair, 3)]))


def test_limits_keep_the_largest_faces():
    image = scenes.scene((900, 400), [(0, 100, 200, 40), (1, 350, 200, 160), (0, 700, 200, 90)])
    for options, expected in [({}, [1, 3, 7]), ({"max_faces": 1}, [3]), ({"min_face": 70}, [3, 7])]:
        x = Landmarker(**options).detect(image).points[:, 30, 0]
        assert sorted((x + 20) // 100) == expected


def test_each_of_the_users_boxes_gives_a_face_in_order(landmarker, upright):
    faces = landmarker.detect(HOPPER, boxes=[(400, 480, 500, 580), (165, 110, 365, 340)])
    assert faces.scores[0] < 0.5 < faces.scores[1]
    assert nme(faces.points[1:], upright.points)[0] < 1.5
    assert len(landmarker.detect(HOPPER, boxes=[])) == 0


@pytest.mark.parametrize("boxes", [[(5, 5, 1, 9)], [(1, 2, 3)], [(0, 0, np.nan, 9)], "face"])
def test_bad_boxes_are_refused(landmarker, boxes):
    with pytest.raises(Error, match="a box is four"):
        landmarker.detect(HOPPER, boxes=boxes)


@pytest.mark.parametrize(
    "call",
    [
        lambda _: Landmarker(max_faces=2.5),
        lambda landmarker: list(landmarker.track(None)),
        lambda landmarker: landmarker.tracker().update(HOPPER, time=float("nan")),
    ],
)
def test_bad_arguments_are_refused(landmarker, call):
    with pytest.raises(Error):
        call(landmarker)


def test_covered_points_are_less_confident(landmarker):
    image = HOPPER.copy()
    image[250:310, 205:325] = scenes.photo("coffee")[100:160, 100:220]
    confidence = landmarker.detect(image).confidence[0]
    assert confidence[48:].mean() < 0.5 * confidence[36:48].mean()


@pytest.mark.parametrize("detector", ["lite", "viola-jones"])
def test_threads_may_share_a_landmarker(detector):
    landmarker = Landmarker(detector=detector, min_face=60)
    images = [HOPPER, ASTRONAUT] * 6
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(landmarker.detect, images))
    alone = [landmarker.detect(image) for image in images[:2]] * 6
    assert all(np.array_equal(a.points, b.points) for a, b in zip(together, alone, strict=True))
