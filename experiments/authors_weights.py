"""Turns the graph and parameters that Hoang et al. published into a model folder."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from experiments import smoke
from experiments.matching import Layer, paired, read_layers
from mxfacelm.common import command
from mxfacelm.errors import Error
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets import get_model
from mxfacelm.nets.base import Network, standardize
from mxfacelm.nets.compat import mx
from mxfacelm.runtime.gluon_engine import gluon_graph
from mxfacelm.training.exporting import export
from mxfacelm.training.recipe import Recipe

type Values = dict[str, np.ndarray]

RELEASED = Recipe("released")
TOLERANCE = 1e-3
"""How far the two graphs' maps may differ, as a share of their range. It allows for rounding."""


def read_checkpoint(graph: Path, parameters: Path) -> tuple[mx.sym.Symbol, Values]:
    """Return the symbol and the parameters by name, from the two files of an MXNet checkpoint."""
    try:
        symbol = mx.sym.load_json(graph.read_text("utf-8"))
    except (mx.MXNetError, ValueError) as error:
        raise Error(f"{graph}: damaged, or not an MXNet graph") from error
    try:
        stored = mx.nd.load_frombuffer(parameters.read_bytes())
        # A checkpoint puts "arg:" or "aux:" before each name.
        return symbol, {name.split(":", 1)[-1]: array.asnumpy() for name, array in stored.items()}
    except (mx.MXNetError, AttributeError) as error:
        raise Error(f"{parameters}: damaged, or not a file of MXNet parameters") from error


def _epsilon(batch_norm: Layer) -> float:
    return float(batch_norm.attributes.get("eps", 1e-3))  # the operator's own default


def translated(theirs: Layer, ours: Layer, values: Values) -> list[np.ndarray]:
    """Return the parameters with which our layer does what theirs does.

    Their network takes BGR pixels from 0 to 255, and ours takes standardized RGB. The first batch
    norm absorbs the standardization, and it and the first convolution reverse their channels.
    """
    arrays = [values[name] for name in theirs.parameters]
    if ours.operator == "Convolution" and arrays[0].shape[1] == 3:
        return [arrays[0][:, ::-1], *arrays[1:]]
    if ours.operator != "BatchNorm":
        return arrays
    gamma, beta, mean, variance = arrays
    variance = variance + _epsilon(theirs)
    if len(mean) == 3:
        black, one = standardize(np.arange(2).reshape(2, 1, 1, 1)).ravel()
        step = one - black
        mean, variance = black + step * mean, step**2 * variance
        gamma, beta, mean, variance = np.flip([gamma, beta, mean, variance], 1)
    return [gamma, beta, mean, variance - _epsilon(ours)]


def copy_parameters(symbol: mx.sym.Symbol, values: Values, net: Network) -> None:
    """Give an initialized network the parameters of a graph that has the same structure."""
    parameters = net.collect_params()
    current = {name: parameter.data() for name, parameter in parameters.items()}
    last_layers = read_layers(symbol, values), read_layers(net(mx.sym.var("data")), current)
    for theirs, ours in paired(*last_layers):
        for name, array in zip(ours.parameters, translated(theirs, ours, values), strict=True):
            parameters[name].set_data(mx.nd.array(array.reshape(parameters[name].shape)))


def their_maps(symbol: mx.sym.Symbol, values: Values, images: np.ndarray) -> np.ndarray:
    """Run the authors' own graph on RGB crops (N, H, W, 3), and return its score maps."""
    arrays = {name: mx.nd.array(array) for name, array in values.items()}
    arrays["data"] = mx.nd.array(images[..., ::-1].transpose(0, 3, 1, 2))
    return symbol.bind(mx.cpu(), arrays, aux_states=arrays).forward()[-1].asnumpy()


def convert(graph: Path, parameters: Path, folder: Path, recipe: Recipe = RELEASED) -> float:
    """Write the model folder, if both graphs give the same maps for a bundled portrait.

    Return the largest difference between their maps, as a share of the maps' range.
    """
    symbol, values = read_checkpoint(graph, parameters)
    if absent := set(symbol.list_inputs()) - values.keys() - {"data"}:
        raise Error(f"{parameters}: has no {min(absent)}, which {graph.name} needs")
    net = get_model(recipe.network, **recipe.options)
    net.initialize()
    face = next(smoke.samples())
    images, run = crop(face.decode(), Roi.of_points(face.points), net.size)[None], gluon_graph(net)
    run(images)  # the first pass fixes the shapes of the parameters
    try:
        copy_parameters(symbol, values, net)
    except Error as error:
        raise Error(f"{graph}: {error}") from error
    expected = their_maps(symbol, values, images)
    difference = float(np.abs(run(images)[0] - expected).max() / np.ptp(expected))
    if not difference <= TOLERANCE:
        raise Error(f"{graph}: our network gives other maps with these parameters")
    export(net, recipe, folder)
    return difference


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("graph", type=Path, help="their HGFPN-symbol.json")
    add("parameters", type=Path, help="their HGFPN-0000.params")
    add("-o", "--output", type=Path, default=Path("runs/authors"), help="default: runs/authors")
    args = parser.parse_args(argv)
    difference = convert(args.graph, args.parameters, args.output)
    print(f"Wrote {args.output}. The two graphs' maps differ by {difference:.0e} of their range.")


if __name__ == "__main__":
    command.run(main)
