"""Prepares the process for mxnet-cu112, the build of MXNet for NVIDIA GPUs."""

import ctypes
import os
from importlib.metadata import distributions
from pathlib import Path

from mxfacelm.errors import Error

DRIVER = "libcuda.so.1"

LIBRARIES = (
    "cuda_runtime/lib/libcudart.so.11.0",
    "cublas/lib/libcublas.so.11",
    "cuda_nvrtc/lib/libnvrtc.so.11.2",
    "cudnn/lib/libcudnn.so.8",
    "cufft/lib/libcufft.so.10",
    "curand/lib/libcurand.so.10",
    "cusolver/lib/libcusolver.so.11",
    "nccl/lib/libnccl.so.2",
    "nvtx/lib/libnvToolsExt.so.1",
)
"""What MXNet links against, as NVIDIA's wheels install it below `site-packages/nvidia`."""

SETTINGS = {
    # Fusion compiles kernels at run time for the card's own architecture. NVRTC before 11.8 does
    # not know that of RTX 40 cards, and what 11.8 writes is refused by drivers older than it is.
    "MXNET_USE_FUSION": "0",
    # cuDNN would time all its algorithms again for every new input shape. Faster R-CNN has a new
    # shape for nearly every image, and inference has one for every number of faces.
    "MXNET_CUDNN_AUTOTUNE_DEFAULT": "0",
    # MXNet would warn that the wheels' cuDNN 8.9 is not the very version that it was built with.
    "MXNET_CUDNN_LIB_CHECKING": "0",
}
"""MXNet's environment variables, with the values that they get unless the user has set them."""


def prepare() -> None:
    """If mxnet-cu112 is installed, load its libraries, which the system's loader cannot find."""
    build = next(iter(distributions(name="mxnet-cu112")), None)
    if build is None:
        return
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)
    try:
        ctypes.CDLL(DRIVER)
    except OSError:
        raise Error(
            f"MXNet's GPU build needs NVIDIA's driver, and {DRIVER} was not found: install the "
            "driver, or use an environment with the [cpu] extra in place of [gpu]"
        ) from None
    wheels = Path(str(build.locate_file("nvidia")))
    for library in LIBRARIES:
        path = wheels / library
        try:
            ctypes.CDLL(path if path.exists() else path.name)  # else from a system-wide CUDA 11
        except OSError as error:
            raise Error(f"MXNet's GPU build needs the [cuda11] extra: {error}") from None
