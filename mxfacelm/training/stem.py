"""Rewrites an exported graph's first convolution so that it runs several times as fast in int8.

An int8 kernel reads four channels at a time, and is slow on the three of RGB. Four neighbouring
pixels are therefore read as one pixel of 12 channels, which gives two output pixels at once. In
the order (N, H, W, C) both are mere reshapes, and the results stay the same.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def packed_kernel(kernel: np.ndarray) -> np.ndarray:
    """Turn a kernel (C, 3, 3, 3) of stride 2 into the one (2·C, 12, 3, 2) for packed pixels."""
    wide = np.zeros((2, *kernel.shape[:3], 8), kernel.dtype)  # two outputs, from eight pixels
    wide[0, ..., 3:6] = wide[1, ..., 5:8] = kernel
    return wide.reshape(-1, 3, 3, 2, 4).transpose(0, 4, 1, 2, 3).reshape(-1, 12, 3, 2)


def pack_stem(model: onnx.ModelProto) -> None:
    """Rewrite a folded graph in place, if it begins with a 3×3 convolution of stride 2 on RGB."""
    graph = model.graph
    transpose, _, conv, relu = graph.node[:4]
    stored = {each.name: each for each in graph.initializer}
    strides = [list(each.ints) for each in conv.attribute if each.name in ("strides", "pads")]
    if relu.op_type != "Relu" or len(conv.input) < 3 or sorted(strides) != [[1, 1, 1, 1], [2, 2]]:
        return
    kernel, bias = (numpy_helper.to_array(stored[name]) for name in conv.input[1:])
    if kernel.shape[1:] != (3, 3, 3):
        return

    for name, array in zip(conv.input[1:], [packed_kernel(kernel), np.tile(bias, 2)], strict=True):
        stored[name].CopyFrom(numpy_helper.from_array(array, name))
    conv.CopyFrom(
        helper.make_node("Conv", conv.input, conv.output, strides=[2, 1], pads=[1, 1, 1, 0])
    )
    for name, channels in ("packed_shape", 12), ("unpacked_shape", len(bias)):
        graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels]), name))
    result, relu.output[0], transpose.input[0] = relu.output[0], "pairs", "packed"
    unpacking = [
        helper.make_node("Transpose", ["pairs"], ["pair_rows"], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", ["pair_rows", "unpacked_shape"], ["rows"]),
        helper.make_node("Transpose", ["rows"], [result], perm=[0, 3, 1, 2]),
    ]
    for place, node in enumerate(unpacking, 4):
        graph.node.insert(place, node)
    graph.node.insert(0, helper.make_node("Reshape", ["images", "packed_shape"], ["packed"]))
    graph.ClearField("value_info")
