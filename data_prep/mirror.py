"""Works out each point's partner on the other side of the face, which mirroring needs.

Inside this module, 2-D points are complex numbers x + iy, so that a similarity transform is a
multiplication and an addition. Unlabelled points are NaN.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import FIVE_POINTS, IBUG_68

type Mirror = tuple[int, ...]
"""For each point, the index of its partner. A point on the face's midline is its own partner."""

AFLW_21 = np.r_[5:-1:-1, 11:5:-1, 16:11:-1, 19:16:-1, 20]
WFLW_98 = np.r_[
    32:-1:-1, 46:41:-1, 50:46:-1, 37:32:-1, 41:37:-1, 51:55, 59:54:-1, 72:67:-1, 75:72:-1,
    64:59:-1, 67:64:-1, 82:75:-1, 87:82:-1, 92:87:-1, 95:92:-1, 97, 96,
]  # fmt: skip
STANDARD_LAYOUTS = {68: IBUG_68, 5: FIVE_POINTS}
KNOWN = {68: IBUG_68.mirror, 5: FIVE_POINTS.mirror, 21: AFLW_21, 98: WFLW_98}

MAX_MISFIT = 0.3
"""The distance between two shapes, relative to their size, up to which they have one layout.

Real faces lie at 0.1 to 0.2 from the mean face, and at 0.5 or more with left and right swapped.
"""
YAWS = np.radians(np.arange(-80, 81, 20))
"""The turns of the head at which a standard layout is compared with the faces."""
MAX_AMBIGUITY = 0.5
"""An inferred partner must be at most this fraction as far away as the next candidate."""
MAX_LEAN = 30
"""How far in degrees the mean face's axis of symmetry may be from the vertical."""


def find_mirror(xy: np.ndarray, names: Sequence[str] = (), pairs: str | None = None) -> Mirror:
    """Return the partners of the points of some faces (N, K, 2).

    They come from the first of these that applies: `pairs` such as "0:1,3:4", "left" and "right"
    in the points' `names`, a standard layout that the faces fit, the symmetry of the mean shape,
    and the layout of AFLW or WFLW.
    """
    faces, count = xy @ (1, 1j), xy.shape[1]
    if pairs is not None:
        return _from_pairs(pairs, count)
    if mirror := _from_names(names):
        return mirror
    known = tuple(KNOWN[count].tolist()) if count in KNOWN else ()
    standard = is_standard(xy, known)
    # As few as five points can fit a layout by chance, so there the symmetry is asked first.
    if standard and count > 5:
        return known
    if mirror := _from_symmetry(faces):
        return mirror
    if standard or (known and count > 5 and _median(_asymmetry(faces, known)) < MAX_MISFIT):
        return known
    raise Error(
        f"can't tell which of the {count} points are left and right partners; "
        "list them, counted from 0, as in --mirror 0:1,3:4, or give --mirror none"
    )


def is_standard(xy: np.ndarray, mirror: Mirror) -> bool:
    """Whether faces (N, K, 2) have the standard 68 or 5 points, in the standard order."""
    layout = STANDARD_LAYOUTS.get(len(mirror))
    if layout is None or mirror != tuple(layout.mirror):
        return False
    x, y, z = layout.template.T
    views = (x * np.cos(yaw) + z * np.sin(yaw) + 1j * y for yaw in YAWS)
    return _median(np.min([_aligned(view, xy @ (1, 1j))[1] for view in views], 0)) < MAX_MISFIT


def as_pairs(mirror: Mirror) -> str:
    """Return the partners in the form that `find_mirror` takes as `pairs`."""
    return ",".join(f"{a}:{b}" for a, b in enumerate(mirror) if a < b) or "none"


def _from_pairs(pairs: str, count: int) -> Mirror:
    mirror = list(range(count))
    for pair in [] if pairs == "none" else pairs.replace(",", " ").split() or [pairs]:
        match = re.fullmatch(r"(\d{1,9}):(\d{1,9})", pair)
        if not match or max(a := int(match[1]), b := int(match[2])) >= count:
            raise Error(f"--mirror: {pair!r} is not a pair of points from 0 to {count - 1}, as 0:1")
        if mirror[a] not in (a, b) or mirror[b] not in (a, b):
            raise Error(f"--mirror: a point of {pair} already has another partner")
        mirror[a], mirror[b] = b, a
    return tuple(mirror)


