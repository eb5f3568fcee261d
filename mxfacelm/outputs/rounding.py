"""How many decimal places the text formats keep."""

import numpy as np

COORDINATE_PLACES = 2
"""For pixels and degrees. A hundredth of either is far below the models' error."""
RATIO_PLACES = 3
"""For probabilities and openness, which lie between 0 and about 1."""


def rounded(values: np.ndarray, places: int) -> np.ndarray:
    """Return contiguous float32, which orjson needs and prints with the fewest digits."""
    return np.ascontiguousarray(values, np.float32).round(places)
