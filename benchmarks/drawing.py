"""Times `draw` and `align`, which programs call on the faces that they have found."""

import timeit
from collections.abc import Iterator
from functools import partial

import mxfacelm
from benchmarks import scenes
from benchmarks.python_api import title

PICTURES = [((1280, 720), 1), ((4000, 3000), 6)]
"""Each picture's size and its number of faces."""


def drawing_rows() -> Iterator[dict[str, str]]:
    """Yield the milliseconds for one call on a whole picture, as the best of five."""
    for size, count in PICTURES:
        image = scenes.scene(size, scenes.crowd(size, count))
        faces = mxfacelm.Landmarker().detect(image)
        calls = {
            "draw": partial(mxfacelm.draw, image, faces),
            "align, arcface": partial(mxfacelm.align, image, faces, "arcface"),
            "align, ffhq": partial(mxfacelm.align, image, faces, "ffhq"),
        }
        seconds = {name: min(timeit.repeat(call, number=1)) for name, call in calls.items()}
        yield {"Input": title(size, len(faces))} | {
            k: f"{1000 * s:.2f}" for k, s in seconds.items()
        }
