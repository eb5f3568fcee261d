from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.evaluation.metrics import nme
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import Detections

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
@pytest.mark.parametrize("model", ["lite", "accurate", "hourglass", "paper", "cascade"])
def test_points_lie_on_the_eyes_nose_and_mouth(model, detector):
    faces = Landmarker(model, detector, max_faces=1).detect(ASTRONAUT)
    assert len(faces) == 1 and faces.scores[0] > 0.5
    assert np.linalg.norm(faces.five_points[0] - ASTRONAUT_FIVE, axis=1).max() < 5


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


@pytest.mark.parametrize("degrees", [90, 135, 180, -110])
def test_a_rolled_face_is_found_beside_an_upright_one(landmarker, upright, degrees):
    matrix = cv2.getRotationMatrix2D((265, 232), -degrees, 1)
    faces = landmarker.detect(np.hstack([cv2.warpAffine(HOPPER, matrix, (512, 512)), ASTRONAUT]))
    rolled, other = faces.pose[np.argsort(faces.boxes[:, 0]), 2]
    assert abs((rolled - upright.pose[0, 2] - degrees + 180) % 360 - 180) < 5 and abs(other) < 15


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("image", [HOPPER, ASTRONAUT], ids=["hopper", "astronaut"])
def test_the_detector_gives_the_roi_of_a_face_at_any_angle(landmarker, image, quarters):
    image = np.rot90(image, quarters).copy()
    (points,) = landmarker.detect(image).points
    found, wanted = landmarker.finder.detector.detect(image).rois[0], IBUG_68.upright_roi(points)
    assert found.distance(wanted) < 0.12 and found.side == pytest.approx(wanted.side, rel=0.25)
    assert np.cos(found.angle - wanted.angle) > 0.5


@pytest.mark.parametrize("degrees", [120, 180, 240])
def test_a_confident_detection_with_a_wrong_roll_still_gives_its_face(landmarker, upright, degrees):
    roi, finder = Roi.of_points(upright.points[0]).turned(np.radians(degrees)), landmarker.finder
    faces = finder.confirm(HOPPER, Detections([roi], np.array([0.9])), finder.no_faces(), 0)
    assert len(faces) == 1 and nme(faces.points, upright.points)[0] < 1.5


def test_a_mirrored_face_gives_mirrored_points(landmarker, upright):
    points = landmarker.detect(HOPPER[:, ::-1]).points[:, IBUG_68.mirror] * (-1, 1, 1) + (511, 0, 0)
    assert nme(points, upright.points)[0] < 2


def test_points_go_past_the_border_that_cuts_a_face(landmarker, upright):
    faces = landmarker.detect(HOPPER[:, 215:])
    assert faces.points[0, :, 0].min() < -15
    assert nme(faces.points + (215, 0, 0), upright.points)[0] < 4


def test_a_picture_that_is_all_face(landmarker, upright):
    x0, y0, x1, y1 = upright.boxes[0].astype(int)
    faces = landmarker.detect(HOPPER[y0:y1, x0:x1])
    assert len(faces) == 1 and nme(faces.points + (x0, y0, 0), upright.points)[0] < 4


def test_a_close_up_that_the_detector_misses_is_found(upright):
    finder = Landmarker().finder
    finder.detector.pyramid = lambda shape, min_face: []
    faces = finder.find(HOPPER[100:340, 165:365])
    assert len(faces) == 1 and nme(faces.points + (165, 100, 0), upright.points)[0] < 2


def test_a_30_px_face_in_12_megapixels():
    faces = Landmarker(min_face=24).detect(scenes.scene((4000, 3000), [(1, 3100, 700, 30)]))
    assert len(faces) == 1
    assert faces.points[0, :, :2].mean(0) == pytest.approx((3100, 700), abs=6)


def test_a_hundred_faces(landmarker):
    heads = scenes.crowd((1500, 1500), 100)
    centres = landmarker.detect(scenes.scene((1500, 1500), heads)).points[..., :2].mean(1)
    assert sorted((centres // 150 @ (1, 10)).tolist()) == list(range(100))


def test_too_many_faces_are_refused(landmarker, monkeypatch):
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


def test_ties_in_size_are_broken_by_the_detectors_order(landmarker):
    heads = scenes.crowd((1200, 800), 24)
    rois = [Roi(x, y, 1.2 * size) for _, x, y, size in heads]
    rois[5::6] = [roi.scaled(1.05) for roi in rois[5::6]]
    finder, found = Landmarker(max_faces=7).finder, Detections(rois, np.full(24, 0.9, np.float32))
    faces = finder.confirm(scenes.scene((1200, 800), heads), found, finder.no_faces(), 0)
    expected = np.array(heads)[[5, 11, 17, 23, 0, 1, 2], 1:3]
    assert faces.points[..., :2].mean(1) == pytest.approx(expected, abs=20)


def test_two_overlapping_faces_are_both_found(landmarker):
    heads = [(0, 170, 150, 100), (1, 225, 205, 70)]
    faces = landmarker.detect(scenes.scene((400, 400), heads))
    assert faces.points[..., :2].mean(1) == pytest.approx(np.array(heads)[:, 1:3], abs=15)


def test_a_panorama_gives_its_face(landmarker):
    image = np.zeros((2000, 16000, 3), np.uint8)
    image[700:1212, 9000:9512] = ASTRONAUT
    assert landmarker.detect(image).five_points[0] == pytest.approx(
        ASTRONAUT_FIVE + (9000, 700), abs=5
    )


@pytest.mark.parametrize("colour", [(150, 200, 230), (245, 245, 245), (20, 20, 20)])
def test_a_masked_face_is_one_upright_face(landmarker, upright, colour):
    image, outline = HOPPER.copy(), upright.points[0, [*range(1, 16), 28], :2]
    cv2.fillPoly(image, [outline.astype(np.int32)], colour)
    faces = landmarker.detect(image)
    assert len(faces) == 1 and abs(faces.pose[0, 2]) < 20


@pytest.mark.parametrize(("shift", "count"), [(0.6, 1), (1.2, 2)])
def test_an_upside_down_face_that_overlaps_an_upright_one_is_dropped(
    landmarker, upright, shift, count
):
    x0, y0, x1, y1 = upright.boxes[0]
    turned = upright.points * (-1, -1, 1) + (x0 + x1, y0 + y1 - shift * (y1 - y0), 0)
    finder = landmarker.finder
    faces = finder.joined(finder.no_faces(), replace(upright, points=turned) + upright)
    assert len(faces) == count and np.array_equal(faces.points[-1], upright.points[0])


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


def test_a_users_box_may_hold_a_face_that_is_upside_down(landmarker):
    turned = np.rot90(HOPPER, 2)
    found = landmarker.detect(turned, boxes=[(5, 5, 90, 90), *landmarker.detect(turned).boxes[:1]])
    assert found.scores[0] < 0.5 < found.scores[1]
    assert abs(found.pose[1, 2]) > 160


@pytest.mark.parametrize("name", ["coffee", "rocket"])
def test_a_photo_without_people_gains_no_face_when_enlarged_or_turned(landmarker, name):
    photo = scenes.photo(name)
    for changed in cv2.resize(photo, None, fx=3, fy=3), np.rot90(photo, 2):
        assert not landmarker.detect(changed)


@pytest.mark.parametrize("factor", [4, 6])
@pytest.mark.parametrize("image", [HOPPER, ASTRONAUT], ids=["hopper", "astronaut"])
def test_an_enlarged_portrait_gains_no_face_among_its_blurred_details(landmarker, image, factor):
    assert len(landmarker.detect(cv2.resize(image, None, fx=factor, fy=factor))) == 1
