"""Times the placing of one face's points, beside other 68-point networks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import scenes
from experiments.runtime import exported, initialized, time_call, time_fan, time_graph
from mxfacelm import Landmarker
from mxfacelm.geometry.roi import Roi
from mxfacelm.runtime.onnx_engine import ort
from mxfacelm.training.recipe import Recipe


def time_tddfa(path: str) -> float:
    """Time 3DDFA_V2's network, without the morphable model that turns its output into points."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(Path(path), options)
    return time_call(partial(session.run, None, {"input": np.ones((1, 3, 120, 120), np.float32)}))


def network_rows(peers: str, tddfa: str | None) -> Iterator[dict[str, str]]:
    """Time ours from the photo to the points, and the others for one pass of the network alone."""

    def row(name: str, crop: float | None, box: float | None = None) -> dict[str, str]:
        cells = f"{crop:.2f}" if crop else "skipped", f"{box:.2f}" if box else ""
        return {"Model": name, "In the paper's crop": cells[0], "From a box": cells[1]}

    image = scenes.photo("grace_hopper")
    boxes = Landmarker().detect(image).boxes
    for name in "lite", "accurate", "hourglass", "paper":
        finder = Landmarker(name).finder
        in_crop = partial(finder.locator, image, [Roi.of_box(boxes[0])])
        yield row(name, time_call(in_crop), time_call(partial(finder.in_boxes, image, boxes)))

    yield row("3DDFA_V2", time_tddfa(tddfa) if tddfa else None)
    recipe = Recipe("released")
    yield row("Hoang et al.", time_graph(exported(initialized(recipe), recipe, 1), (256, 256), 20))
    yield row("FAN", time_fan(peers, "cpu", 1, 10, [256]).get(("FAN", "256", "PyTorch")))
