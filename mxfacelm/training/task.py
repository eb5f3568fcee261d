"""What a task is given, and what it gives to the training loop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.evaluation import protocols
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.layouts import IBUG_68, Layout
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import Block
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import live_model
from mxfacelm.training.data import Sampler, Samples
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import make_locator


@dataclass(frozen=True)
class Data:
    """A run's samples."""

    training: Samples
    held_out: Samples
    layout: Layout = IBUG_68
    """The layout of the faces' points."""
    nearest: list[int] | None = None
    """If the model to start from has other points, its nearest point to each of the faces'."""
    stand_ins: Sequence[Sample] = ()
    """Pictures with a box on each face, for a run whose record sets hold no scenes."""


@dataclass(frozen=True)
class Task:
    """Everything that the loop needs to train one network."""

    net: Network
    objective: Block
    """It takes a batch of the sampler's arrays, and returns each example's loss."""
    sampler: Sampler
    validate: Callable[[], float]
    """It returns the error on the held-out samples. Lower is better."""


def load_teacher(name: str) -> Finder:
    """Return a finder around the named landmark model, with which to label faces."""
    model = store.load(name)
    if model.kind != "points":
        raise Error(f"{name}: this is not a model of the kind of `lite` or `accurate`")
    return Finder(make_detector(store.load("detector")), make_locator(model))


def landmark_error(net: Network, data: Data, layout: Layout) -> Callable[[], float]:
    """Return a validation that gives the mean of `protocols.crop_errors`, in percent."""
    faces = data.held_out.with_points(len(layout))

    def validate() -> float:
        locator = make_locator(live_model(net, layout))
        return float(np.nanmean(protocols.crop_errors(locator, faces))) if faces else math.nan

    return validate


def detection_error(net: Network, data: Data) -> Callable[[], float]:
    """Return a validation that gives the percentage of faces that the detector misses."""
    scenes = data.held_out.with_points(0)
    return lambda: 100 - protocols.detector_score(make_detector(live_model(net)), scenes).recall
