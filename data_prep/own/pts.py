"""Reads iBUG's .pts files, as 300-W, Helen, LFPW, Menpo and MERL-RAV use them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data_prep.own.face import Face
from data_prep.own.images import ImageFolder
from data_prep.reading import decimals, label_files, parsing, read_lines
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample


def read_pts(path: Path) -> np.ndarray:
    """Return the points (K, 2) of a .pts file as stored. The header and braces are optional."""
    stated, rows = None, []
    for where, line in read_lines(path):
        line = line.partition("#")[0].strip("{} \t")
        with parsing(where):
            if header := re.fullmatch(r"(version|n_points|image_size_.)\s*:(.*)", line, re.I):
                stated = int(header[2]) if header[1].lower() == "n_points" else stated
            elif line:
                rows.append(_point(line))
    if not rows:
        raise Error(f"{path}: has no points")
    if stated not in (None, len(rows)):
        raise Error(f"{path}: has {len(rows)} points, but its header says {stated}")
    return np.array(rows)


def _point(line: str) -> np.ndarray:
    """Return the x and y of a line such as "12.5 30", "12.5,30" or "12,5 30"."""
    # A comma between digits is a decimal comma only if something else separates x from y.
    fields = re.split(r"\s*[,;]?\s+|;", line.rstrip(",;"))
    if len(fields) == 1:
        fields = fields[0].split(",")
    if len(fields) != 2:
        raise ValueError(f"expected x and y, as in '12.5 30', found {line[:40]!r}")
    return decimals(fields, 2, allow_nan=True)


def _image_stems(label: Path) -> list[str]:
    """Return the stems that a label's image may have, the likeliest first.

    The image a.jpg may have the labels a.pts, a.jpg.pts, or a_1.pts and a_2.pts for two faces.
    """
    return [label.stem, re.sub(r"(_\d{1,2}|\.[A-Za-z]{3,4})$", "", label.stem)]


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield a face for each .pts file. A point at (-1, -1) or NaN is unlabelled."""
    for label in label_files(source, ".pts"):
        xy = read_pts(label)
        xy[(xy == -1).all(1) | np.isnan(xy).any(1)] = np.nan
        if _has_negated_points(xy):
            raise Error(f"{label}: has negated points, as in MERL-RAV; use merl-rav-train or -test")
        ours = label.parent.suffix == ".points"  # `mxfacelm infer` writes a.jpg.points/a_0.pts.
        if ours:
            photo = re.sub(r"~\d+$", "", label.parent.stem)
            image = images.of_label(label, Path(photo).stem)
        else:
            image = images.of_label(label, *_image_stems(label))
        name = label.relative_to(source if source.is_dir() else source.parent).with_suffix("")
        sample = Sample(name.as_posix(), b"", points_2d=xy)
        yield Face(sample, image, str(label), labelled_on="upright" if ours else None)


def _has_negated_points(xy: np.ndarray) -> bool:
    """Whether some points have both coordinates negative, but none has just one.

    A face that really reaches past the top left corner also has points past just one edge.
    """
    negatives = (xy < 0).sum(1)
    return bool((negatives == 2).any() and not (negatives == 1).any())


def read_merl_rav(source: Path, images: ImageFolder, split: str) -> Iterator[Face]:
    """Yield the faces of MERL-RAV's (Kumar et al.) "trainset" or "testset".

    Both coordinates of a covered point are negated, and a point that the head hides is (-1, -1).
    """
    other_split = "testset" if split == "trainset" else "trainset"
    labels = [path for path in label_files(source, ".pts") if other_split not in path.parts]
    # MERL-RAV's own script copies each label beside its image, and leaves the original in place.
    originals_last = sorted(labels, key=lambda path: path.parent.name == "labels")
    unique = {path.name: path for path in reversed(originals_last)}
    for label in sorted(unique.values()):
        xy = read_pts(label)
        visible = (xy >= 0).any(1)
        xy[(xy == -1).all(1)] = np.nan
        xy[~visible] *= -1
        sample = Sample(label.stem, b"", points_2d=xy, visible=visible.astype(np.float32))
        image = images.of_label(label, *_image_stems(label))
        yield Face(sample, image, str(label))
