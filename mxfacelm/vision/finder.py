"""From a picture to its faces: a detector proposes ROIs, and a locator places the points."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mxfacelm.common.limits import MAX_FACES
from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import box_areas, intersections
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.vision.detectors import Detections, Detector
from mxfacelm.vision.locators import Locator
from mxfacelm.vision.locators.base import LOCATED
from mxfacelm.vision.odds import log_odds
from mxfacelm.vision.verifiers import DetectorVerifier, FaceScoreVerifier, Verifier


@dataclass(frozen=True)
class Thresholds:
    """The numbers by which the finder searches for faces and accepts them."""

    min_face: float = 20
    """The default for the smallest face, in pixels. Smaller ones have no usable landmarks."""
    min_face_share: float = 0.01
    """The same as a share of the picture's side, if that is more. It bounds the search's cost."""
    max_aspect: float = 2.0
    """That side is the longer one, but at most this many times the shorter. A panorama's faces
    are no larger for its being wide."""
    min_extent: float = 0.75
    """The share of the smallest face under which a located face is dropped. It is well under 1
    because the detector's sizes are those of ROIs."""
    max_search: float = 64e6 / 12**2
    """The largest picture that is searched, in areas of the smallest face. The detector then
    reads 64 megapixels."""
    min_score: float = 0.5
    """The default for the face score from which a crop holds a face."""
    hopeless_score: float = 0.03
    """The face score under which a better crop would not help, so none is tried."""
    retry_score: float = 0.6
    """The detector's score from which a rejected face is tried at other rolls."""
    detector_weight: float = 1.5
    """The weight of the detector's log odds beside the face score's, since they spread less."""
    evidence: float = 1.0
    """What those log odds must add up to, for a face in a photo."""
    strong_evidence: float = 3.5
    """The same in video, which gives many more chances to be wrong."""
    sure: float = 5.0
    """The face score's log odds from which a face shows which way up its picture is."""
    clear: float = 0.7
    """The `Locator.clarity` under which a face is too covered or blurred to judge by."""
    clear_size: float = 64
    """The size in pixels from which a face is expected to be that clear. If it is not, that counts
    against it, since the face score takes many a blurred shape for a distant face. A face that
    spans half the picture is exempt."""
    clarity_weight: float = 2.0
    """The weight of the log odds by which its clarity falls short."""
    upright: float = 1.0
    """The largest roll of a face that counts as upright, in radians."""
    close_up_side: float = 0.9
    """The side of the ROI of a face that fills the picture, over √(width · height)."""
    close_up_height: float = 0.55
    """How far down the picture that ROI's centre lies. The forehead takes up the top."""
    close_up_evidence: float = 3.0
    """The log odds that the face score must reach there. About 1 in 1,000 crops of held-out
    background does."""
    duplicate: float = 0.6
    """The share of the smaller box that lies in the other, above which two boxes are one face."""
    opposed: float = 2.0
    """The difference in roll, in radians, above which two faces point opposite ways."""
    opposed_duplicate: float = 0.1
    """The overlap, measured as `duplicate` is, above which two such faces are one. Turned over, a
    face's eyes and forehead can pass for another face, most of all above a mask."""
    upright_odds: float = 3.0
    """The log odds by which an upright face is likelier than a rolled one. A rolled one needs that
    much more evidence, and loses to an upright one in the same place."""
    shift: float = 0.06
    """How far an ROI's centre may be off without harm to the points, in its sides."""
    scale: float = 0.1
    """How far its side may be off, as a share."""
    turn: float = 0.35
    """How far its angle may be off, in radians."""
    small_side: float = 48
    """The side in pixels under which a face is not averaged with its mirror image, which would
    move its points by only a small fraction of a pixel."""
    min_side: float = 2
    """The side in pixels under which an ROI is not worth another pass."""


THRESHOLDS = Thresholds()


