"""Arranges a small hourglass network's parameters as the first ones of a larger network.

The larger one may be wider, and have more hourglasses and more levels. If it is only wider and has
a multiple of the hourglasses, it starts out giving the same score maps.
"""

import re

import numpy as np

type Parameters = dict[str, np.ndarray]

BACKBONE = ("to_c2.", "to_c3.")
BOTTOM = re.compile(r"hourglass\.((?:below\.)+)main\.")


def grown(small: Parameters, large: Parameters) -> Parameters:
    """Return the `small` network's parameters under the names that they have in the `large` one.

    A backbone of another kind is of no use, so the large network keeps its own.
    """
    narrow = _more_stages(_more_levels(small, large), large)
    arranged = narrow | {
        name: _spread(array, old, _joined_widths(name, large))
        for name, array in narrow.items()
        if name in large and (old := _joined_widths(name, narrow))
    }
    if all(name in large for name in small if name.startswith(BACKBONE)):
        return arranged
    own = {name: array for name, array in large.items() if name.startswith(BACKBONE)}
    return own | {name: array for name, array in arranged.items() if not name.startswith(BACKBONE)}


def _more_levels(small: Parameters, large: Parameters) -> Parameters:
    """Move each hourglass's bottom down, so that the new levels come in just above it."""
    old, new = (
        next((found[1] for name in each if (found := BOTTOM.search(name))), "")
        for each in (small, large)
    )
    return {name.replace(f".{old}", f".{new}", 1): array for name, array in small.items()}


def _more_stages(small: Parameters, large: Parameters) -> Parameters:
    """Repeat the small network's stages until there are as many as the large one has."""
    old, new = (sum(name.endswith("enter.1.0.weight") for name in each) for each in (small, large))
    copies = {
        name.replace(f"stages.{stage % old}.", f"stages.{stage}."): array
        for stage in range(old, new if old else 0)
        for name, array in small.items()
        if name.startswith(f"stages.{stage % old}.")
    }
    return small | copies


def _joined_widths(name: str, parameters: Parameters) -> list[int]:
    """If the named kernel reads several tensors side by side, return the channels of each."""
    channels = parameters[name].shape[1] if parameters[name].ndim == 4 else 0
    if name.endswith("enter.1.0.weight"):  # It reads C3, and then any features of the last stage.
        c3 = parameters["stages.0.enter.1.0.weight"].shape[1]
        return [c3, channels - c3]
    if name.endswith("third.0.1.0.weight"):  # These two are in the residual-dense block.
        return [channels * 2 // 3, channels // 3]
    if name.endswith("merge.1.0.weight"):
        return [channels // 2, channels // 4, channels // 4]
    return []


def _spread(kernel: np.ndarray, old: list[int], new: list[int]) -> np.ndarray:
    """Widen each group of a kernel's input channels with zeros."""
    groups = np.split(kernel, np.cumsum(old)[:-1], axis=1)
    pads = (((0, 0), (0, max(b - a, 0)), (0, 0), (0, 0)) for a, b in zip(old, new, strict=True))
    return np.concatenate(list(map(np.pad, groups, pads, strict=True)), axis=1)
