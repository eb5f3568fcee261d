"""Detection-tracking-detection: Cai et al., section 2 and Fig. 1."""

from dataclasses import dataclass, replace

import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.geometry import Picture, iou
from mxfacelm.tracking.median_flow import flowed, surroundings
from mxfacelm.tracking.tracker import Tracker
from mxfacelm.vision.finder import IS_FACE, upright_square

MAX_FAILED_VALIDATIONS = 30
"""After this many in a row, the face is given up and global detection runs again."""


@dataclass(frozen=True)
class Followed:
    face: Faces
    square: np.ndarray
    surroundings: np.ndarray
    failed_validations: int = 0


class DTD(Tracker):
    """The paper's framework, with any detector and locator. It does not smooth.

    Global detection runs on the first frame, and after that only when a face has been lost.
    """

    def reset(self) -> None:
        super().reset()
        self.followed: list[Followed] = []

    def follow(self, picture: Picture, last: Followed) -> Followed | None:
        """One face's tracking (2.2), local detection (2.3) and landmark detection (2.1)."""
        estimated = flowed(last.surroundings, picture, last.square, last.face.points[0])
        if estimated is None:
            return None
        validated = self.finder.near(picture, estimated)
        if len(validated.scores):
            square, scores, failed = validated.squares[0], validated.scores, 0
        else:  # the estimate stands: this is how DTD keeps faces that the detector misses
            square, scores, failed = estimated, last.face.scores, last.failed_validations + 1
        face = replace(self.finder.settle(picture, square[None], quick=True), ids=last.face.ids)
        if not self.finder.locator.robust:
            face = replace(face, scores=scores)
        elif face.scores[0] < IS_FACE:
            return None
        if failed > MAX_FAILED_VALIDATIONS:
            return None
        return Followed(face, square, surroundings(picture, square), failed)

    def begin(self, picture: Picture, face: Faces, lost: list[Followed]) -> Followed:
        """Follow a detected face, under the id of one that was just lost there, or a new one."""
        there = [each for each in lost if iou(face.boxes, each.face.boxes)[0, 0] > 0.5]
        if there:
            lost[:] = [each for each in lost if each is not there[0]]
            face = replace(face, ids=there[0].face.ids)
        else:
            face = face.numbered(self.next_id)
            self.next_id += 1
        square = upright_square(face.points[0]) * (1, 1, 1, 0)
        return Followed(face, square, surroundings(picture, square))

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
                if self.is_new(face) and not self.finder.full(len(self.followed)):
                    self.followed.append(self.begin(picture, face, lost))
        return sum((each.face for each in self.followed), self.finder.nobody())

    def is_new(self, face: Faces) -> bool:
        return all(iou(face.boxes, each.face.boxes)[0, 0] < 0.3 for each in self.followed)
