"""The preview window."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from mxfacelm import Error
from tests.inputs.samples import pan, write_clip
from tests.jobs.runs import photo, records, run, start


@pytest.fixture
def shown(monkeypatch):
    """The pictures that would have gone to a window."""
    pictures = []
    monkeypatch.setattr("mxfacelm.jobs.run.require_display", lambda: None)
    monkeypatch.setattr(cv2, "imshow", lambda title, image: pictures.append(image))
    return pictures


def test_each_frame_is_shown_until_q_and_is_kept(shown, monkeypatch):
    monkeypatch.setattr(cv2, "waitKey", lambda delay: ord("q") if len(shown) == 3 else -1)
    assert run(write_clip(Path("a.mp4"), pan(9)), "--show") == 130
    assert len(shown) == len(records("landmarks/a.mp4.jsonl")) == 3


def test_ctrl_c_ends_the_wait_for_a_key(shown, monkeypatch):
    monkeypatch.setattr(cv2, "waitKey", lambda delay: signal.raise_signal(signal.SIGINT) or -1)
    assert run(photo("a.jpg"), photo("b.jpg"), "--show") == 130
    assert len(shown) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_an_empty_display_is_named(monkeypatch):
    monkeypatch.setenv("DISPLAY", "")
    with pytest.raises(Error, match="needs a display"):
        run("a.jpg", "--show")


def test_opencv_is_imported_before_pyav():
    """In the other order, OpenCV's window hangs on Linux."""
    program = """
import sys
order = []
sys.addaudithook(lambda event, details: event == "import" and order.append(details[0]))
import mxfacelm.infer, mxfacelm.outputs.encoding
sys.exit(order.index("av") < order.index("cv2"))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_a_video_plays_in_a_real_window():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "320x320x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        environment = {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}
        job = start(write_clip(Path("a.mp4"), pan(3)), "--show", env=environment)
        try:
            messages = job.communicate(timeout=120)[1]
        finally:
            job.kill()
            server.terminate()
    assert job.returncode == 0, messages
    assert len(records("landmarks/a.mp4.jsonl")) == 3
