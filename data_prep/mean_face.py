"""Make the mean face that head pose is measured from, out of a record set with 3-D points."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mxfacelm.common import command
from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pose import rotations
from mxfacelm.training.records import Records


def symmetric_mean(points: np.ndarray) -> np.ndarray:
    """Return the Procrustes mean (68, 3) of faces (N, 68, 3) and their mirror images."""
    points = points - points.mean(1, keepdims=True)
    points /= np.linalg.norm(points, axis=(1, 2), keepdims=True)
    shape = points.mean(0)
    for _ in range(5):
        shape = (points @ rotations((shape + IBUG_68.mirrored(shape)) / 2, points)).mean(0)
    return (shape + IBUG_68.mirrored(shape)) / 2


def levelled(shape: np.ndarray, series: list[np.ndarray]) -> np.ndarray:
    """Return the shape (68, 3), pitched so that 300W-LP turns each face about its y axis.

    Symmetry fixes yaw and roll but not pitch. Each of `series` is one face's renders (N, 68, 3).
    """
    pitches = []
    for renders in series:
        turns = rotations(shape, renders)
        axes = Rotation.from_matrix(turns[0].T @ turns).as_rotvec()
        _, y, z = axes[np.linalg.norm(axes, axis=1).argmax()]
        pitches.append(np.arctan(z / y))
    print(f"pitch changed by {-np.degrees(np.median(pitches)):.1f}°, from {len(series)} faces")
    return Rotation.from_rotvec([-np.median(pitches), 0, 0]).apply(shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="must include 300W-LP renders, with z")
    parser.add_argument("out", type=Path, help="a new text file")
    args = parser.parse_args()
    samples = Records(args.records)
    renders = defaultdict(list)
    for sample in samples:
        if sample.name.startswith("300w_lp"):
            renders[sample.name.rsplit("_", 1)[0]].append(sample.points)
    series = [np.array(each) for each in renders.values() if len(each) > 8]
    points = np.array([sample.points for sample in samples], float)
    if not series or np.isnan(points).any():
        raise Error(f"{args.records}: needs z on every face, and renders from a 300w_lp*.h5 file")
    shape = levelled(symmetric_mean(points), series)
    with args.out.open("x") as file:  # An existing file is never overwritten.
        np.savetxt(file, shape, "%.6f", header="x y z of the 68 points; format 1")


if __name__ == "__main__":
    command.run(main)
