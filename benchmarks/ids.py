"""Scores the tracker's ids with motmetrics, on seeded clips in which they are hard to keep.

Made-up clips move the validation faces of a record set about, so their truth is known. Real clips
have no labels: they are disturbed, and compared with the ids that they get undisturbed.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks import scenes
from mxfacelm import Faces, Landmarker
from mxfacelm.geometry.pictures import crop, resized
from mxfacelm.geometry.roi import Roi
from mxfacelm.inputs.video import Video

FPS = 30
"""The frame rate of the made-up clips."""
HEAD_SIDE = 1.25
"""The side of a stored head, in sides of its face's ROI. Most records hold about that much."""
NEAR = 0.35
"""The distance up to which a reported face is a true one, in sides of the true one's ROI."""
CLIP_FRAMES = 900
"""The most frames of a real clip that are used."""


@dataclass(frozen=True)
class Shot:
    """One frame, with the truth about it."""

    image: np.ndarray
    time: float
    people: dict[int, Roi]
    """Where each person's face is."""
    optional: frozenset[int] = frozenset()
    """The people who are too covered or too dark for a miss to count."""


type Clip = Iterable[Shot]


def validation_heads(records: Path) -> list[np.ndarray]:
    """Return a picture of one head from each group that training holds out."""
    from mxfacelm.training.data import Samples, split
    from mxfacelm.training.recipe import Recipe
    from mxfacelm.training.records import Records

    faces = split(Samples(Records(records)), Recipe.validation)[1].whole_faces(68)
    return [
        crop(face.decode(), Roi.of_points(face.xy).scaled(HEAD_SIDE), 128, cv2.BORDER_REPLICATE)
        for face in {face.group or face.name: face for face in faces}.values()
    ]


