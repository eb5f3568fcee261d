"""Gluon networks. Importing this needs MXNet: the `[cpu]` or `[gpu]` extra."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network
from mxfacelm.nets.cascade import Cascade
from mxfacelm.nets.faster_rcnn import FasterRcnn
from mxfacelm.nets.hourglass import StackedHourglass
from mxfacelm.nets.lite import LiteDetector, LiteLandmarks

MODELS: dict[str, Callable[..., Network]] = {
    "paper": StackedHourglass,
    "released": partial(StackedHourglass, dense_branches=True),
    "hourglass": partial(
        StackedHourglass, size=96, backbone="plain", stacks=2, levels=2, channels=64, inner=32
    ),
    "lite": LiteLandmarks,
    "accurate": partial(
        LiteLandmarks, size=128, widths=(32, 64, 128, 160, 192), pairs=(1, 2, 2, 1)
    ),
    "detector": LiteDetector,
    "cascade": Cascade,
    "faster-rcnn": FasterRcnn,
}


def get_model(name: str, **options: Any) -> Network:
    """Build the named network, not yet initialized. `options` go to its class."""
    if name not in MODELS:
        raise Error(f"no network is called {name!r}; there are {', '.join(MODELS)}")
    if unknown := options.keys() - signature(MODELS[name]).parameters.keys():
        raise Error(f"the network {name} has no option {min(unknown)!r}")
    return MODELS[name](**options)
