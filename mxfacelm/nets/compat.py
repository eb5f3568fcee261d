"""Imports MXNet 1.9.1, its ONNX exporter and GluonCV for the rest of the project.

All three are older than Python 3.12 and NumPy 2, and read names that have since been removed. This
module lends them those names for as long as they need them. It edits no installed file, and it
leaves NumPy and ONNX as it found them.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

# MXNet and GluonCV import `distutils`, which has left Python and now comes with setuptools.
import setuptools  # noqa: F401

from mxfacelm.nets import cuda

OPSET = 17
"""The ONNX operator set of exported graphs. MXNet would claim the newest, which runtimes refuse."""

_ABSENT = object()


@contextmanager
def _lent(namespace: dict[str, Any], **names: Any) -> Iterator[None]:
    """Put the names into a namespace for the length of the block."""
    before = {name: namespace.get(name, _ABSENT) for name in names}
    namespace.update(names)
    try:
        yield
    finally:
        namespace.update(before)
        for name in (name for name, value in before.items() if value is _ABSENT):
            del namespace[name]


def _removed(*args: Any, **kwargs: Any) -> None:
    """Stand in for a function that only `mx.np` would call, which this project does not use."""
    raise NotImplementedError("NumPy no longer has this function")


# `import mxnet` copies these constants and functions of NumPy 1 into `mx.np`.
_CONSTANTS = {"NAN": np.nan, "NaN": np.nan, "Inf": np.inf, "PINF": np.inf, "NINF": -np.inf}
_CONSTANTS |= {"PZERO": 0.0, "NZERO": -0.0}
_FUNCTIONS = "alltrue sometrue in1d msort trapz round_ product mirr npv pmt ppmt pv rate"

cuda.prepare()
with _lent(vars(np), **_CONSTANTS, **dict.fromkeys(_FUNCTIONS.split(), _removed)):
    import mxnet as mx
    from mxnet import autograd, gluon, recordio
    from mxnet.gluon import Block, HybridBlock, nn

# For every new array, MXNet looks up `scipy.sparse.csr`, which SciPy 2 removes. With None, it
# behaves as it does where SciPy is not installed: SciPy's sparse matrices are not converted.
mx.nd.utils.spsp = mx.nd.sparse.spsp = None

__all__ = ["Block", "HybridBlock", "autograd", "gluon", "mx", "nn", "recordio"]


@contextmanager
def gluoncv_models() -> Iterator[Any]:
    """Yield `gluoncv.model_zoo`, whose networks must be built inside the block."""
    # GluonCV refuses to load beside PyTorch 2, though none of its PyTorch parts is used here.
    with _lent(sys.modules, torch=None):
        from gluoncv import model_zoo
    with _lent(vars(np), float=float):  # its anchor generator uses `np.float`
        yield model_zoo


@contextmanager
def onnx_exporter() -> Iterator[Any]:
    """Yield `mx.onnx`, which works inside the block and writes operator set `OPSET`."""
    import onnx
    from onnx import helper

    # `onnx.mapping`, two tables between NumPy's types and ONNX's, has been removed.
    to_numpy = {t: helper.tensor_dtype_to_np_dtype(t) for t in helper.get_all_tensor_dtypes()}
    to_onnx = {dtype: t for t, dtype in to_numpy.items()}
    mapping = SimpleNamespace(TENSOR_TYPE_TO_NP_TYPE=to_numpy, NP_TYPE_TO_TENSOR_TYPE=to_onnx)
    make_model = partial(helper.make_model, opset_imports=[helper.make_opsetid("", OPSET)])
    with (
        _lent(vars(onnx), mapping=mapping),
        _lent(vars(onnx.defs), onnx_opset_version=lambda: OPSET),
        _lent(vars(helper), make_model=make_model),
    ):
        yield mx.onnx