def _from_names(names: Sequence[str]) -> Mirror | None:
    """Pair names such as "left_eye" and "right_eye", "EyeL" and "EyeR", or "l ear" and "r ear"."""
    other_side = {"left": "right", "right": "left", "l": "r", "r": "l"}
    word = r"[Ll]eft|[Rr]ight|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]"
    words = [tuple(part.lower() for part in re.findall(word, str(name))) for name in names]
    swapped = [tuple(other_side.get(part, part) for part in name) for name in words]
    if swapped == words or set(swapped) != set(words) or len(set(words)) < len(words):
        return None
    # Numbered points often run from left to right on both sides, so equal numbers need not match.
    if any(part.isdecimal() for name in words for part in name):
        return None
    return tuple(map(words.index, swapped))


def _aligned(shapes: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit shapes to targets (N, K) by similarity transforms, and return them with each misfit.

    A misfit is the root-mean-square distance as a fraction of the target's own spread. It is NaN
    where fewer than three points are labelled in both.
    """
    known = np.isfinite(shapes + targets)
    count = known.sum(-1, keepdims=True)
    with np.errstate(all="ignore"):
        centre, target_centre = (
            np.where(known, z, 0).sum(-1, keepdims=True) / np.where(count > 2, count, np.nan)
            for z in (shapes, targets)
        )
        a, b = np.where(known, shapes - centre, 0), np.where(known, targets - target_centre, 0)
        factor = (np.vecdot(a, b) / np.vecdot(a, a))[:, None]
        misfit = np.linalg.norm(factor * a - b, axis=-1) / np.linalg.norm(b, axis=-1)
        return factor * (shapes - centre) + target_centre, misfit


def _median(misfits: np.ndarray) -> float:
    """Return the median of the finite misfits, or infinity if there is none."""
    misfits = misfits[np.isfinite(misfits)]
    return float(np.median(misfits)) if len(misfits) else np.inf


def _mean_shape(faces: np.ndarray) -> np.ndarray:
    """Return the centred Procrustes mean (K,) of faces (N, K), leaning as they do on average."""
    centred = np.ma.masked_invalid(faces).anom(1)
    mean = (centred / centred.std(1)[:, None]).mean(0).filled(np.nan)
    for _ in range(3):
        mean = np.ma.masked_invalid(_aligned(faces, mean)[0]).mean(0).filled(np.nan)
    return mean - mean.mean()


def _asymmetry(faces: np.ndarray, mirror: Sequence[int]) -> np.ndarray:
    """Return the misfit (N,) between each of the faces (N, K) and its own mirror image."""
    return _aligned(-faces.conj()[:, mirror], faces)[1]


def _from_symmetry(faces: np.ndarray) -> Mirror | None:
    """Return the partners if the mean of the faces (N, K), or of the frontal ones, shows them."""
    for _ in range(2):
        if not np.isfinite(shape := _mean_shape(faces)).all():
            break
        mirror, is_clear = _match_with_mirror_image(shape)
        if is_clear:
            return mirror
        # Turned heads skew the mean, and even unclear partners tell which heads those are.
        faces = faces[np.argsort(_asymmetry(faces, mirror))[: len(faces) // 3 + 1]]
    return None


def _match_with_mirror_image(shape: np.ndarray) -> tuple[Mirror, bool]:
    """Return the best partners in a centred shape (K,), and whether each is clearly the nearest."""

    def distances(lean: float) -> np.ndarray:
        upright = shape * np.exp(1j * np.radians(lean))
        return abs(upright[:, None] + upright.conj())

    leans = np.arange(-MAX_LEAN, MAX_LEAN, 0.5)
    best = min(map(distances, leans), key=lambda table: table.min(1).sum())
    points, partners = linear_sum_assignment(best**2)
    matched = best[points, partners]
    best[points, partners] = np.inf
    is_nearest = (matched < MAX_AMBIGUITY * best.min(1)).all()
    is_mutual = (partners[partners] == points).all()
    is_symmetric = np.linalg.norm(matched) < MAX_MISFIT * np.linalg.norm(shape)
    return tuple(partners.tolist()), bool(is_nearest and is_mutual and is_symmetric)
