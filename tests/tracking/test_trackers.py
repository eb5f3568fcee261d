import cv2
import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Landmarker
from mxfacelm.tracking.median_flow import grid_points, median_flow

SIZE = (640, 360)


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker()


def follow(tracker, frames):
    return [tracker.update(frame, time=i / 30) for i, frame in enumerate(frames)]


def ids(results):
    return [faces.ids.tolist() for faces in results]


def centre(faces):
    return faces.points[..., :2].mean(1)


@pytest.mark.parametrize(
    ("kind", "model", "detector"),
    [
        ("flow", "lite", "lite"),
        ("flow", "cascade", "lite"),
        ("dtd", "lite", "lite"),
        ("dtd", "cascade", "viola-jones"),
        ("none", "lite", "lite"),
    ],
)
def test_a_moving_face_is_followed_under_one_id(kind, model, detector):
    frames = [scenes.scene(SIZE, [(1, 200 + 8 * i, 150 + 3 * i, 100)]) for i in range(15)]
    results = follow(Landmarker(model, detector, min_face=60).tracker(kind), frames)
    assert ids(results) == [[0]] * 15
    assert centre(results[-1])[0] - centre(results[0])[0] == pytest.approx((112, 42), abs=3)


def test_a_face_that_darts_about_keeps_its_id(landmarker):
    xs = [200, 200, 265, 330, 265, 200, 270, 200]
    results = follow(landmarker.tracker(), [scenes.scene(SIZE, [(1, x, 180, 90)]) for x in xs])
    assert ids(results) == [[0]] * len(xs)
    assert [centre(faces)[0, 0] for faces in results] == pytest.approx(xs, abs=6)


def test_a_face_that_leaves_is_gone_and_a_newcomer_gets_a_new_id(landmarker):
    leaving = [scenes.scene(SIZE, [(1, 520 + 20 * i, 180, 90)]) for i in range(12)]
    results = follow(landmarker.tracker(), leaving + [scenes.scene(SIZE, [(0, 150, 180, 110)])] * 8)
    assert ids(results[:4]) == [[0]] * 4 and ids(results[9:12]) == [[]] * 3
    assert ids(results[-1:]) == [[1]]


def test_a_second_face_is_noticed_within_a_second(landmarker):
    one, two = (scenes.scene(SIZE, [(1, 150, 180, 100), (0, 450, 180, 40)][:n]) for n in (1, 2))
    assert ids(follow(landmarker.tracker(), [one] * 3 + [two] * 31))[-1] == [0, 1]


def test_an_id_lasts_through_a_short_occlusion(landmarker):
    clear = scenes.scene(SIZE, [(1, 300, 180, 70)])
    hidden = clear.copy()
    hidden[130:230, 250:350] = 90
    results = follow(landmarker.tracker(), [clear] * 4 + [hidden] * 15 + [clear] * 3)
    assert ids(results) == [[0]] * 4 + [[]] * 15 + [[0]] * 3


def test_a_hidden_id_does_not_pass_to_a_much_smaller_face(landmarker):
    large, small = ([(1, 300, 180, size)] for size in (140, 45))
    frames = [scenes.scene(SIZE, heads) for heads in [large] * 3 + [[]] * 3 + [small] * 6]
    assert ids(follow(landmarker.tracker(), frames))[-1] == [1]


def test_an_id_lasts_over_a_busy_background(landmarker):
    board = np.kron(np.indices((6, 11)).sum(0) % 2 * 255, np.ones((60, 60)))[:, :640, None]
    frames = [scenes.scene(SIZE, [(1, 100 + 25 * i, 180, 70)]) for i in range(16)]
    empty = scenes.scene(SIZE, [])
    frames = [np.where((f == empty).all(2, keepdims=True), board, f).astype("B") for f in frames]
    assert ids(follow(landmarker.tracker(), frames)) == [[0]] * 16


def test_ids_last_through_a_crossing(landmarker):
    paths = [((0, 170 + 6 * i, 170, 90), (1, 470 - 6 * i, 185, 90)) for i in range(50)]
    results = follow(landmarker.tracker(), [scenes.scene(SIZE, heads) for heads in paths])
    owner = dict(zip(results[0].ids, np.argsort(np.argsort(centre(results[0])[:, 0])), strict=True))
    for faces, heads in zip(results, paths, strict=True):
        for identity, (x, _) in zip(faces.ids, centre(faces), strict=True):
            assert abs(x - heads[owner[identity]][1]) < 25
    assert len(results[25]) == 1 and len(results[-1]) == 2


