"""The type in which both engines hand over a trained network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mxfacelm.geometry.layouts import Layout

type Graph = Callable[[np.ndarray], list[np.ndarray]]
"""Takes a uint8 batch (N, H, W, C) and returns the outputs in order. Threads may share one."""


@dataclass(frozen=True)
class Model:
    """A network that is ready to run, with what its detector or locator must know about it."""

    kind: str
    """Which detector or locator reads its outputs."""
    size: int
    """The side of its input in pixels, or 0 if any size will do."""
    graphs: dict[str, Graph]
    """Its separately run parts. Most networks have one, called "model"."""
    mirror: bool = False
    """Whether to average each face in a photo with its mirror image."""
    logits: bool = True
    """Whether its score maps still need their sigmoid."""
    fingerprint: str = ""
    """A checksum that changes with the weights."""
    heads: tuple[str, ...] = ()
    """The names of a graph's outputs, in order."""
    layout: Layout | None = None
    """The layout of its points if it is a custom one, and None for the standard 68 or 5."""
    eyes: Model | None = None
    """The model that refines its eyelids and gives the pupils, loaded on the same device."""
