"""Tells the user how to add an optional part of the package to the environment that is running."""

import shlex
import sys
from importlib.metadata import distributions
from importlib.util import find_spec

EXTRA_OF_MODULE = {
    "mxnet": "cpu",
    **dict.fromkeys(["gluoncv", "matplotlib", "ml_dtypes", "msgspec", "onnx"], "training"),
    **dict.fromkeys(["requests", "safetensors", "setuptools", "tabulate"], "training"),
    **dict.fromkeys(["dask", "distributed"], "cluster"),
    "torchfile": "training",
    "torch": "torch",
}
"""For each optional module, the extra that brings it."""


def requirements(extra: str) -> list[str]:
    """What setup.py lists for an extra. It is empty if the package runs without being installed."""
    package = next(iter(distributions(name="mxfacelm")), None)
    marker = f'; extra == "{extra}"'
    lines = (package and package.requires) or []
    return [line.removesuffix(marker) for line in lines if line.endswith(marker)]


def how_to_install(extra: str) -> str:
    """Advice that ends in a shell command, which works from any folder.

    The command names the libraries themselves, because mxfacelm is not on PyPI and the folder that
    it came from may be gone. MXNet comes without its dependencies, because it asks for NumPy 1.
    """
    needed = requirements(extra)
    if not needed:
        return f"install mxfacelm with its [{extra}] extra, as docs/install.md shows"
    pip = [sys.executable, "-m", "pip", "install"]
    if not find_spec("pip"):  # uv makes environments without it
        pip = ["uv", "pip", "install", "--python", sys.executable]
    mxnet = [name for name in needed if name.startswith("mxnet")]
    steps = [[*pip, *(name for name in needed if name not in mxnet)]]
    if mxnet:
        steps.append([*pip, "--no-deps", *mxnet])
    return f"install the [{extra}] extra with: {' && '.join(map(shlex.join, steps))}"


def explain_missing(module: str) -> str | None:
    """One line on how to get an optional module, or None if no extra brings it."""
    extra = EXTRA_OF_MODULE.get(module.partition(".")[0])
    if extra in ("cpu", "training") and not find_spec("mxnet"):
        module, extra = "MXNet", "cpu"  # one command then brings all that training needs
    return extra and f"this needs {module}: {how_to_install(extra)}"
