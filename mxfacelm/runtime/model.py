"""The type that both engines give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Graph = Callable[[np.ndarray], list[np.ndarray]]
"""Takes a uint8 batch (N, H, W, C); gives the network's outputs in order. Threads may share it."""


@dataclass(frozen=True)
class Model:
    """A network that is ready to run, and what its decoder must know."""

    kind: str
    size: int
    graphs: dict[str, Graph]
    mirror: bool = False
    """Whether to average each face in a photo with its mirror image."""
    logits: bool = True
    """Whether score maps still need their sigmoid."""
    fingerprint: str = ""
    """Changes with the weights."""
