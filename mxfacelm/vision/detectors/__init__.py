"""Face detectors, one file for each kind. To add a kind, write its class and list it in `KINDS`."""

from collections.abc import Callable

from mxfacelm.errors import Error
from mxfacelm.runtime.model import Model
from mxfacelm.vision.detectors.base import Detections, Detector, PyramidLevel
from mxfacelm.vision.detectors.faster_rcnn import FasterRcnnDetector
from mxfacelm.vision.detectors.lite import LiteDetector
from mxfacelm.vision.detectors.viola_jones import ViolaJones

__all__ = ["KINDS", "Detections", "Detector", "PyramidLevel", "ViolaJones", "make_detector"]

KINDS: dict[str, Callable[[Model], Detector]] = {
    "detector": LiteDetector,
    "faster-rcnn": FasterRcnnDetector,
}
"""The detector for each `Model.kind`."""


def make_detector(model: Model) -> Detector:
    """Return the detector that reads this kind of model."""
    if model.kind not in KINDS:
        raise Error("this model gives landmarks, and is no face detector")
    return KINDS[model.kind](model)
