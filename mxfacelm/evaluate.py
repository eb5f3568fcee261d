"""Measure a model on a record set: landmarks and pose if it has points, else detection."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from mxfacelm import Error, Landmarker
from mxfacelm.common import command
from mxfacelm.geometry.layouts import Layout


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "mxfacelm evaluate", description=__doc__, suggest_on_error=True
    )
    add = parser.add_argument
    add("records", type=Path, help="a record set from data_prep")
    add("--model", default="lite", help="a bundled name, or a trained run")
    add("--detector", default="lite", help="lite, viola-jones, or a trained run")
    add("--device", default="cpu", help="cpu, gpu or gpu:N")
    add("--raw", action="store_true", help="find each face in its image, not in the paper's crop")
    add("--held-out", type=float, metavar="SHARE", help="only the validation split of this share")
    add("--plot", type=Path, help="write the cumulative error curve to this image")
    args = parser.parse_args(argv)
    if args.plot and args.plot.suffix.lower() not in (".png", ".jpg", ".svg", ".pdf"):
        parser.error("the name after --plot must end in .png, .jpg, .svg or .pdf")

    from mxfacelm.evaluation import protocols
    from mxfacelm.evaluation.sample import Sample
    from mxfacelm.training.data import Samples, split
    from mxfacelm.training.records import Records

    if args.plot:
        from mxfacelm.evaluation import plots  # Matplotlib is slow to import.

        plots.require_replaceable(args.plot)
    records = Records(args.records)
    records.require_sound_labels()
    samples: Sequence[Sample] = records
    if args.held_out:
        samples = split(Samples(samples), args.held_out)[1]
    finder = Landmarker(args.model, args.detector, args.device).finder
    if records.mirror and finder.layout is Layout.of_size(len(records.mirror)):
        raise Error("these labels have a layout of their own, which the model was not trained on")
    scores, errors = protocols.measure(finder, samples, args.raw)
    print(json.dumps(scores, indent=1))
    if args.plot:
        plots.plot_error_curves({args.model: errors}, args.plot)


if __name__ == "__main__":
    command.run(main)
