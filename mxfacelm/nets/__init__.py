"""The Gluon networks. Importing this package needs the `[cpu]` or `[gpu]` extra.

A script must import it before it imports `mxnet`, which does not load by itself on NumPy 2.
"""

from functools import partial
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network


def _network(place: str, **options: Any) -> partial[Network]:
    """Return a builder for the class at `module:Class` in this package, with these defaults."""
    return partial(resolve_name(f"{__name__}.{place}"), **options)


MODELS = {
    "paper": _network("hourglass:StackedHourglass"),
    "released": _network("hourglass:StackedHourglass", dense_branches=True),
    "hourglass": _network(
        "hourglass:StackedHourglass",
        size=96, backbone="plain", stacks=2, levels=2, channels=64, inner=32,
    ),
    "lite": _network("lite:LiteLandmarks"),
    "accurate": _network(
        "lite:LiteLandmarks", size=128, widths=(16, 32, 96, 128, 192), pairs=(1, 1, 2, 1)
    ),
    "eyes": _network("lite:EyeNet"),
    "appearance": _network("appearance:AppearanceNet"),
    "detector": _network("lite:LiteDetector"),
    "cascade": _network("cascade:Cascade"),
    "faster-rcnn": _network("faster_rcnn:FasterRcnn"),
}  # fmt: skip
"""The networks by name. The weights of a bundled model fit the network of the same name."""


def _builder(name: str) -> Any:
    if name not in MODELS:
        raise Error(f"no network is called {name!r}; there are {', '.join(MODELS)}")
    return MODELS[name]


def kind_of(name: str) -> str:
    """Return the `Network.kind` of the named network, without building it."""
    return _builder(name).func.kind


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
        "detector": {"roll": False},
    }
    return defaults.get(network, {}) | options
