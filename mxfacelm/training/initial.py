"""A network's first weights, taken from a trained model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import mx


def embedded(small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Return `large` with `small` in its first channels, which ignore the new input channels."""
    for axis in range(2, 4) if small.ndim == 4 else ():  # A kernel over a whole map is stretched.
        nearest = np.linspace(0, small.shape[axis] - 1, large.shape[axis]).round().astype(int)
        small = small.take(nearest, axis)
    grown = large.copy()
    grown[: len(small)] = 0
    grown[tuple(map(slice, small.shape))] = small
    return grown


def start_from(
    net: Network, path: Path, grow: bool = False, nearest: Sequence[int] | None = None
) -> None:
    """Give an initialized network the Gluon parameters that are stored at `path`.

    With `grow`, the network may be wider or deeper or take larger crops, as in Chen et al.'s
    Net2Net. If it has other points than the stored one, `nearest` gives the old point for each.
    """
    try:
        stored = {name: array.asnumpy() for name, array in mx.nd.load(str(path)).items()}
    except (mx.MXNetError, AttributeError) as error:
        raise Error(f"{path}: not a readable file of Gluon parameters") from error
    stored = net.inherit(net.grown(stored) if grow else stored, nearest)
    parameters = net._collect_params_with_prefix()
    shapes = {name: parameter.shape for name, parameter in parameters.items()}
    if not grow and shapes != {name: array.shape for name, array in stored.items()}:
        raise Error(f"{path}: these are the parameters of another network")
    for name, small in stored.items():
        if name not in shapes or np.less(shapes[name], small.shape)[:2].any():
            raise Error(f"{path}: not a smaller network of this family ({name} does not fit)")
    for name, parameter in parameters.items():
        value = parameter.list_data()[0].asnumpy()
        if name in stored and not isinstance(parameter, mx.gluon.Constant):
            parameter.set_data(mx.nd.array(embedded(stored[name], value)))
        elif name.endswith("gamma"):  # A new block starts out nearly as the identity.
            parameter.set_data(mx.nd.array(0.1 * value))
