"""Complete labels for the landmark task, made from whatever the record sets hold.

Data sets leave out different things: depth, the 2-D points, the far half of the jaw line, or which
points are covered. This module fills each gap, and says how far each label can be trusted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.layouts import IBUG_68, Layout

JAW = slice(17)
OUTLINE_WEIGHT = 0.6
"""The weight of a jaw point that `fill_outline` has placed. A labelled point has weight 1."""
HIDDEN_WEIGHT = 0.3
"""The weight of another 2-D point that the head hides, which lies where its 3-D point does."""
GUESS_WEIGHT = 0.1
"""The weight of a label that is only likely, such as that a labelled point is uncovered."""
CORRECTED_YAW = (15, 35)
"""Between these degrees of yaw, a source's correction of the points inside the face fades out.
Only near-frontal faces show where 300-W's labellers put them."""
FEWEST_OUTLINES = 300
"""The fewest whole jaw lines from which the outline is learned."""


@dataclass(frozen=True)
class Labels:
    """The labels of N faces with K points, in pixels and without NaN."""

    points: np.ndarray
    """(N, 2, K, 3): each face's 3-D points, and then its 2-D points with a z of 0."""
    notes: np.ndarray
    """(N, K, 6): the columns that `NOTES` names."""


NOTES = ("visible", "weight_3d", "weight_depth", "weight_2d", "weight_visible", "correction")
"""What is known about each point. Every value lies between 0 and 1."""


def complete_labels(faces: Sequence[Sample], layout: Layout, standard: np.ndarray) -> Labels:
    """Return the labels of these faces. Those marked `standard` (N,) draw the jaw as we want it."""
    columns = zip(*((s.points, s.points_2d, s.visible) for s in faces), strict=True)
    points, flat, visible = (np.array(column, np.float32) for column in columns)
    labelled = np.isfinite(flat[..., 0])

    # A point without a label, whose mirror partner has one, is hidden by the head.
    hidden = ~labelled & labelled[:, layout.mirror]
    mostly_labelled = labelled.mean(1, keepdims=True) > 0.3
    weight_visible = np.select(
        [np.isfinite(visible), hidden, labelled & mostly_labelled], [1, 0.5, GUESS_WEIGHT], 0
    )
    weight_visible[~labelled.any(1)] += GUESS_WEIGHT * np.isnan(visible[~labelled.any(1)])
    visible = np.where(np.isfinite(visible), visible, ~hidden)

    weight_2d = np.select([labelled, hidden], [1, HIDDEN_WEIGHT], GUESS_WEIGHT)
    weight_2d[~labelled.any(1)] = 1  # With no 2-D labels at all, both heads learn the same points.
    correction = labelled.astype(np.float32)
    if layout is IBUG_68:
        ears = np.nan_to_num(points[:, 16] - points[:, 0])
        yaw = np.degrees(np.arctan2(np.abs(ears[:, 2]), np.linalg.norm(ears[:, :2], axis=1)))
        correction[:, JAW.stop :] *= np.interp(yaw, CORRECTED_YAW, (1, 0))[:, None]
        weight_2d[:, JAW][fill_outline(points, flat, standard)] = OUTLINE_WEIGHT

    # Each set of points stands in for the other. What both lack goes to the middle, with weight 0.
    xy = points[..., :2]
    xy = np.where(np.isnan(xy), flat, xy)
    known = np.isfinite(xy[..., 0])
    xy = np.where(known[..., None], xy, np.nanmean(xy, 1, keepdims=True))
    flat = np.where(np.isnan(flat), xy, flat)
    z = np.nan_to_num(points[..., 2:])
    both = np.stack([np.dstack([xy, z - z.mean(1, keepdims=True)]), np.dstack([flat, 0 * z])], 1)
    notes = [
        visible,
        known,
        np.isfinite(points[..., 2]),
        weight_2d * known,
        weight_visible,
        correction,
    ]
    return Labels(both, np.stack(notes, -1, dtype=np.float32))


def fill_outline(points: np.ndarray, flat: np.ndarray, standard: np.ndarray) -> np.ndarray:
    """Put the missing jaw points of `flat` (N, 68, 2) on the face's outline, in place.

    On a turned head, the far half of the 3-D jaw is hidden, and the 2-D jaw line follows the
    visible outline instead. The step from one to the other is learned from the faces that have
    both, as a quadratic function of their 3-D `points` (N, 68, 3). Returns what was filled (N, 17).
    """
    has_depth, missing = np.isfinite(points).all((1, 2)), np.isnan(flat[:, JAW, 0])
    examples = standard & has_depth & ~missing.any(1)
    missing &= (has_depth & np.isfinite(flat).any((1, 2)))[:, None]
    if examples.sum() < FEWEST_OUTLINES or not missing.any():
        return np.zeros_like(missing)

    # Every face is seen upright in its own crop, and mirrored if need be so that all turn one way.
    used = np.flatnonzero(examples | missing.any(1))
    rois = [IBUG_68.upright_roi(points[i]) for i in used]
    shapes = np.array([roi.to_crop(points[i]) for i, roi in zip(used, rois, strict=True)])
    outlines = np.array([roi.to_crop(flat[i]) for i, roi in zip(used, rois, strict=True)])
    flip = shapes[:, 0, 2] > shapes[:, 16, 2]
    shapes[flip], outlines[flip] = IBUG_68.mirrored(shapes[flip]), IBUG_68.mirrored(outlines[flip])

    features, known = _quadratic_features(shapes), examples[used]
    steps = (outlines - shapes[..., :2])[known, JAW].reshape(known.sum(), -1)
    gram = features[known].T @ features[known] + 10 * np.eye(features.shape[1])  # a ridge
    fitted = features @ np.linalg.solve(gram, features[known].T @ steps)
    outlines[:, JAW] = shapes[:, JAW, :2] + fitted.reshape(-1, 17, 2)

    outlines[flip] = IBUG_68.mirrored(outlines[flip])
    for i, roi, outline in zip(used, rois, outlines, strict=True):
        flat[i, JAW][missing[i]] = roi.to_picture(outline[JAW])[missing[i]]
    return missing


def _quadratic_features(shapes: np.ndarray, components: int = 10) -> np.ndarray:
    """Return 1, the leading principal components of shapes (N, K, 3), and their products."""
    centred = shapes.reshape(len(shapes), -1) - shapes.mean(0).ravel()
    scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -components:]
    terms = np.c_[np.ones(len(scores)), (scores / scores.std(0)).clip(-3, 3)]
    first, second = np.triu_indices(components + 1)
    return terms[:, first] * terms[:, second]
