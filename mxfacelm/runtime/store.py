"""Reads model folders, which hold `model.json`, the Gluon parameters and an ONNX file per graph."""

import hashlib
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mxfacelm.common.files import read_manifest
from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.runtime.model import Graph, Model

FORMAT = 2
MANIFEST = "model.json"
WEIGHTS = "weights.params"
BUNDLED = Path(__file__).parents[1] / "weights"

_FIELDS: dict[str, Any] = {
    "kind": str,
    "size": int,
    "network": str,
    "options": dict,
    "mirror": bool,
    "logits": bool,
    "graphs": list,
    "sha256": dict,
    "heads": list,
    "layout": dict | None,
    "eyes": str | None,
}
_HEADS_OF_FORMAT_1 = {
    "points": ["points", "confidence", "score"],
    "maps": ["maps"],
    "cascade": ["points"],
    "detector": ["cells"],
    "faster-rcnn": ["scores", "boxes"],
}


def _bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{MANIFEST}"))


def bundled_of_kinds(kinds: Container[str]) -> list[str]:
    """Return the names of the bundled models whose `Model.kind` is one of these."""
    return [name for name in _bundled_names() if read_card(BUNDLED / name)["kind"] in kinds]


def find(name: str | Path, choices: Sequence[str] = ()) -> Path:
    """Return the folder of a model, given as a bundled model's name or as a path.

    If there is none, the error lists `choices`, or else every bundled model.
    """
    bundled = _bundled_names()
    folder = BUNDLED / name if name in bundled else Path(name)
    if (folder / MANIFEST).is_file():
        return folder
    if (folder / "checkpoint.npz").is_file():
        raise Error(f"{name}: this run is not finished; resume it, or run `mxfacelm export` on it")
    raise Error(f"{name}: neither a model's folder nor one of {', '.join(choices or bundled)}")


def parameter_file(folder: Path) -> Path:
    """Return the file of a model's Gluon parameters, which an installed `paper` lacks."""
    if folder.parent == BUNDLED and not (folder / WEIGHTS).is_file():
        raise Error(
            f"the Gluon parameters of {folder.name} are not installed: in place of its name, give"
            f" the folder mxfacelm/weights/{folder.name} of a clone"
        )
    return folder / WEIGHTS


def portable(name: str | Path) -> str | Path:
    """Return a model's name in a form that `find` understands from any working directory."""
    return name if name in _bundled_names() else Path(name).absolute()


def checksum(content: bytes) -> str:
    """Return the SHA-256 of a file's content, as `model.json` lists it."""
    return hashlib.sha256(content).hexdigest()


def read_card(folder: Path) -> dict[str, Any]:
    """Return the fields of a folder's `model.json`, migrated to the current format.

    Two keys are added: `format` is the version that the file was written in, and `fingerprint` is
    a checksum of the fields as stored, which a migration therefore does not change.
    """
    stored = read_manifest(folder / MANIFEST, FORMAT)
    card = stored | {"format": FORMAT, "fingerprint": checksum(repr(stored).encode())}
    if "heads" not in stored:
        heads = _HEADS_OF_FORMAT_1.get(str(stored.get("kind")))
        card |= {"format": 1, "heads": heads, "layout": None, "eyes": None}
    if not all(name in card and isinstance(card[name], kind) for name, kind in _FIELDS.items()):
        raise Error(f"{folder / MANIFEST}: damaged file")
    return card


def gpu_index(device: str) -> int | None:
    """Return the index of the GPU that a device names, or None for "cpu". "gpu" is "gpu:0"."""
    match = re.fullmatch(r"cpu|gpu(?::([0-9]{1,4}))?", str(device))
    if not match:
        raise Error(f"the device is cpu or gpu, or gpu:N for the GPU with index N, not {device!r}")
    return None if device == "cpu" else int(match[1] or 0)


def load(name: str | Path, device: str = "cpu", threads: int | None = None) -> Model:
    """Load a model, with its eye model if it names one.

    On "cpu" it runs on ONNX Runtime. On "gpu" or "gpu:N", or if it has no ONNX form, on MXNet.
    """
    gpu, folder = gpu_index(device), find(name)
    card = read_card(folder)
    model = _model(folder, card, gpu, threads)
    if card["eyes"] is None:
        return model
    inside = folder / card["eyes"]
    folder = inside if (inside / MANIFEST).is_file() else find(card["eyes"])
    eyes = _model(folder, read_card(folder), gpu, threads)
    both = checksum((model.fingerprint + eyes.fingerprint).encode())
    return replace(model, eyes=eyes, fingerprint=both)


def _model(folder: Path, card: dict[str, Any], gpu: int | None, threads: int | None) -> Model:
    layout = None
    if card["layout"] is not None:
        try:
            layout = Layout.custom(card["layout"].get("mirror"), card["layout"].get("template"))
        except Error as error:
            raise Error(f"{folder / MANIFEST}: damaged file: {error}") from error
    return Model(
        card["kind"],
        card["size"],
        _graphs(folder, card, gpu, threads),
        card["mirror"],
        card["logits"],
        card["fingerprint"],
        tuple(card["heads"]),
        layout,
    )


def _graphs(
    folder: Path, card: dict[str, Any], gpu: int | None, threads: int | None
) -> dict[str, Graph]:
    def checked(file: str) -> bytes:
        try:
            content = (folder / file).read_bytes()
        except OSError as error:
            raise Error(f"{folder / file}: can't read the model: {error.strerror}") from error
        if checksum(content) != card["sha256"].get(file):
            raise Error(f"{folder / file}: damaged model file (wrong checksum)")
        return content

    if gpu is None and card["graphs"]:
        from mxfacelm.runtime.onnx_engine import onnx_graph

        return {each: onnx_graph(checked(f"{each}.onnx"), threads) for each in card["graphs"]}
    try:
        from mxfacelm.runtime.gluon_engine import stored_graphs
    except ImportError as error:
        from mxfacelm.common.extras import how_to_install

        device = "cpu" if gpu is None else "gpu"
        need = f"{folder.name} on the {device.upper()} needs MXNet"
        raise Error(f"{need}: {how_to_install(device)}") from error
    parameters = parameter_file(folder)
    checked(WEIGHTS)
    return stored_graphs(card, parameters, gpu)
