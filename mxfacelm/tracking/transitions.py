"""Tells cuts and jumps in the lighting from the ordinary change between two frames."""

from collections.abc import Sequence
from enum import Flag, auto
from typing import NamedTuple

from mxfacelm.tracking.appearance import Appearance, distance

CUT_DISTANCE = 0.25
"""The appearance distance between two frames above which a cut may lie between them."""
DISTANCE_A_SECOND = 0.4
"""What is added for each second between the frames, in which a scene changes by itself."""
LIGHTING_RATIO = 1.4
"""The ratio of two frames' brightness above which the lighting has jumped."""
NOISE_LEVEL = 8.0
"""The grey levels that are added to both, so that noise in the dark is no jump."""


class Transition(Flag):
    """What has happened to the whole picture since the frame before."""

    NONE = 0
    LIGHTING = auto()
    """It is much brighter or darker."""
    CUT = auto()
    """It may show another scene."""


class SceneChange(NamedTuple):
    """How a frame differs from those before it."""

    transition: Transition
    abrupt: bool = False
    """Whether it looks unlike the previous frame, as after a cut or at the end of a flash."""
    lit_up: bool = False
    """Whether it is much brighter than the previous frame."""
    final: bool = False
    """Whether it follows a cut that can't have been a flash, so that nothing earlier counts."""


def transition_between(before: Appearance, after: Appearance, elapsed: float) -> Transition:
    """Return what has happened between two frames of one size, `elapsed` seconds apart."""
    ratio = (after.brightness + NOISE_LEVEL) / (before.brightness + NOISE_LEVEL)
    jumped = max(ratio, 1 / ratio) > LIGHTING_RATIO
    apart = distance(before.descriptor, after.descriptor)
    if jumped:
        apart = min(apart, before.distance_at_same_exposure(after))
    transition = Transition.LIGHTING if jumped else Transition.NONE
    if apart > CUT_DISTANCE + DISTANCE_A_SECOND * elapsed:
        transition |= Transition.CUT
    return transition


def change_of_scene(recent: Sequence[Appearance], scene: Appearance, elapsed: float) -> SceneChange:
    """Compare a frame with up to two `recent` ones, of which the latest comes first.

    Under another lamp a scene can look like another scene. So if the light has jumped back to that
    of the frame before last, as in an infrared camera, that frame decides whether there was a cut.
    """
    if not recent:
        return SceneChange(Transition.CUT, final=True)
    transition = transition_between(recent[0], scene, elapsed)
    abrupt, jumped = Transition.CUT in transition, Transition.LIGHTING in transition
    lit_up = jumped and scene.brightness > recent[0].brightness
    if jumped and len(recent) > 1:
        longer = transition_between(recent[1], scene, 2 * elapsed)
        if Transition.LIGHTING not in longer:
            final = lit_up and Transition.CUT in longer
            return SceneChange(longer | Transition.LIGHTING, abrupt, lit_up, final)
    return SceneChange(transition, abrupt, lit_up)
