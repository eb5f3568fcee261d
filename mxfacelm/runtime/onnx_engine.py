"""ONNX Runtime, the default engine."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at the first import; it reports by default

import onnxruntime as ort  # noqa: E402

from mxfacelm.runtime.model import Graph  # noqa: E402

ort.disable_telemetry_events()


def onnx_graph(content: bytes, threads: int | None = None) -> Graph:
    """A graph from the bytes of an ONNX file. By default it uses one thread."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or 1
    options.log_severity_level = 3
    session = ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda images: session.run(names, {"images": images})
