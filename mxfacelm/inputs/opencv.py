"""The parts of OpenCV's input that the readers share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import cv2
import numpy as np


@contextmanager
def silenced() -> Iterator[None]:
    """Keep OpenCV from printing its own account of a fault that we report as an `Error`."""
    log = cv2.utils.logging  # type: ignore[attr-defined]
    level = log.setLogLevel(log.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        log.setLogLevel(level)


def decode_deep(file: BinaryIO, page: int = 0) -> np.ndarray:
    """Decode a page with 16-bit or float samples to (H, W) or RGB(A) (H, W, 3 or 4).

    Pillow would keep only the upper 8 bits of colour samples, and can't read float colour at all.
    """
    if isinstance(file, io.BytesIO):
        data = np.frombuffer(file.getvalue(), np.uint8)
    else:
        data = np.memmap(file, np.uint8, "r")
    with silenced():
        decoded, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not decoded:
        raise ValueError("its samples can't be decoded")
    samples = pages[0]
    if samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return samples
