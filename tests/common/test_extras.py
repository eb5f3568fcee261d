import shlex
import sys

import pytest

from mxfacelm.common import extras
from mxfacelm.common.command import describe

METADATA = """Name: mxfacelm
Requires-Dist: numpy>=2.6
Requires-Dist: mxnet==1.9.1; extra == "cpu"
Requires-Dist: onnx>=1.24; extra == "cpu"
Requires-Dist: onnx>=1.24; extra == "training"
Requires-Dist: torch>=2.16; extra == "torch"
"""
PIP = [sys.executable, "-m", "pip", "install"]


@pytest.fixture
def present(monkeypatch, tmp_path):
    """Installs the metadata above, and gives the set of modules that count as importable."""
    (tmp_path / "mxfacelm-1.dist-info").mkdir()
    (tmp_path / "mxfacelm-1.dist-info" / "METADATA").write_text(METADATA)
    monkeypatch.syspath_prepend(tmp_path)
    modules = {"pip"}
    monkeypatch.setattr(extras, "find_spec", modules.__contains__)
    return modules


def advice(module):
    need, _, command = describe(ModuleNotFoundError(name=module)).partition(" with: ")
    return need, shlex.split(command)


@pytest.mark.parametrize("module", ["mxnet", "onnx", "matplotlib.figure"])
def test_without_mxnet_the_command_brings_it_without_its_dependencies(present, module):
    need, words = advice(module)
    assert need.startswith("this needs MXNet")
    assert words == [*PIP, "onnx>=1.24", "&&", *PIP, "--no-deps", "mxnet==1.9.1"]


def test_an_installed_mxnet_is_not_replaced(present):
    present.add("mxnet")
    assert advice("onnx")[1] == [*PIP, "onnx>=1.24"]


def test_an_environment_without_pip_gets_a_command_for_uv(present):
    present.clear()
    assert advice("torch")[1] == ["uv", "pip", "install", "--python", sys.executable, "torch>=2.16"]


def test_a_package_that_is_not_installed_points_to_the_manual(monkeypatch):
    monkeypatch.setattr(extras, "distributions", lambda name: [])
    assert "[cluster] extra, as docs/install.md" in describe(ModuleNotFoundError(name="dask"))


def test_a_module_that_no_extra_brings_is_only_named():
    assert describe(ModuleNotFoundError("No module named 'av'", name="av")).endswith("named 'av'")