def misfit(used: Roi, wanted: Roi) -> float:
    """Return how far one ROI is from another. Up to 1, the locator is at its best in either."""
    return max(
        math.hypot(used.x - wanted.x, used.y - wanted.y) / (THRESHOLDS.shift * wanted.side + 1e-6),
        abs(used.side - wanted.side) / (THRESHOLDS.scale * wanted.side + 1e-6),
        abs(math.remainder(used.angle - wanted.angle, math.tau)) / THRESHOLDS.turn,
    )


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the share (N, M) of the smaller box that boxes (N, 4) and (M, 4) have in common."""
    return intersections(a, b) / (np.minimum(box_areas(a)[:, None], box_areas(b)) + 1e-6)


def roll_prior(angles: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return the log odds (N,) of a face at each angle in radians, against an upright one."""
    return -THRESHOLDS.upright_odds * (np.cos(angles) < math.cos(THRESHOLDS.upright))


def _put(faces: Faces, places: Iterable[int], new: Faces) -> None:
    """Overwrite the faces at these indices with new ones."""
    for name in LOCATED:
        getattr(faces, name)[list(places)] = getattr(new, name)


class Finder:
    """A detector and a locator at work together. It keeps no state between calls."""

    def __init__(
        self,
        detector: Detector,
        locator: Locator,
        min_face: float | None = None,
        max_faces: int | None = None,
        min_score: float | None = None,
    ) -> None:
        self.detector, self.locator, self.layout = detector, locator, locator.layout
        self.min_face, self.max_faces = min_face, max_faces
        self.min_score = THRESHOLDS.min_score if min_score is None else min_score
        self.verifier: Verifier = (
            FaceScoreVerifier() if locator.has_face_score else DetectorVerifier(detector, min_score)
        )

    def find(self, picture: Picture, evidence: float = THRESHOLDS.evidence) -> Faces:
        """Return every face in the picture, or the `max_faces` largest."""
        return self.locator.finish(picture, self.search(picture, evidence)).numbered()

    def in_boxes(self, picture: Picture, boxes: np.ndarray) -> Faces:
        """Return one face for each of the user's boxes (N, 4), in their order."""
        return self.locator.finish(picture, self.search_boxes(picture, boxes))

    def search_boxes(self, picture: Picture, boxes: np.ndarray) -> Faces:
        """Return what `in_boxes` does, before `Locator.finish`. A box says nothing of the roll."""
        rois = list(map(Roi.of_box, boxes))
        faces = self.refine(picture, rois)
        doubts = np.flatnonzero(self.verifier.crop_scores(faces) < self.min_score).tolist()
        if turned := self._other_rolls(picture, {i: rois[i] for i in doubts}):
            again = self.refine(picture, list(turned.values()))
            sure = log_odds(again.scores) >= THRESHOLDS.upright_odds
            _put(faces, np.array(list(turned))[sure], again[sure])
        return faces

    def no_faces(self) -> Faces:
        """Return an empty result in the locator's layout."""
        return Faces.empty(self.layout)

    def smallest_face(self, shape: tuple[int, ...]) -> float:
        """Return the size in pixels of the smallest face to seek in a picture of this shape."""
        shorter, longer = sorted(shape[:2])
        share = THRESHOLDS.min_face_share * min(longer, THRESHOLDS.max_aspect * shorter)
        default = max(min(THRESHOLDS.min_face, longer / 2), share)
        size = self.min_face or default
        if shape[0] * shape[1] / size**2 > THRESHOLDS.max_search:
            raise Error(
                f"too large to search for faces of {size:g} px: raise the smallest face's size"
            )
        return size

    def has_enough(self, count: int) -> bool:
        """Return whether this many faces are all that the user wants."""
        return self.max_faces is not None and count >= self.max_faces

    def search(self, picture: Picture, evidence: float) -> Faces:
        """Return the picture's faces, before `Locator.finish`.

        If the detector gives no face, the whole picture is tried as one.
        """
        faces = self.no_faces()
        for level in self.detector.pyramid(picture.shape, self.smallest_face(picture.shape)):
            if not self.has_enough(len(faces)):
                faces = self.confirm(picture, level.run(picture), faces, evidence)
        if not self.verifier.judges_crops:
            return faces
        return self._without_strays(faces) if faces else self._close_up(picture)

    def confirm(self, picture: Picture, found: Detections, known: Faces, evidence: float) -> Faces:
        """Return `known`, followed by the detections that prove to be further faces.

        The largest are tried first, and only until there are `max_faces`.
        """
        if not found:
            return known
        wanted = overlaps(found.boxes(), known.boxes).max(1, initial=0) <= THRESHOLDS.duplicate
        queue = sorted(np.flatnonzero(wanted).tolist(), key=lambda i: -found.rois[i].side)
        while queue and not self.has_enough(len(known)):
            room = (self.max_faces or MAX_FACES + 1) - len(known)
            batch, queue = found.take(queue[:room]), queue[room:]
            faces, keep = self._checked(picture, batch, evidence)
            known = self.joined(known, faces[keep])
            doubts = ~keep & (batch.scores >= THRESHOLDS.retry_score) & self.verifier.judges_crops
            rejected = {i: roi for i, roi in enumerate(batch.rois) if doubts[i]}
            if turned := self._other_rolls(picture, rejected):
                batch = Detections(list(turned.values()), batch.scores[list(turned)])
                faces, keep = self._checked(picture, batch, evidence + THRESHOLDS.upright_odds)
                known = self.joined(known, faces[keep])
        return known

    def _checked(
        self, picture: Picture, found: Detections, evidence: float
    ) -> tuple[Faces, np.ndarray]:
        """Return a face for each detection, and whether it is accepted."""
        rois = found.rois
        if not self.verifier.judges_crops:
            # The detector's roll is rough, and such a locator can't tell when it is wrong.
            rois = [roi if roll_prior([roi.angle]) else roi._replace(angle=0.0) for roi in rois]
        faces = self.refine(picture, rois)
        scores = self.verifier.crop_scores(faces)
        odds = log_odds(scores) + THRESHOLDS.detector_weight * log_odds(found.scores)
        odds += roll_prior([self.layout.roll(points) for points in faces.points])
        sizes = (faces.boxes[:, 2:] - faces.boxes[:, :2]).max(1) / self.layout.extent
        if self.verifier.judges_crops:
            lack = (log_odds(THRESHOLDS.clear) - log_odds(self.locator.clarity(faces))).clip(0)
            lack *= (sizes >= THRESHOLDS.clear_size) & (sizes < min(picture.shape[:2]) / 2)
            odds -= THRESHOLDS.clarity_weight * lack
        keep = (scores >= self.min_score) & (odds >= evidence + log_odds(self.min_score))
        keep &= sizes >= self.smallest_face(picture.shape) * THRESHOLDS.min_extent
        confirmed = self.locator.confirmed(faces, found.scores)
        keep &= confirmed >= self.verifier.min_detector_score
        return self.verifier.scored(faces, confirmed), keep

    def _other_rolls(self, picture: Picture, rois: dict[int, Roi]) -> dict[int, Roi]:
        """Return those ROIs that show a face when turned by a third of a circle, so turned.

        The locator takes a face up to 80° off, so one turn each way covers any error in the roll.
        """
        if not rois:
            return {}
        turned = [roi.turned(way * math.tau / 3) for roi in rois.values() for way in (1, -1)]
        scores = self.locator.locate(picture, turned).scores
        better = 2 * np.arange(len(rois)) + scores.reshape(-1, 2).argmax(1)
        pairs = zip(rois, better, strict=True)
        return {i: turned[best] for i, best in pairs if scores[best] >= self.min_score}

    def refine(self, picture: Picture, rois: Sequence[Roi], mirror: bool = True) -> Faces:
        """Locate a face in each ROI, and again from its own points while its ROI fits them badly.

        With `mirror`, each face that is large enough is then averaged with its mirror image.
        """
        if not rois:
            return self.no_faces()
        faces = self.locator.locate(picture, rois)
        used = dict(enumerate(rois))  # where the latest pass looked, by the face's index
        wanted = self._wanted_rois(faces, used)
        for limit in self.locator.misfits:
            again = [i for i in used if i in wanted and misfit(used[i], wanted[i]) > limit]
            if not again:
                break
            used = {i: wanted.pop(i) for i in again}
            _put(faces, used, self.locator.locate(picture, list(used.values())))
            wanted |= self._wanted_rois(faces, used)
        large = {i: roi for i, roi in wanted.items() if roi.side >= THRESHOLDS.small_side}
        if large and mirror:
            _put(faces, large, self.locator.averaged(picture, [*large.values()], faces[[*large]]))
        return faces

    def _wanted_rois(self, faces: Faces, which: Iterable[int]) -> dict[int, Roi]:
        """Return, by index, the ROIs that these faces' points imply, for those worth a pass."""
        scores = self.verifier.crop_scores(faces).tolist()
        least = min(THRESHOLDS.hopeless_score, self.min_score)
        rois = {i: self.layout.upright_roi(faces.points[i]) for i in which if scores[i] >= least}
        return {i: roi for i, roi in rois.items() if roi.side > THRESHOLDS.min_side}

    def follow(self, picture: Picture, expected: Sequence[Roi]) -> Faces:
        """Return what is in each ROI where a tracker expects a face, with a score to judge by."""
        found = self.verifier.propose(picture, expected)
        return self.verifier.scored(self.refine(picture, found.rois, mirror=False), found.scores)

    def joined(self, known: Faces, new: Faces) -> Faces:
        """Return both, without those of `new` that repeat a known face or a better new one."""
        if not new:
            return known
        if not known and len(new) == 1:
            return new
        both = known + new
        rolls = np.array([self.layout.roll(points) for points in both.points])
        opposed = np.cos(rolls[:, None] - rolls) < math.cos(THRESHOLDS.opposed)
        limits = np.where(opposed, THRESHOLDS.opposed_duplicate, THRESHOLDS.duplicate)
        repeats = overlaps(both.boxes, both.boxes) > limits
        kept = list(range(len(known)))
        merit = log_odds(new.scores) + log_odds(self.locator.clarity(new))
        merit += roll_prior(rolls[len(known) :])
        for i in len(known) + np.argsort(-merit, stable=True):
            if not repeats[i, kept].any():
                kept.append(i)
        if len(kept) > MAX_FACES and self.max_faces is None:
            raise Error(
                f"more than {MAX_FACES} faces: limit their number, or seek only larger ones"
            )
        return both[sorted(kept)]

    def _without_strays(self, faces: Faces) -> Faces:
        """Drop the doubtful upright faces of a picture that is turned, as its sure faces show."""
        odds = log_odds(faces.scores)
        upright = roll_prior([self.layout.roll(points) for points in faces.points]) == 0
        sure = odds >= THRESHOLDS.sure
        if sure.any() and not (sure & upright).any():
            return faces[~upright | (odds >= THRESHOLDS.upright_odds)]
        return faces

    def _close_up(self, picture: Picture) -> Faces:
        """Return the face that fills the picture, if there is one.

        Such crops are common in data sets, and the detector misses many of the masked ones.
        """
        height, width = picture.shape[:2]
        side = THRESHOLDS.close_up_side * math.sqrt(width * height)
        roi = Roi(width / 2, THRESHOLDS.close_up_height * height, side)
        guess = Detections([roi], np.array([0.5]))  # even odds, so the face score alone decides
        return self.confirm(picture, guess, self.no_faces(), THRESHOLDS.close_up_evidence)
