"""Turns a trained network into a model folder: Gluon parameters, ONNX graphs and a manifest."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mxfacelm.common.files import atomic, write_manifest
from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx, onnx_exporter
from mxfacelm.runtime import store
from mxfacelm.runtime.onnx_engine import ort
from mxfacelm.training.calibration import calibration_batches
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.stem import pack_stem


def to_onnx(net: Network, scratch: Path) -> onnx.ModelProto:
    """Return the network as a graph from `images` (N, H, W, C) in uint8 to its named outputs."""
    height, width, channels = net.input_shape()
    sides = [net.size or None] * 2
    outputs = net(mx.sym.var("input"))
    outputs = outputs if isinstance(outputs, tuple) else [outputs]
    named = [
        mx.sym.identity(out, name=name) for out, name in zip(outputs, net.outputs, strict=True)
    ]
    values = {name: p.list_data()[0].copyto(mx.cpu()) for name, p in net.collect_params().items()}
    with onnx_exporter() as exporter:
        path = exporter.export_model(
            mx.sym.Group(named), values, [(1, channels, height, width)], [np.float32],
            str(scratch / "raw.onnx"), dynamic=True,
            dynamic_input_shapes=[(None, channels, *sides)],
        )  # fmt: skip
    model = onnx.load(path)
    model.ir_version = 8
    graph = model.graph
    # MXNet lists the weights as inputs, which stops their folding, and may reorder the outputs.
    images = helper.make_tensor_value_info("images", TensorProto.UINT8, ["n", *sides, channels])
    graph.ClearField("input")
    graph.input.append(images)
    graph.output.sort(key=lambda output: net.outputs.index(output.name))
    # `standardize`, written so that an int8 graph can take the pixels as they are.
    graph.initializer.append(numpy_helper.from_array(np.array(1 / 64, np.float32), "step"))
    graph.initializer.append(numpy_helper.from_array(np.array(128, np.uint8), "grey"))
    graph.node.insert(0, helper.make_node("Transpose", ["images"], ["planes"], perm=[0, 3, 1, 2]))
    graph.node.insert(
        1, helper.make_node("DequantizeLinear", ["planes", "step", "grey"], ["input"])
    )
    return model


def folded(model: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    """Return the graph with its batch norms and constants folded, in standard operators."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(scratch / "folded.onnx")
    options.log_severity_level = 3
    ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return onnx.load(options.optimized_model_filepath)


def quantized(model: onnx.ModelProto, side: int, scratch: Path) -> onnx.ModelProto:
    """Return the graph in int8, for inputs of this side. What follows its convolutions stays
    in float.

    Weights take 7 bits, so that sums cannot saturate on x86 processors without VNNI.
    """
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        batches = ({"images": images} for images in calibration_batches(side))

        def get_next(self) -> dict[str, Any] | None:
            return next(self.batches, None)

    nodes = model.graph.node
    last = max(i for i, node in enumerate(nodes) if node.op_type == "Relu")
    kinds = ["Conv", "Add", "Relu", "Resize"]
    for i, node in enumerate(nodes):
        node.name = f"{node.op_type}{i}"
    body = [node.name for i, node in enumerate(nodes) if i <= last or node.op_type == "Conv"]
    logging.disable(logging.WARNING)  # it advises the folding that has just been done
    try:
        quantization.quantize_static(
            model, scratch / "int8.onnx", Calibration(), op_types_to_quantize=kinds,
            nodes_to_quantize=body, per_channel=True, reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={
                "CalibMovingAverage": True,
                "CalibMovingAverageConstant": 0.1,
                "TensorQuantOverrides": {
                    "input": [{"scale": np.array(1 / 64, "f"), "zero_point": np.array(128, "B")}]
                },
            },
        )  # fmt: skip
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(scratch / "int8.onnx")


def _require_replaceable(folder: Path, checksums: dict[str, str]) -> None:
    """Refuse to replace a file in `folder`, unless the model there lists it as it still is."""
    listed = {}
    if (folder / store.MANIFEST).exists():
        try:
            listed = store.read_card(folder)["sha256"]
        except Error as error:
            raise Error(f"{folder / store.MANIFEST}: not ours; choose another folder") from error
    for name, new in checksums.items():
        path = folder / name
        if path.exists() and store.checksum(path.read_bytes()) not in (new, listed.get(name)):
            raise Error(f"{path}: not ours, or changed since; choose another folder")


def _save_weights(net: Network, path: Path) -> None:
    """Write the Gluon parameters. Half precision for the kernels moves no point visibly."""
    parameters = net._collect_params_with_prefix()
    values = {name: p.list_data()[0].asnumpy() for name, p in parameters.items()}
    values = {name: v.astype(np.float16) if v.ndim == 4 else v for name, v in values.items()}
    mx.nd.save(str(path), {name: mx.nd.array(v, dtype=v.dtype) for name, v in values.items()})


def _carried(eyes: str, folder: Path) -> str:
    """Return the name of an eye model. One that is not bundled is first copied into `folder`."""
    source = store.find(eyes)
    if source.parent == store.BUNDLED:
        return eyes
    card = store.read_card(source)
    inside = folder / f"eyes-{card['fingerprint'][:8]}"
    if not inside.exists():
        with atomic(inside) as draft:
            draft.mkdir()
            for name in store.MANIFEST, *card["sha256"]:
                shutil.copyfile(source / name, draft / name)
    return inside.name


def export(
    net: Network, recipe: Recipe, folder: Path, layout: Layout | None = None, run: str = ""
) -> None:
    """Write the model into `folder`.

    A network with points of its own needs their `layout`. `run` identifies its training run.
    """
    graphs = net.graphs() if net.has_onnx else {}
    with tempfile.TemporaryDirectory() as name:
        scratch, files = Path(name), [store.WEIGHTS, *(f"{graph}.onnx" for graph in graphs)]
        _save_weights(net, scratch / store.WEIGHTS)
        for graph, part in graphs.items():
            model = folded(to_onnx(part, scratch), scratch)
            if recipe.quantize:
                if part.size and part.size % 4 == 0:
                    pack_stem(model)
                model = quantized(model, part.input_shape()[0], scratch)
            onnx.save(model, scratch / f"{graph}.onnx")
        checksums = {file: store.checksum((scratch / file).read_bytes()) for file in files}
        _require_replaceable(folder, checksums)
        for file in files:
            with atomic(folder / file) as draft:
                shutil.copyfile(scratch / file, draft)
    card = {
        "kind": net.kind,
        "size": net.size,
        "network": recipe.network,
        "options": recipe.options,
        "mirror": recipe.mirror,
        "logits": recipe.loss != "l2",
        "heads": next(iter(net.graphs().values())).outputs,
        "layout": layout_fields(layout),
        "eyes": _carried(recipe.eyes, folder) if recipe.eyes else None,
        "run": run,
        "graphs": list(graphs),
        "sha256": checksums,
    }
    write_manifest(folder / store.MANIFEST, store.FORMAT, card)


def layout_fields(layout: Layout | None) -> dict[str, Any] | None:
    """Return the arguments of `Layout.custom` as JSON values, or None for a standard layout."""
    if layout is None or layout is Layout.of_size(len(layout)):
        return None
    return {"mirror": layout.mirror.tolist(), "template": layout.template.round(5).tolist()}
