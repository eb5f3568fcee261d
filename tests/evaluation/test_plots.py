import numpy as np
import pytest

from mxfacelm import Error
from mxfacelm.evaluation.plots import plot_error_curves


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".svg", ".pdf"])
def test_a_plot_replaces_an_earlier_plot_and_nothing_else(tmp_path, suffix):
    path = tmp_path / f"errors{suffix}"
    plot_error_curves({"lite": np.ones(3)}, path)
    first = path.read_bytes()
    plot_error_curves({"lite": np.arange(3)}, path)
    assert path.read_bytes() != first

    path.write_bytes(b"a photo")
    with pytest.raises(Error, match="not a plot of ours"):
        plot_error_curves({"lite": np.ones(3)}, path)
    assert path.read_bytes() == b"a photo"
