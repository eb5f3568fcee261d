"""The example scripts and the notebook, run as a user would run them."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import mxfacelm

EXAMPLES = Path(__file__).parents[2] / "examples"
PHOTOS = Path(mxfacelm.__file__).parent / "photos"


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr()

    return run_example


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Return a video of 8 frames in which a head tilts clockwise by 2° a frame."""
    path = tmp_path_factory.mktemp("clip") / "tilt.avi"
    photo = Image.open(PHOTOS / "astronaut.jpg").crop((96, 0, 352, 256))
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, photo.size)
    for i in range(8):
        video.write(np.asarray(photo.rotate(-2 * i, Image.Resampling.BICUBIC))[..., ::-1])
    video.release()
    return path


@pytest.mark.parametrize("usual", [0.18, 0.35])
def test_each_blink_counts_once_for_narrow_and_wide_eyes(usual):
    openness = np.ones(100)
    openness[10:13] = 0.5, 0.1, 0.4
    openness[40:45] = 0.55, 0.65, 0.5, 0.65, 0.3  # This one wavers about the threshold.
    openness[70:80] = 0.7  # A smile narrows the eyes.
    find_blinks = runpy.run_path(str(EXAMPLES / "count_blinks.py"))["find_blinks"]
    assert find_blinks(usual * openness) == [11, 44]


def test_open_eyes_give_no_blink_and_a_plot(run, clip, tmp_path):
    assert run("count_blinks.py", clip, tmp_path / "a.png").out == "face 0: 0 blinks, at [] s\n"
    assert Image.open(tmp_path / "a.png").size == (1000, 300)


def test_a_folder_is_aligned_with_its_subfolders(run, tmp_path):
    shutil.copytree(PHOTOS, tmp_path / "people" / "nasa")
    messages = run("align_folder.py", tmp_path / "people", tmp_path / "out").err
    crops = {path.name: Image.open(path).size for path in (tmp_path / "out" / "nasa").iterdir()}
    assert crops == {"astronaut.jpg.png": (112, 112), "grace_hopper.jpg.png": (112, 112)}
    assert "rocket.jpg: no face" in messages and "README.md" in messages


def test_head_pose_follows_a_tilt(run, clip):
    rows = np.genfromtxt(run("head_pose.py", clip).out.splitlines(), delimiter=",", names=True)
    assert len(rows) == 8 and not rows["id"].any()
    assert rows["roll"][-1] - rows["roll"][0] == pytest.approx(14, abs=3)
    # The focal length is 201 px and the pupils are 43 px apart, which makes 63 mm at 295 mm.
    assert rows["z_mm"] == pytest.approx(310, rel=0.15)


def test_head_pose_shows_its_axes_until_q_is_pressed(run, clip, monkeypatch):
    shown = []
    monkeypatch.setattr(cv2, "imshow", lambda title, image: shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda delay: ord("q"))
    run("head_pose.py", clip, "--show")
    (image,) = shown
    assert (image == (0, 0, 255)).all(-1).sum() > 40


def test_fine_tuning_gives_a_model_with_the_users_points(run, tmp_path):
    photo = Image.open(PHOTOS / "astronaut.jpg").crop((126, 20, 326, 220))
    points = mxfacelm.Landmarker().detect(photo).points_2d[0, [36, 45, 48, 54, 30, 8]]
    (labelled := tmp_path / "labelled").mkdir()
    for shift, name in enumerate("abcdef"):
        photo.crop((shift, 0, 200, 200)).save(labelled / f"{name}.jpg")
        np.savetxt(labelled / f"{name}.pts", points - (shift, 0) + 1, "%.2f")  # .pts counts from 1.
    other, out = PHOTOS / "grace_hopper.jpg", tmp_path / "out"
    short = "epochs=1", "epoch_size=8", "batch=4", "quantize=false"
    printed = run("fine_tune.py", labelled, out, other, "--mirror", "0:1,2:3", "--set", *short).out
    assert printed.endswith("Faces(1 face, 6 points, ids=[0])\n")
    assert Image.open(out / "result.png").size == Image.open(other).size
    expected = mxfacelm.Landmarker().detect(other).points_2d[:, [36, 45, 48, 54, 30, 8]]
    assert mxfacelm.Landmarker(out / "run").detect(other).points_2d == pytest.approx(
        expected, abs=10
    )


def test_the_notebook_runs_and_stores_no_output(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)
    names = {}
    for cell in json.loads((EXAMPLES / "tour.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            exec("".join(cell["source"]), names)
    assert len(names["faces"]) == 2
    assert [sorted(frame.faces.ids) for frame in names["frames"]] == [[0, 1]] * 10
