"""The data sets by name."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from data_prep import aflw2000, hdf5, lfw_net, lp300w, ls3dw, vw300, wider
from mxfacelm.evaluation.sample import Sample
from mxfacelm.training.records import write_records

DATASETS: dict[str, Callable[[Path], Iterator[Sample]]] = {
    "hdf5": hdf5.read,
    "300w-lp": lp300w.read,
    "aflw2000": aflw2000.read,
    **{name: partial(ls3dw.read, part=part) for name, part in ls3dw.PARTS.items()},
    "wider-train": partial(wider.read, split="train"),
    "wider-val": partial(wider.read, split="val"),
    "lfw_net-train": partial(lfw_net.read, split="train"),
    "lfw_net-test": partial(lfw_net.read, split="test"),
    "300vw": vw300.read,
}


def convert(dataset: str, source: Path, folder: Path) -> int:
    """Write one of `DATASETS` as a record set, and return its length."""
    title = " + ".join(p.name for p in hdf5.files(source)) if dataset == "hdf5" else dataset
    return write_records(DATASETS[dataset](source), folder, title)
