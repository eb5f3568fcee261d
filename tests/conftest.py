import pytest

from mxfacelm.nets.compat import mx  # It makes MXNet importable, so it precedes any test's imports.


@pytest.fixture(autouse=True)
def seeded_mxnet():
    """Give every test the same random weights, whichever tests ran before it."""
    mx.random.seed(0)
