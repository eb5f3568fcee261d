"""Turns a trained network into a model folder: Gluon parameters, ONNX graphs and a manifest."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mxfacelm.common.files import atomic, write_manifest
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx, onnx_exporter
from mxfacelm.runtime import store
from mxfacelm.runtime.onnx_engine import ort
from mxfacelm.training.data import Sampler, make_batch
from mxfacelm.training.recipes import Recipe


def to_onnx(net: Network, scratch: Path) -> onnx.ModelProto:
    """The network as a graph from `images` (N, H, W, C) in uint8 to its named outputs."""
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
    """The graph with its batch norms and constants folded, in standard operators."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(scratch / "folded.onnx")
    options.log_severity_level = 3
    ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return onnx.load(options.optimized_model_filepath)


def quantized(model: onnx.ModelProto, sampler: Sampler, scratch: Path) -> onnx.ModelProto:
    """The graph in int8, calibrated on training examples. Its last layers stay in float.

    Weights take 7 bits, so that sums cannot saturate on x86 processors without VNNI.
    """
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        batches: Iterator[dict[str, Any]] = (
            {"images": make_batch(sampler, range(i, i + 16), 1)[0]} for i in range(0, 1024, 16)
        )

        def get_next(self) -> dict[str, Any] | None:
            return next(self.batches, None)

    nodes = model.graph.node
    last = max(i for i, node in enumerate(nodes) if node.op_type == "Relu")
    feeds_relu = {node.input[0] for node in nodes if node.op_type in ("Relu", "Add")}
    kinds = ["Conv", "Add", "Relu", "Resize"]
    body = [
        node.name
        for node in nodes[: last + 1]
        if node.op_type in kinds and (node.op_type != "Conv" or node.output[0] in feeds_relu)
    ]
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


def export(net: Network, recipe: Recipe, sampler: Sampler, folder: Path) -> None:
    """Write the model into `folder`. Its manifest comes last."""
    with atomic(folder / store.WEIGHTS) as draft:
        parameters = net._collect_params_with_prefix()
        values = {name: p.list_data()[0].asnumpy() for name, p in parameters.items()}
        # Half precision for the kernels halves the file, and moves no point visibly.
        values = {name: v.astype(np.float16) if v.ndim == 4 else v for name, v in values.items()}
        mx.nd.save(str(draft), {name: mx.nd.array(v, dtype=v.dtype) for name, v in values.items()})
    graphs = net.graphs() if net.has_onnx else {}
    for name, part in graphs.items():
        with tempfile.TemporaryDirectory() as scratch, atomic(folder / f"{name}.onnx") as draft:
            model = folded(to_onnx(part, Path(scratch)), Path(scratch))
            onnx.save(quantized(model, sampler, Path(scratch)) if recipe.quantize else model, draft)
    files = [store.WEIGHTS, *(f"{name}.onnx" for name in graphs)]
    card = {
        "kind": net.kind,
        "size": net.size,
        "network": recipe.network,
        "options": recipe.options,
        "mirror": recipe.mirror,
        "logits": recipe.loss != "l2",
        "graphs": list(graphs),
        "sha256": {file: store.checksum((folder / file).read_bytes()) for file in files},
    }
    write_manifest(folder / store.MANIFEST, store.FORMAT, card)