def drawn(head: np.ndarray, roi: Roi, size: tuple[int, int]) -> np.ndarray:
    """Return a picture of `size` (width, height) that has the head's face in the ROI."""
    middle, scale = (len(head) - 1) / 2, roi.side * HEAD_SIDE / len(head)
    matrix = cv2.getRotationMatrix2D((middle, middle), -math.degrees(roi.angle), scale)
    matrix[:, 2] += np.subtract(roi[:2], middle)
    return cv2.warpAffine(head, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def with_noise(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Return the picture as uint8, under a sensor's noise."""
    return (image + rng.integers(-3, 4, image.shape, np.int16)).clip(0, 255).astype(np.uint8)


def video_call(heads: Sequence[np.ndarray], rng: Generator, pause: int = 0) -> Iterator[Shot]:
    """Yield four tiles, each of which in turn shows another person in the very same place.

    The tile is grey for `pause` frames in between.
    """
    cast, side = rng.choice(len(heads), (4, 2), replace=False).tolist(), 128
    for frame in range(10 + pause):
        image, people = np.full((2 * side, 2 * side, 3), 40, np.uint8), {}
        for tile, pair in enumerate(cast):
            since = frame - 2 * (tile + 1)
            if not 0 <= since < pause:
                person, left, top = pair[since >= 0], tile % 2 * side, tile // 2 * side
                roi = Roi(side / 2 + 2 * math.sin(frame / 3 + tile), side / 2, 0.7 * side)
                image[top : top + side, left : left + side] = drawn(heads[person], roi, (side,) * 2)
                people[person] = roi.moved(left, top)
        yield Shot(with_noise(image, rng), frame / FPS, people)


def crowd(
    heads: Sequence[np.ndarray], rng: Generator, count: int, frames: int, fps: float = FPS
) -> Iterator[Shot]:
    """Yield heads that wander about, at about their own size a second, and cover one another."""
    size = round(150 * math.sqrt(count)), round(100 * math.sqrt(count))
    cast, sides = rng.choice(len(heads), count, replace=False), np.sort(rng.uniform(44, 60, count))
    phases, rates = rng.uniform(0, math.tau, (count, 3)), rng.uniform(0.2, 0.6, (count, 3))
    oval = np.zeros((128, 128), np.uint8)
    cv2.ellipse(oval, ((64, 64), (104, 126), 0), (255,), -1)
    for frame in range(frames):
        image, people = scenes.scene(size, []), {}
        waves = np.sin(phases + rates * (1, 1, 4) * frame / fps).tolist()
        for person, side, (u, v, lean) in zip(cast.tolist(), sides.tolist(), waves, strict=True):
            x, y = (whole / 2 + w * (whole / 2 - 40) for whole, w in zip(size, (u, v), strict=True))
            people[person] = roi = Roi(x, y, side, 0.2 * lean)
            cv2.copyTo(drawn(heads[person], roi, size), drawn(oval, roi, size) // 128, image)
        rois = list(people.values())
        covered = frozenset(
            person
            for i, person in enumerate(people)
            if any(rois[i].distance(nearer) < 0.9 for nearer in rois[i + 1 :])
        )
        yield Shot(with_noise(image, rng), frame / fps, people, covered)


def with_blanks(clip: Clip, rng: Generator) -> Iterator[Shot]:
    """Make about one frame in ten white or black."""
    for shot in clip:
        if rng.random() < 0.1:
            shot = Shot(np.full_like(shot.image, rng.choice([0, 255])), shot.time, {})
        yield shot


def in_infrared(clip: Clip, rng: Generator) -> Iterator[Shot]:
    """Make the frames grey, and leave every other one with only a dim light from one side."""
    left, right = rng.uniform(0.02, 0.5) * rng.permutation([1, 0.2])
    ambient = np.geomspace(left, right, 2, dtype="f")
    for frame, shot in enumerate(clip):
        grey = cv2.cvtColor(shot.image, cv2.COLOR_RGB2GRAY)
        if frame % 2:
            grey = with_noise(grey * cv2.resize(ambient[None], grey.shape[::-1]), rng)
            shot = replace(shot, optional=frozenset(shot.people))
        yield replace(shot, image=cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def places(faces: Faces) -> dict[int, Roi]:
    """Return the ROI of each id's face."""
    return dict(zip(faces.ids.tolist(), map(Roi.of_points, faces.points), strict=True))


def undisturbed(path: Path, landmarker: Landmarker) -> list[Shot]:
    """Return a real clip at no more than 960 px, with the tracker's own ids as its truth."""
    tracker, shots = landmarker.tracker(), []
    with Video(path) as video:
        for frame in islice(video, CLIP_FRAMES):
            image = resized(frame.picture, min(1, 960 / max(frame.picture.shape)))
            shots.append(Shot(image, frame.time, places(tracker.update(image, frame.time))))
    return shots


def once_a_second(shots: Sequence[Shot]) -> list[Clip]:
    """Return up to five clips, each of which takes one frame of every second."""
    step = max(round((len(shots) - 1) / (shots[-1].time - shots[0].time or 1)), 1)
    return [shots[first::step] for first in range(0, step, math.ceil(step / 5))]


def scores(clips: Iterable[Clip], landmarker: Landmarker) -> dict[str, str]:
    """Return the table's cells for these clips, each of which gets a tracker of its own."""
    import motmetrics

    tallies = []
    for clip in clips:
        tracker, counts = landmarker.tracker(), motmetrics.MOTAccumulator(auto_id=True)
        for shot in clip:
            found = places(tracker.update(shot.image, shot.time))
            gaps = {
                person: [d if (d := roi.distance(f)) < NEAR else np.nan for f in found.values()]
                for person, roi in shot.people.items()
            }
            shown = [p for p in gaps if p not in shot.optional or np.isfinite(gaps[p]).any()]
            counts.update(shown, list(found), [gaps[person] for person in shown])
        tallies.append(counts)
    names = ["idf1", "num_switches", "num_transfer", "num_unique_objects"]
    table = motmetrics.metrics.create().compute_many(tallies, metrics=names, generate_overall=True)
    idf1, switches, transfers, people = table.loc["OVERALL", names]
    return {
        "People": f"{people:.0f}",
        "IDF1": f"{100 * idf1:.1f}",
        "Id switches": f"{switches:.0f}",
        "Ids passed on": f"{transfers:.0f}",
    }


def made_up(heads: Sequence[np.ndarray]) -> Iterator[tuple[str, Iterable[Clip]]]:
    """Yield each made-up scenario's title and clips."""
    few = partial(crowd, heads, count=3, frames=20)
    makers: dict[str, tuple[int, Callable[[Generator], Clip]]] = {
        "White and black frames": (30, lambda rng: with_blanks(few(rng), rng)),
        "Infrared, every other frame lit": (30, lambda rng: in_infrared(few(rng), rng)),
        "Tiles change person": (125, partial(video_call, heads)),
        "Tiles change after 0.2 s of grey": (50, partial(video_call, heads, pause=6)),
        "Crowd of ten": (8, partial(crowd, heads, count=10, frames=90)),
        "Crowd of six, one frame a second": (20, partial(crowd, heads, count=6, frames=10, fps=1)),
    }
    for title, (count, make) in makers.items():
        yield title, [make(np.random.default_rng([0, i])) for i in range(count)]


def id_rows(records: Path | None, clips: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield the scores of each scenario. A clip is a path, and any `:LIMIT` on it is ignored."""
    landmarker = Landmarker()
    for title, made in made_up(validation_heads(records)) if records else ():
        yield {"Clips": title, **scores(made, landmarker)}
    for path in (Path(clip.partition(":")[0]) for clip in clips):
        shots, rng = undisturbed(path, landmarker), np.random.default_rng(0)
        disturbed: dict[str, list[Clip]] = {
            "white and black frames": [with_blanks(shots, rng)],
            "infrared": [in_infrared(shots, rng)],
            "one frame a second": once_a_second(shots),
        }
        for title, versions in disturbed.items():
            yield {"Clips": f"{path.name}, {title}", **scores(versions, landmarker)}
