"""Starting a network from a smaller one of its family, after Chen et al.'s Net2Net."""

from pathlib import Path

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx


def embedded(small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """`large`, with `small` in its first channels. They do not yet listen to the new channels."""
    for axis in range(2, small.ndim):  # a kernel that spans a larger input is stretched
        nearest = np.linspace(0, small.shape[axis] - 1, large.shape[axis]).round().astype(int)
        small = small.take(nearest, axis)
    grown = large.copy()
    grown[: len(small)] = 0
    grown[tuple(map(slice, small.shape))] = small
    return grown


def grow(net: Network, path: Path) -> None:
    """Put the parameters at `path` into a network that is wider, deeper or takes larger crops."""
    stored = {name: value.asnumpy() for name, value in mx.nd.load(str(path)).items()}
    parameters = net._collect_params_with_prefix()
    for name, small in stored.items():
        if name not in parameters or np.less(parameters[name].shape, small.shape)[:2].any():
            raise Error(f"{path}: not a smaller network of this family ({name} does not fit)")
    for name, parameter in parameters.items():
        value = parameter.list_data()[0].asnumpy()
        if name in stored and not isinstance(parameter, mx.gluon.Constant):
            parameter.set_data(mx.nd.array(embedded(stored[name], value)))
        elif name.endswith("gamma"):  # new pairs start out nearly as the identity
            parameter.set_data(mx.nd.array(0.1 * value))
