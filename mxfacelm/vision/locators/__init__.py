"""Locators find the points in ROIs. To add a kind, write its class and list it in `KINDS`."""

from collections.abc import Callable

from mxfacelm.errors import Error
from mxfacelm.runtime.model import Model
from mxfacelm.vision.locators.base import Locator
from mxfacelm.vision.locators.cascade import CascadeLocator
from mxfacelm.vision.locators.maps import MapsLocator
from mxfacelm.vision.locators.points import PointsLocator

__all__ = ["KINDS", "CascadeLocator", "Locator", "make_locator"]

KINDS: dict[str, Callable[[Model], Locator]] = {
    "points": PointsLocator,
    "maps": MapsLocator,
    "cascade": CascadeLocator,
}
"""The locator for each `Model.kind`."""
_ROLES = {"eyes": "only refines another model's eyes", "appearance": "only compares faces"}


def make_locator(model: Model) -> Locator:
    """Return the locator that reads this kind of model."""
    if model.kind not in KINDS:
        what = _ROLES.get(model.kind, "is a face detector")
        raise Error(f"this model {what}, and gives no landmarks")
    return KINDS[model.kind](model)
