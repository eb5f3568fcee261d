"""For each kind of network: its sampler, its loss, and its error on the validation split."""

from collections.abc import Callable, Sequence

import numpy as np

from mxfacelm.evaluation import protocols
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.base import Network
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import live_model
from mxfacelm.training import faster_rcnn, losses
from mxfacelm.training.loop import Task
from mxfacelm.training.recipes import Recipe
from mxfacelm.training.samplers import CascadeSampler, FaceSampler, LiteSampler
from mxfacelm.training.windows import WindowSampler
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.locators import make_locator

Samples = Sequence[Sample]


def landmark_error(net: Network, held_out: Samples) -> Callable[[], float]:
    """Mean NME on the paper's crops; for five points, mean error over box width."""
    count = 5 if net.kind == "cascade" else 68
    faces = [sample for sample in held_out if len(sample.points) == count]

    def validate() -> float:
        if not faces:
            return np.nan
        return float(protocols.crop_errors(make_locator(live_model(net)), faces).mean())

    return validate


def detection_error(net: Network, held_out: Samples) -> Callable[[], float]:
    """The percentage of faces that the detector misses."""
    scenes = [sample for sample in held_out if not len(sample.points)]
    return lambda: 100 - protocols.detector_score(make_detector(live_model(net)), scenes).recall


def maps_task(net: Network, recipe: Recipe, training: Samples, held_out: Samples) -> Task:
    sampler = FaceSampler(training, recipe, net.size)
    return Task(net, losses.MapsObjective(net, recipe), sampler, landmark_error(net, held_out))


def points_task(net: Network, recipe: Recipe, training: Samples, held_out: Samples) -> Task:
    sampler = LiteSampler(training, recipe, net.size)
    if recipe.decoys:
        sampler.find_decoys(make_detector(store.load(recipe.decoys)))
    return Task(net, losses.PointsObjective(net, recipe), sampler, landmark_error(net, held_out))


def cascade_task(net: Network, recipe: Recipe, training: Samples, held_out: Samples) -> Task:
    sampler = CascadeSampler(training)
    return Task(net, losses.CascadeObjective(net, recipe), sampler, landmark_error(net, held_out))


def detector_task(net: Network, recipe: Recipe, training: Samples, held_out: Samples) -> Task:
    sampler = WindowSampler(training, recipe)
    return Task(net, losses.DetectorObjective(net, recipe), sampler, detection_error(net, held_out))


def faster_rcnn_task(net: Network, recipe: Recipe, training: Samples, held_out: Samples) -> Task:
    sampler = faster_rcnn.SceneSampler(training, net)
    return Task(net, faster_rcnn.FasterRcnnObjective(net), sampler, detection_error(net, held_out))


TASKS: dict[str, Callable[[Network, Recipe, Samples, Samples], Task]] = {
    "maps": maps_task,
    "points": points_task,
    "cascade": cascade_task,
    "detector": detector_task,
    "faster-rcnn": faster_rcnn_task,
}
"""By `Network.kind`."""
