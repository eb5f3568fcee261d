import ctypes
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mxfacelm.errors import Error
from mxfacelm.nets import cuda

# It runs in a new process, because this one has imported MXNet already.
USE_EVERY_PART = """
import sys, warnings
import numpy as np, onnx, onnx.defs, onnx.helper, scipy.sparse
from types import ModuleType

def names():  # submodules are left out, since they appear whenever something imports them
    modules = np, onnx, onnx.defs, onnx.helper
    every = (((m.__name__, key), value) for m in modules for key, value in vars(m).items())
    return {key: id(value) for key, value in every if not isinstance(value, ModuleType)}

before = names()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    from mxfacelm.nets import compat
    assert names() == before, names().items() ^ before.items()
    with compat.gluoncv_models():
        assert np.float is float
    try:
        with compat.onnx_exporter():
            assert onnx.helper.make_model(onnx.GraphProto()).opset_import[0].version == 17
            raise KeyError
    except KeyError:
        pass
    assert compat.mx.nd.array([1, 2]).sum().asscalar() == 3
assert names() == before, names().items() ^ before.items()
assert "torch" not in sys.modules
assert not [str(each.message) for each in caught if "scipy" in str(each.message).lower()]

# As in SciPy 2:
sys.modules["scipy.sparse.csr"] = scipy.sparse.csr = None
assert compat.mx.nd.array(np.eye(2)).shape == compat.mx.nd.sparse.csr_matrix(np.eye(2)).shape

ignoring = [each for each in warnings.filters if each[0] == "ignore"]
assert not [each for each in ignoring if each[2] is Warning and not each[1] and not each[3]]
"""


def test_numpy_and_onnx_are_left_as_found_and_scipy_2_is_no_threat():
    done = subprocess.run(
        [sys.executable, "-c", USE_EVERY_PART],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture
def gpu_build(monkeypatch, tmp_path):
    """Pretends that mxnet-cu112 is installed in `tmp_path`, and notes what gets loaded."""
    state = SimpleNamespace(loaded=[], absent=set())

    def load(library):
        if str(library) in state.absent:
            raise OSError(f"{library}: cannot open shared object file")
        state.loaded.append(str(library))

    build = SimpleNamespace(locate_file=tmp_path.joinpath)
    monkeypatch.setattr(cuda, "distributions", lambda name: [build])
    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr(os, "environ", {})
    return state


def test_the_wheels_libraries_come_before_those_of_the_system(gpu_build, tmp_path):
    cudnn = tmp_path / "nvidia/cudnn/lib/libcudnn.so.8"
    cudnn.parent.mkdir(parents=True)
    cudnn.touch()
    cuda.prepare()
    assert {str(cudnn), "libnccl.so.2"} <= set(gpu_build.loaded)
    assert "libcudnn.so.8" not in gpu_build.loaded


def test_fusion_and_autotuning_are_off_unless_the_user_asks(gpu_build):
    cuda.prepare()
    assert os.environ["MXNET_USE_FUSION"] == os.environ["MXNET_CUDNN_AUTOTUNE_DEFAULT"] == "0"
    os.environ["MXNET_USE_FUSION"] = "1"
    cuda.prepare()
    assert os.environ["MXNET_USE_FUSION"] == "1"


@pytest.mark.parametrize(
    ("library", "message"), [("libcuda.so.1", "NVIDIA's driver"), ("libcudnn.so.8", "cuda11")]
)
def test_a_missing_library_is_named_with_its_remedy(gpu_build, library, message):
    gpu_build.absent.add(library)
    with pytest.raises(Error, match=f"{message}.*{library}"):
        cuda.prepare()


def test_the_cpu_build_needs_no_preparation(gpu_build, monkeypatch):
    monkeypatch.setattr(cuda, "distributions", lambda name: [])
    cuda.prepare()
    assert not gpu_build.loaded and "MXNET_USE_FUSION" not in os.environ