@pytest.mark.parametrize("backdrop", ["coffee", "rocket"])
def test_an_id_does_not_pass_to_another_person_at_a_cut(landmarker, backdrop):
    before = scenes.scene(SIZE, [(0, 300, 180, 100)])
    after = scenes.scene(SIZE, [(1, 300, 180, 100)], backdrop)
    assert ids(follow(landmarker.tracker(), [before] * 3 + [after] * 3)) == [[0]] * 3 + [[1]] * 3


@pytest.mark.parametrize("name", ["coffee", "rocket"])
def test_nothing_is_reported_without_faces(landmarker, name):
    assert not any(ids(follow(landmarker.tracker(), scenes.panning(scenes.photo(name), 70, 9))))


def test_boxes_seed_the_first_frame_and_reset_forgets():
    image = scenes.scene(SIZE, [(1, 150, 180, 130), (0, 450, 180, 80)])
    tracker = Landmarker(max_faces=1).tracker(boxes=[(410, 140, 490, 220)])
    first = follow(tracker, [image] * 3)
    assert centre(first[-1])[0] == pytest.approx((450, 180), abs=12)
    tracker.reset()
    assert np.array_equal(tracker.update(image, time=0).points, first[0].points)


def test_a_reused_capture_buffer_changes_nothing(landmarker):
    frames = [scenes.scene(SIZE, [(1, x, 180, 90)]) for x in (200, 200, 275, 200)]
    buffer, tracker = np.empty_like(frames[0]), landmarker.tracker()
    for frame, expected in zip(frames, follow(landmarker.tracker(), frames), strict=True):
        buffer[:] = frame
        faces = tracker.update(buffer, time=tracker.time + 1 / 30 if tracker.shape else 0)
        assert faces.points == pytest.approx(expected.points, abs=1e-3)
    # Median flow alone must carry the face, though the frame before has been overwritten.
    buffer[:] = frames[2]
    assert tracker.tracks[0].flowed_roi(buffer).x == pytest.approx(275, abs=10)


def test_the_caller_may_change_the_results(landmarker):
    frame = scenes.scene(SIZE, [(1, 300, 180, 90)])
    for kind in "flow", "dtd":
        tracker = landmarker.tracker(kind)
        tracker.update(frame).points[:] += 3
        expected = follow(landmarker.tracker(kind), [frame] * 2)[1]
        assert np.array_equal(tracker.update(frame).points, expected.points)


@pytest.mark.parametrize(
    "interrupt",
    [
        np.zeros_like,
        lambda frame: np.full_like(frame, 255),
        lambda frame: cv2.convertScaleAbs(frame, alpha=3, beta=60),
        lambda frame: frame // 30,
    ],
    ids=["black", "white", "flash", "unlit"],
)
@pytest.mark.parametrize("pattern", ["...x...", "..xxx..", ".x.x.x."])
def test_ids_last_through_flashes_and_dark_frames(landmarker, interrupt, pattern):
    lit = scenes.scene((400, 200), [(0, 100, 100, 80), (1, 300, 100, 70)])
    results = ids(
        follow(landmarker.tracker(), [interrupt(lit) if c == "x" else lit for c in pattern])
    )
    for found, frame in zip(results, pattern, strict=True):
        assert found == [0, 1] if frame == "." else set(found) <= {0, 1}


def test_an_id_does_not_pass_to_another_person_over_a_black_frame(landmarker):
    first, second = (scenes.scene(SIZE, [(who, 300, 180, 100)]) for who in (0, 1))
    results = follow(landmarker.tracker(), [first] * 2 + [0 * first] + [second] * 2)
    assert ids(results) == [[0], [0], [], [1], [1]]


def test_a_long_blackout_ends_the_ids(landmarker):
    lit = scenes.scene((200, 200), [(1, 100, 100, 80)])
    assert ids(follow(landmarker.tracker(), [lit] + [0 * lit] * 20 + [lit]))[-1] == [1]


def test_median_flow_finds_shift_and_scale_despite_a_covered_part():
    before = cv2.cvtColor(scenes.photo("astronaut")[:256, 96:352], cv2.COLOR_RGB2GRAY)
    landmarks = np.array([(107, 101), (151, 104), (128, 127), (106, 141), (149, 143)])
    matrix = cv2.getRotationMatrix2D((128, 123), 0, 1.05) + [[0, 0, 7], [0, 0, -4]]
    after = cv2.warpAffine(before, matrix, (256, 256))
    after[85:105, 100:125] = 0
    points = grid_points(landmarks, 15)
    shift, scale = median_flow(before, after, points)
    assert points.shape == (80, 2)
    assert shift == pytest.approx((7, -4), abs=1.2) and scale == pytest.approx(1.05, abs=0.02)
    assert median_flow(np.zeros_like(before), after, points) is None
