"""Detection-tracking-detection: Cai et al., section 2 and Fig. 1."""

from dataclasses import dataclass, replace

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry.boxes import iou
from mxfacelm.geometry.pictures import Picture
from mxfacelm.geometry.roi import Roi
from mxfacelm.tracking.median_flow import flow_window, flowed
from mxfacelm.tracking.tracker import Tracker


@dataclass(frozen=True)
class Thresholds:
    """The choices that the paper leaves open."""

    max_failed_validations: int = 30
    """After this many in a row, about a second's worth, the face is given up."""
    same_id: float = 0.5
    """The IoU above which a detected face takes the id of one that was just lost."""
    duplicate: float = 0.3
    """The IoU from which a face repeats one that is already followed."""


THRESHOLDS = Thresholds()


@dataclass(frozen=True)
class Followed:
    """One face in the latest frame, with what median flow needs to find it in the next."""

    face: Faces
    roi: Roi
    window: np.ndarray
    failed_validations: int = 0


class DTD(Tracker):
    """The paper's framework, with any detector and locator. It does not smooth.

    Global detection runs on the first frame, and after that only when a face has been lost.
    """

    def reset(self) -> None:
        super().reset()
        self.followed: list[Followed] = []

    def step(self, picture: Picture, elapsed: float, boxes: np.ndarray | None) -> Faces:
        before = self.followed if picture.shape == self.shape else []
        self.followed, lost = [], []
        for last in before:
            now = self.follow(picture, last)
            if now and self.is_new(now.face):
                self.followed.append(now)
            else:
                lost.append(last)
        if lost or not self.followed:
            for face in self.detect(picture, boxes):
                if self.is_new(face) and not self.finder.has_enough(len(self.followed)):
                    self.followed.append(self.begin(picture, face, lost))
        return sum((each.face for each in self.followed), self.finder.no_faces())

    def follow(self, picture: Picture, last: Followed) -> Followed | None:
        """Run tracking (2.2), local detection (2.3) and landmark detection (2.1) on one face.

        The result is None if the face is lost.
        """
        finder = self.finder
        five_points = finder.layout.five_points(last.face.points[0])
        estimated = flowed(last.window, picture, last.roi, five_points)
        if estimated is None:
            return None
        if validated := finder.detector.near(picture, estimated):
            roi, scores, failed = validated.rois[0], validated.scores, 0
        else:  # the estimate stands: this is how DTD keeps faces that the detector misses
            roi, scores, failed = estimated, last.face.scores, last.failed_validations + 1
        if failed > THRESHOLDS.max_failed_validations:
            return None
        face = finder.refine(picture, [roi], mirror=False)
        if finder.verifier.crop_scores(face)[0] < finder.min_score:
            return None
        face = finder.locator.finish(picture, finder.verifier.scored(face, scores))
        return Followed(replace(face, ids=last.face.ids), roi, flow_window(picture, roi), failed)

    def begin(self, picture: Picture, face: Faces, lost: list[Followed]) -> Followed:
        """Start to follow a detected face, under the id of one just lost there, or a new one."""
        there = [e for e in lost if iou(face.boxes, e.face.boxes)[0, 0] > THRESHOLDS.same_id]
        if there:
            lost[:] = [each for each in lost if each is not there[0]]
        face = replace(face, ids=there[0].face.ids) if there else face.numbered(self.new_id())
        roi = self.finder.layout.upright_roi(face.points[0])._replace(angle=0.0)
        return Followed(face, roi, flow_window(picture, roi))

    def is_new(self, face: Faces) -> bool:
        """Return whether the face is none of those followed in this frame."""
        overlaps = (iou(face.boxes, each.face.boxes)[0, 0] for each in self.followed)
        return all(overlap < THRESHOLDS.duplicate for overlap in overlaps)
