"""The arithmetic of the Muon optimizer."""

from typing import Any


def is_kernel(shape: tuple[int, ...]) -> bool:
    """Whether Muon updates a parameter of this shape: a convolution that mixes channels."""
    return len(shape) == 4 and min(shape[:2]) > 1


def muon_step(direction: Any) -> Any:
    """A kernel's descent direction with its singular values made about equal (by Newton-Schulz
    iteration), at the size of one of Adam's steps, so that one learning rate serves both.
    """
    x = direction.reshape(len(direction), -1)
    tall = x.shape[0] > x.shape[1]
    x = (x.T if tall else x) / ((x * x).sum() + 1e-20) ** 0.5
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * (gram @ gram) - 4.7750 * gram) @ x
    return 0.2 * x.shape[1] ** 0.5 * (x.T if tall else x).reshape(direction.shape)
