"""Counts the photos of a folder in which a face is found. Each photo should show one, upright.

If the files are named `age_sex_race_…`, as UTKFace's are, it also counts by each of the three.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from tabulate import tabulate

from mxfacelm import Landmarker

AGES = {2: "aged 0 to 2", 12: "3 to 12", 19: "13 to 19", 59: "20 to 59", 999: "60 and over"}
"""Each age group, by its highest age."""
SEXES = ("male", "female")
RACES = ("White", "Black", "Asian", "Indian", "other")


def groups_of(name: str) -> list[str]:
    """Return the groups that a file's name puts it in, in UTKFace's own words."""
    if not (match := re.match(r"(\d{1,3})_([01])_([0-4])_", name)):
        return ["all"]
    age, sex, race = map(int, match.groups())
    return ["all", AGES[min(limit for limit in AGES if age <= limit)], SEXES[sex], RACES[race]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="lite")
    args = parser.parse_args()
    landmarker, counts = Landmarker(args.model), defaultdict(list)
    for path in sorted(args.folder.rglob("*.[jp][pn]g")):
        faces = landmarker.detect(path)
        upright = np.array([abs(faces.layout.roll(points)) < np.pi / 2 for points in faces.points])
        for group in groups_of(path.name):
            counts[group].append((upright.any(), not upright.all()))
    rows = [
        (group, len(counts[group]), *(f"{share:.1%}" for share in np.array(counts[group]).mean(0)))
        for group in ("all", *AGES.values(), *SEXES, *RACES)
        if group in counts
    ]
    print(tabulate(rows, ("Group", "Photos", "Found", "With an upside-down face"), "github"))


if __name__ == "__main__":
    main()
