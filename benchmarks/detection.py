"""Measures recall, false boxes and time on WIDER FACE's images, beside YuNet."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import contestant
from mxfacelm import Landmarker
from mxfacelm.evaluation.metrics import DetectionScore
from mxfacelm.training.records import Records

MIN_SCORES = (0.1, 0.3, 0.5, 0.7, 0.9)


def boxes_from(min_score: float) -> contestant.Tool:
    """Return the default models at this `min_score`. They place all the points too."""
    landmarker = Landmarker(min_score=min_score)
    return lambda image: landmarker.detect(image).boxes


def detection_rows(records: Path | None, yunet: str | None) -> Iterator[dict[str, str]]:
    """Yield a row for each tool. Decoding is not timed, and each tool has its default threads."""
    detector = Landmarker().finder.detector
    tools: dict[str, contestant.Tool | None] = {
        "our detector alone": lambda image: detector.detect(image).boxes(),
        **{f"with `lite`, `min_score={score}`": boxes_from(score) for score in MIN_SCORES},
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
