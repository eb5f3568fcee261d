"""Reads the XML that dlib's imglab writes and its shape predictor trains on."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np

from data_prep.own.face import Face, corners
from data_prep.own.images import ImageFolder
from data_prep.reading import as_latin_1, decimals, label_files, only, parsing, read_text
from mxfacelm.evaluation.sample import Sample


@dataclass
class _Box:
    """A <box> element, with the attributes of its <image> and the x and y of each <part>."""

    where: str
    image: dict[str, str]
    attributes: dict[str, str]
    parts: dict[str, np.ndarray] = field(default_factory=dict)


def _read_boxes(path: Path) -> list[_Box]:
    """Return the file's boxes. Expat is used directly, because it knows each element's line."""
    parser = expat.ParserCreate()
    boxes: list[_Box] = []
    image: dict[str, str] = {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal image
        where = f"{path}:{parser.CurrentLineNumber}"
        if tag == "image":
            image = attributes
        elif tag == "box":
            boxes.append(_Box(where, image, attributes))
        elif tag == "part":
            with parsing(where):
                if not boxes:
                    raise ValueError("a <part> must be inside a <box>")
                name = attributes["name"]
                name = str(int(name)) if name.isdecimal() else name  # "07" and "7" are one part
                if name in boxes[-1].parts:
                    raise ValueError(f"the box has two parts named {name}")
                boxes[-1].parts[name] = decimals([attributes["x"], attributes["y"]], 2)

    parser.StartElementHandler = start
    # The declaration is dropped: imglab declares Latin-1 whatever it writes, and so does a file
    # that an editor has saved in another encoding.
    text = re.sub(r"<\?xml\s.*?\?>", "", as_latin_1(read_text(path)), count=1)
    with parsing(path):
        # imglab does not escape an "&" in a file name.
        parser.Parse(re.sub(r"&(?!#?\w+;)", "&amp;", text), True)
    return boxes


def _natural_order(name: str) -> list[str]:
    """Return a sort key that puts "2" before "10"."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def read(source: Path, images: ImageFolder) -> Iterator[Face]:
    """Yield each box that has parts and is not marked as ignored, with parts sorted by name."""
    path = only(label_files(source, ".xml"), source)
    boxes = [box for box in _read_boxes(path) if box.parts]
    boxes = [box for box in boxes if box.attributes.get("ignore") not in ("1", "true")]
    names = tuple(sorted({name for box in boxes for name in box.parts}, key=_natural_order))
    seen: Counter[Path] = Counter()
    for box in boxes:
        with parsing(box.where):
            file = box.image["file"]
            sides = decimals([box.attributes[key] for key in ("left", "top", "width", "height")], 4)
            size = int(box.image.get("width", 0)), int(box.image.get("height", 0))
        image = images.named(file, box.where, path.parent)
        seen[image] += 1
        xy = np.array([box.parts.get(name, (np.nan, np.nan)) for name in names], np.float32)
        sample = Sample(f"{file}#{seen[image]}", b"", boxes=corners(*sides), points_2d=xy)
        yield Face(sample, image, box.where, size if all(size) else None, "stored", names)
