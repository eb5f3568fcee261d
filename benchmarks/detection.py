"""Measures recall, false boxes and time on WIDER FACE's images, beside YuNet."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import contestant
from mxfacelm import Landmarker
from mxfacelm.evaluation.metrics import DetectionScore
from mxfacelm.training.records import Records


def detection_rows(records: Path | None, yunet: str | None) -> Iterator[dict[str, str]]:
    """Yield a row for each tool. Decoding is not timed, and each tool has its default threads."""
    landmarker = Landmarker()
    tools: dict[str, contestant.Tool | None] = {
        "our detector alone": lambda image: landmarker.finder.detector.detect(image).boxes(),
        "with `lite`'s face score and landmarks": lambda image: landmarker.detect(image).boxes,
        "YuNet": contestant.yunet({"yunet": yunet}) if yunet else None,
    }
    for name, tool in tools.items():
        if records is None or tool is None:
            yield {"Tool": name, "Recall": "skipped"}
            continue
        score, seconds = DetectionScore(), 0.0
        for sample in Records(records):
            image = sample.decode()
            start = time.perf_counter()
            boxes = tool(image)
            seconds += time.perf_counter() - start
            score.add(boxes, sample.boxes)
        yield {
            "Tool": name,
            "Recall": f"{score.recall:.1f}%",
            "False boxes an image": f"{score.false_per_image:.2f}",
            "ms an image": f"{1000 * seconds / score.images:.1f}",
        }
