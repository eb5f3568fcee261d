import pytest

import mxfacelm
from tests.jobs.standin import StandIn


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stand_in(monkeypatch):
    """Run jobs without the networks. The class is this test's own, so it may be changed."""
    monkeypatch.setattr(mxfacelm, "Landmarker", type("StandIn", (StandIn,), {}))
    return mxfacelm.Landmarker
