import cv2
import numpy as np
import pytest

from benchmarks import ids, scenes
from mxfacelm import Error, Landmarker
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking import appearance

SIZE = (400, 200)


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker()


@pytest.fixture(scope="module")
def heads(landmarker):
    photos = [scenes.photo(name) for name, *_ in scenes.FACES]
    rois = [Roi.of_points(landmarker.detect(photo).points[0]) for photo in photos]
    return [crop(p, roi.scaled(ids.HEAD_SIDE), 128) for p, roi in zip(photos, rois, strict=True)]


def left_to_right(faces):
    return faces.ids[np.argsort(faces.boxes[:, 0])].tolist()


def test_an_id_does_not_pass_to_another_person_in_one_tile(landmarker, heads):
    tracker, results = landmarker.tracker(), []
    for who in 0, 0, 1, 1:
        tiles = [ids.drawn(heads[each], Roi(64, 64, 90), (128, 128)) for each in (0, 1, 0, who)]
        results.append(left_to_right(tracker.update(np.hstack(tiles))))
    assert results[0] == results[1] and sorted(results[0]) == [0, 1, 2, 3]
    assert results[2] == results[3] == [*results[0][:3], 4]


def test_ids_follow_people_who_change_places_between_frames_a_second_apart(landmarker):
    tracker, results = landmarker.tracker(), []
    for second, (left, right) in enumerate([(0, 1), (1, 0), (0, 1)]):
        frame = scenes.scene(SIZE, [(left, 130, 100, 70), (right, 270, 100, 70)])
        results.append(left_to_right(tracker.update(frame, time=second)))
    assert results[0] == results[1][::-1] == results[2] and len(results[0]) == 2


def test_a_face_has_one_id_in_lit_frames_and_in_those_lit_dimly_from_one_side(landmarker):
    lit = cv2.cvtColor(scenes.scene(SIZE, [(1, 200, 100, 80)]), cv2.COLOR_RGB2GRAY)
    dim = (lit * np.geomspace(0.05, 0.8, SIZE[0])).astype(np.uint8)
    tracker = landmarker.tracker()
    assert [tracker.update(frame).ids.tolist() for frame in [lit, dim] * 4] == [[0]] * 8


def flickering(person, background, count):
    """Return lit frames that take turns with frames in which a shadow lies across the face."""
    lit = scenes.scene(SIZE, [(person, 200, 100, 80)], background).mean(2)
    lit *= 90 / lit.mean()
    dim = lit * np.interp(np.arange(SIZE[0]), [170, 230], [0.01, 0.1])
    return [(lit, dim)[i % 2].clip(0, 255).astype(np.uint8) for i in range(count)]


def test_a_face_that_looks_like_another_in_the_unlit_frames_settles_on_its_first_id(landmarker):
    tracker = landmarker.tracker()
    found = [tracker.update(frame).ids.tolist() for frame in flickering(0, "rocket", 8)]
    assert found[0] == [0] and found[2:] == [[0]] * 6


@pytest.mark.parametrize("first", [0, 1], ids=["lit", "unlit"])
def test_a_cut_under_a_flickering_light_ends_the_ids(landmarker, first):
    tracker = landmarker.tracker()
    frames = flickering(0, "rocket", 6 + first) + flickering(1, "coffee", 8)[first:]
    found = [tuple(tracker.update(frame).ids) for frame in frames]
    assert found[5] == (0,) and len(set(found[-4:])) == 1 and found[-1] > (0,)


def test_an_id_lasts_through_a_blank_frame_though_the_background_has_changed(landmarker):
    before, after = (scenes.scene(SIZE, [(1, 200, 100, 80)], name) for name in ("rocket", "coffee"))
    tracker = landmarker.tracker()
    assert [tracker.update(f).ids.tolist() for f in (before, 0 * before, after)] == [[0], [], [0]]


def test_the_appearance_network_runs_only_when_a_face_changes(landmarker, monkeypatch):
    monkeypatch.delattr(appearance, "_network")
    tracker = landmarker.tracker()
    assert [len(tracker.update(frame)) for frame in scenes.swaying(SIZE, 2, 8)] == [2] * 8


def test_the_appearance_network_gives_no_landmarks():
    with pytest.raises(Error, match="only compares faces"):
        Landmarker("appearance")


def test_the_benchmark_counts_every_clip_and_every_id_that_is_passed_on(landmarker):
    frame, roi = scenes.scene((200, 200), [(1, 100, 100, 80)]), Roi(100, 100, 90)
    clip = [ids.Shot(frame, i / 30, {i // 2: roi}) for i in range(4)]  # twins take turns
    expected = {"People": "10", "IDF1": "50.0", "Id switches": "0", "Ids passed on": "5"}
    assert ids.scores([clip] * 5, landmarker) == expected
