"""Draws cumulative error curves, and the paper's Figs. 1 and 4."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from experiments.report import TEST_SETS, Result
from mxfacelm.common.files import atomic
from mxfacelm.evaluation.plots import draw_error_curves
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.model import Model
from mxfacelm.vision.locators import make_locator

CROP = (-0.5, 0.5, 0.5, -0.5)
"""A picture's extent in crop coordinates."""
SHOWN_MAPS = {"jaw": 0, "chin": 8, "brow": 24, "nose": 30, "eye": 36, "mouth": 54}


def _save(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft)


def error_curves(results: dict[str, list[Result]], path: Path) -> None:
    """Plot, for each test set, the share of images below each NME up to 7%."""
    figure = Figure(figsize=(4.5 * len(results), 4), layout="constrained")
    for i, (test_set, found) in enumerate(results.items(), 1):
        axes = figure.add_subplot(1, len(results), i, title=TEST_SETS[test_set])
        draw_error_curves(axes, {result.method: result.errors for result in found})
    _save(figure, path)


def score_maps(model: Model, sample: Sample, path: Path) -> None:
    """Draw Fig. 1: the found points, some of their score maps, and the maximum of all 68 maps."""
    picture, roi = sample.decode(), Roi.of_points(sample.points)
    image, points = crop(picture, roi, model.size), make_locator(model)(picture, [roi]).points[0]
    maps = model.graphs["model"](image[None])[0][0, :68]
    maps = expit(maps) if model.logits else maps
    shown = {f"{name} ({point})": maps[point] for name, point in SHOWN_MAPS.items()}
    panels = {"found points": None, **shown, "all": maps.max(0)}
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    for i, (title, scores) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(2, 4, i, title=title, xticks=[], yticks=[])
        axes.imshow(image, extent=CROP)
        if scores is None:
            axes.plot(*roi.to_crop(points[:, :2]).T, "c.", markersize=4)
        else:
            axes.imshow(scores, "inferno", alpha=0.7, extent=CROP, interpolation="bicubic")
    _save(figure, path)


def best_and_worst(model: Model, samples: Sequence[Sample], errors: np.ndarray, path: Path) -> None:
    """Draw Fig. 4: the 12 best faces and the 6 worst, with found points blue and true ones red."""
    locator, order = make_locator(model), np.argsort(errors, stable=True)
    figure = Figure(figsize=(14, 7.6), layout="constrained")
    for i, index in enumerate([*order[:12], *order[-6:]], 1):
        sample = samples[index]
        image, roi = sample.decode(), Roi.of_points(sample.points)
        axes = figure.add_subplot(3, 6, i, title=f"NME {errors[index]:.2f}", xticks=[], yticks=[])
        axes.imshow(crop(image, roi, 256), extent=CROP)
        for points, colour in (sample.points, "r"), (locator(image, [roi]).points[0], "b"):
            axes.plot(*roi.to_crop(points[:, :2]).T, f"{colour}.", markersize=3)
    _save(figure, path)
