"""Checks that a full-size network learns: train it on a few real images, and score it on them."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from experiments.workspace import hardware_for
from mxfacelm.common import command
from mxfacelm.errors import Error
from mxfacelm.evaluation import protocols
from mxfacelm.geometry.boxes import box_sizes
from mxfacelm.runtime import store
from mxfacelm.training.recipe import Augmentation
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.records import Records, write_records
from mxfacelm.training.run import train
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.locators import make_locator

LANDMARKS = replace(
    RECIPES["paper"],
    options={"size": 128, "map_bias": -4.5},
    supervise_stages=False,  # The inner maps start far off, and would slow this short run.
    learning_rate=3e-3,
    batch=8,
    epochs=4,
    epoch_size=32 * 20,
    drops=None,
    warmup=0.03,
    augmentation=Augmentation(rotation=0, shift=0, zoom=0, colour=0, blur=0),
    validation=0,
)
FIXED_STATISTICS = replace(
    LANDMARKS, fixed_statistics=True, learning_rate=5e-4, batch=4, epochs=3, warmup=0.1
)
"""At 128 px the hourglasses end in one pixel, whose batch statistics are far from the stored ones.
This second half trains the network as inference will run it."""

DETECTOR = replace(
    RECIPES["faster-rcnn"],
    options={"size": 192, "regions": 24, "proposals": 50},
    optimizer="adam",
    learning_rate=1e-4,
    batch=1,
    epochs=9,
    epoch_size=80,
    drops=None,
    warmup=0.05,
    validation=0,
)


def landmarks(records: Records, folder: Path, args: argparse.Namespace) -> str:
    """Train the `paper` network at 128 px, on 32 faces and their mirror images."""
    faces = [records[i] for i in np.linspace(0, len(records) - 1, 32).astype(int)]
    write_records(faces, folder / "records", f"32 faces of {records.title}")
    train(LANDMARKS, [folder / "records"], folder / "start", hardware_for(args.gpus))
    train(
        FIXED_STATISTICS,
        [folder / "records"],
        folder,
        hardware_for(args.gpus),
        init=str(folder / "start"),
    )
    errors = protocols.crop_errors(make_locator(store.load(folder)), faces)
    return f"NME {errors.mean():.2f} on the {len(faces)} training faces"


def detector(records: Records, folder: Path, args: argparse.Namespace) -> str:
    """Train Faster R-CNN at 192×320, on six wide images that each hold several large faces."""
    several = (s for s in records if len(s.boxes) >= 3 and box_sizes(s.boxes).min() >= 70)
    wide = (s for s in several if (shape := s.decode().shape)[0] < shape[1])
    scenes = list(islice(wide, 6))
    if not scenes:
        raise Error(f"{args.records}: no image has three large faces; give WIDER FACE's records")
    write_records(scenes, folder / "records", f"{len(scenes)} images of {records.title}")
    train(
        replace(DETECTOR, pretrained=args.pretrained),
        [folder / "records"],
        folder,
        hardware_for(args.gpus),
    )
    score = protocols.detector_score(make_detector(store.load(folder)), scenes)
    return (
        f"recall {score.recall:.1f}% of the {score.faces} faces in the {score.images} training "
        f"images, with {score.false} false boxes"
    )


CHECKS = {"paper": landmarks, "faster-rcnn": detector}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("network", choices=CHECKS)
    add("records", type=Path, help="the record set to take the images from")
    add("--pretrained", help="ImageNet weights for Faster R-CNN's backbone")
    add("--gpus", type=command.gpu_list, default=[], help="such as 0 (default: the CPU)")
    add("--runs", type=Path, default=Path("runs"), help="default: runs")
    args = parser.parse_args(argv)
    folder = args.runs / "overfit" / args.network
    print(f"{folder}: {CHECKS[args.network](Records(args.records), folder, args)}")


if __name__ == "__main__":
    command.run(main)
