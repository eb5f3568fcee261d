"""Packaging. The base install runs the bundled models; `[cpu]` or `[gpu]` adds training."""

from pathlib import Path

from setuptools import find_packages, setup

# MXNet 1.9.1 needs a NumPy that still has `np.bool`, hence Python 3.11 or older.
TRAINING = [
    "gluoncv",
    "numpy<1.24",
    "onnx>=1.17,<1.18",
    "matplotlib",
    "ml_dtypes",  # ONNX Runtime quantizes with it, and does not ask for it
    "safetensors",
    "tabulate",
    "torchfile",
]

setup(
    name="mxfacelm",
    version="0.2.0",
    description="68 3-D facial landmarks in photos and video",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT (code); non-commercial research (weights)",
    python_requires=">=3.14",
    packages=find_packages(include=["mxfacelm*", "data_prep*"]),
    package_data={"mxfacelm": ["py.typed", "weights/*.txt", "weights/*/*", "photos/*"]},
    install_requires=[
        "av>=14",
        "h5py",
        "numpy",
        "onnxruntime>=1.18",
        "opencv-python>=4.8,<5",  # 5 has no Viola-Jones
        "orjson",
        "pillow>=11.3",
        "pillow-heif",
        "scipy",
        "tqdm",
    ],
    extras_require={
        "cpu": ["mxnet==1.9.1", *TRAINING],
        "gpu": ["mxnet-cu112==1.9.1", *TRAINING],
        "cluster": ["distributed"],
        "dev": ["hypothesis", "mypy", "pytest", "ruff"],
    },
    entry_points={"console_scripts": ["mxfacelm = mxfacelm.__main__:main"]},
)
