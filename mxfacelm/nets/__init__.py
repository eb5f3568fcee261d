"""The Gluon networks. Importing this package needs the `[cpu]` or `[gpu]` extra.

A script must import it before it imports `mxnet`, which does not load by itself on NumPy 2.
"""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network
from mxfacelm.nets.cascade import Cascade
from mxfacelm.nets.faster_rcnn import FasterRcnn
from mxfacelm.nets.hourglass import StackedHourglass
from mxfacelm.nets.lite import EyeNet, LiteDetector, LiteLandmarks

MODELS: dict[str, Callable[..., Network]] = {
    "paper": StackedHourglass,
    "released": partial(StackedHourglass, dense_branches=True),
    "hourglass": partial(
        StackedHourglass, size=96, backbone="plain", stacks=2, levels=2, channels=64, inner=32
    ),
    "lite": LiteLandmarks,
    "accurate": partial(LiteLandmarks, size=128, widths=(16, 32, 96, 128, 192), pairs=(1, 1, 2, 1)),
    "eyes": EyeNet,
    "detector": LiteDetector,
    "cascade": Cascade,
    "faster-rcnn": FasterRcnn,
}
"""The networks by name. The weights of a bundled model fit the network of the same name."""


def _builder(name: str) -> Callable[..., Network]:
    if name not in MODELS:
        raise Error(f"no network is called {name!r}; there are {', '.join(MODELS)}")
    return MODELS[name]


def kind_of(name: str) -> str:
    """Return the `Network.kind` of the named network, without building it."""
    builder: Any = _builder(name)
    return (builder.func if isinstance(builder, partial) else builder).kind


def get_model(name: str, **options: Any) -> Network:
    """Build the named network, without initializing it. The `options` go to its class."""
    if unknown := options.keys() - signature(_builder(name)).parameters.keys():
        raise Error(f"the network {name} has no option {min(unknown)!r}")
    try:
        return MODELS[name](**options)
    except (TypeError, ValueError, LookupError, ArithmeticError) as error:
        raise Error(f"the network {name} can't be built with the options {options}") from error


def options_of_format_1(network: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that build the network which a model or run of format 1 meant."""
    defaults: dict[str, dict[str, Any]] = {
        "lite": {"points_2d": False},
        "accurate": {"points_2d": False, "widths": [32, 64, 128, 160, 192], "pairs": [1, 2, 2, 1]},
    }
    return defaults.get(network, {}) | options
