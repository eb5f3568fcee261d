"""Cumulative error curves."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error

SIGNATURE = "Cumulative error curve by mxfacelm"
"""The title in a plot's file, by which the file is known to be ours."""


def require_replaceable(path: Path) -> None:
    """Raise an `Error` if `path` is anything but an earlier plot, or absent."""
    if path.exists() and SIGNATURE.encode() not in path.read_bytes():
        raise Error(f"{path}: is not a plot of ours; choose another name")


def draw_error_curves(axes: Axes, errors: dict[str, np.ndarray]) -> None:
    """For each name, the share of images below each error up to 7%."""
    for name, values in errors.items():
        axes.ecdf(np.minimum(values, 100), label=name)
    axes.set(xlim=(0, 7), xlabel="NME (%)", ylabel="share of images")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")


def plot_error_curves(errors: dict[str, np.ndarray], path: Path) -> None:
    """Write the curves to an image file."""
    if not all(map(len, errors.values())):
        raise Error("there are no landmark errors to plot")
    figure = Figure(figsize=(5, 4), layout="constrained")
    draw_error_curves(figure.add_subplot(), errors)
    require_replaceable(path)
    with atomic(path) as draft:
        if path.suffix.lower() == ".jpg":
            figure.savefig(draft, pil_kwargs={"comment": SIGNATURE})
        else:
            figure.savefig(draft, metadata={"Title": SIGNATURE})
