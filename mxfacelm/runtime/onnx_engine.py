"""Runs networks on ONNX Runtime, the default engine."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # must be set before the first import

import onnxruntime as ort  # noqa: E402

from mxfacelm.runtime.model import Graph  # noqa: E402

ort.disable_telemetry_events()


def onnx_graph(content: bytes, threads: int | None = None) -> Graph:
    """Return a graph that runs the bytes of an ONNX file, by default on one thread."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or 1
    options.log_severity_level = 3
    session = ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda images: session.run(names, {"images": images})
