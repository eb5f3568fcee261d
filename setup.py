"""Packaging. The base install runs the bundled models, and docs/install.md explains the extras.

Each lower bound is a version that the tests have been run with.
"""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent

# The version is read as text, because importing the package would need its requirements.
[VERSION] = re.findall(r'__version__ = "(.+)"', (HERE / "mxfacelm/__init__.py").read_text("utf-8"))

# All that training needs except MXNet itself, which pip can only install with `--no-deps`.
TRAINING = [
    "gluoncv>=0.10.5",
    "matplotlib>=3.11",
    "ml_dtypes>=0.7",  # ONNX Runtime quantizes with it, but does not require it
    "msgspec>=0.23",
    "onnx>=1.24",
    "requests>=2.34",  # MXNet imports it
    "safetensors>=0.8",
    "setuptools>=84",  # provides `distutils`, which MXNet and GluonCV import
    "tabulate>=0.10",
    "torchfile>=0.1",
]

# The libraries that mxnet-cu112 links against. mxfacelm/nets/cuda.py loads them.
CUDA_11 = [
    "nvidia-cublas-cu11>=11.11",
    "nvidia-cuda-nvrtc-cu11>=11.8",
    "nvidia-cuda-runtime-cu11>=11.8",
    "nvidia-cudnn-cu11>=8.9,<9",  # MXNet needs libcudnn.so.8
    "nvidia-cufft-cu11>=10.9",
    "nvidia-curand-cu11>=10.3",
    "nvidia-cusolver-cu11>=11.4",
    "nvidia-nccl-cu11>=2.21",
    "nvidia-nvtx-cu11>=11.8",
]

setup(
    name="mxfacelm",
    version=VERSION,
    description="68 facial landmarks, in 3-D and 2-D, in photos and video",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT (code); non-commercial research (weights)",
    python_requires=">=3.14",
    packages=find_packages(include=["mxfacelm*", "data_prep*"]),
    package_data={"mxfacelm": ["py.typed", "weights/*.txt", "weights/*/*", "photos/*"]},
    # The full-size network's Gluon parameters would double the wheel. They stay in the repository.
    exclude_package_data={"mxfacelm": ["weights/paper/*.params"]},
    install_requires=[
        "av>=19.2",
        "h5py>=3.16",
        "locket>=1.0",
        "numpy>=2.6",
        "onnxruntime>=1.32",
        "opencv-python>=4.14,<5",  # OpenCV 5 has no Viola-Jones, which Cai et al.'s method needs
        "orjson>=3.13",
        "pillow>=13.1",
        "pillow-heif>=1.10",
        "rawpy>=0.28",
        "scipy>=1.18",
        "tqdm>=4.70",
    ],
    extras_require={
        "cpu": ["mxnet==1.9.1", *TRAINING],  # 1.9.1 is MXNet's last release
        "gpu": ["mxnet-cu112==1.9.1", *TRAINING, *CUDA_11],
        "training": TRAINING,
        "cuda11": CUDA_11,
        "torch": ["torch>=2.16"],
        "cluster": ["distributed>=2027.1"],
        "dev": [
            "hypothesis>=6.179",
            "import-linter>=2.18",
            "motmetrics>=1.4",
            "mypy>=2.5",
            "psutil>=7.2",
            "pyinstaller>=6.22",
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "ruff>=0.17",
            "trustme>=1.2",
        ],
    },
    entry_points={
        "console_scripts": ["mxfacelm = mxfacelm.__main__:main"],
        "pyinstaller40": ["hook-dirs = mxfacelm._pyinstaller:hook_folders"],
    },
)
