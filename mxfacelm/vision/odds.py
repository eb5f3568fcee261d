"""Conversions between probabilities and log odds."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return the probabilities that these log odds stand for, without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def log_odds(probabilities: np.ndarray | float) -> np.ndarray | np.float64:
    """Return the log odds of probabilities, which stay within ±9.2 even for 0 and 1."""
    return np.log((probabilities + 1e-4) / (1 + 1e-4 - probabilities))
