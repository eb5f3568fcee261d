"""Model folders: `model.json`, the Gluon parameters, and one ONNX file for each graph."""

import hashlib
from pathlib import Path

from mxfacelm.common.files import read_manifest
from mxfacelm.errors import Error
from mxfacelm.runtime.model import Model

FORMAT = 1
MANIFEST = "model.json"
WEIGHTS = "weights.params"
BUNDLED = Path(__file__).parents[1] / "weights"

_FIELDS = {"kind", "size", "network", "options", "mirror", "logits", "graphs", "sha256"}


def find(name: str | Path) -> Path:
    """The folder of a bundled model's name, or of a path."""
    bundled = sorted(path.parent.name for path in BUNDLED.glob(f"*/{MANIFEST}"))
    folder = BUNDLED / name if name in bundled else Path(name)
    if (folder / MANIFEST).is_file():
        return folder
    if (folder / "checkpoint.npz").is_file():
        raise Error(f"{name}: this run is not finished; resume it, or run `mxfacelm export` on it")
    raise Error(f"{name}: neither a model's folder nor one of {', '.join(bundled)}")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def load(name: str | Path, device: str = "cpu", threads: int | None = None) -> Model:
    """Load a model: on ONNX Runtime for `cpu`, and on MXNet for `gpu` or if it has no ONNX form."""
    if device not in ("cpu", "gpu"):
        raise Error(f"the device is cpu or gpu, not {device!r}")
    folder = find(name)
    card = read_manifest(folder / MANIFEST, FORMAT)
    if not card.keys() >= _FIELDS:
        raise Error(f"{folder / MANIFEST}: damaged file")

    def checked(file: str) -> bytes:
        content = (folder / file).read_bytes()
        if checksum(content) != card["sha256"].get(file):
            raise Error(f"{folder / file}: damaged model file (wrong checksum)")
        return content

    if device == "cpu" and card["graphs"]:
        from mxfacelm.runtime.onnx_engine import onnx_graph

        graphs = {each: onnx_graph(checked(f"{each}.onnx"), threads) for each in card["graphs"]}
    else:
        try:
            from mxfacelm.runtime.gluon_engine import stored_graphs
        except ImportError as error:
            need = f"{name} on the {device.upper()} needs MXNet"
            raise Error(
                f"{need}: run `pip install '.[{device}]'` in the mxfacelm folder"
            ) from error
        checked(WEIGHTS)
        graphs = stored_graphs(card["network"], card["options"], folder / WEIGHTS, device)
    fingerprint = checksum(repr(card).encode())
    return Model(card["kind"], card["size"], graphs, card["mirror"], card["logits"], fingerprint)
