import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from mxfacelm import Error
from mxfacelm.common import command
from mxfacelm.inputs.images import read_image
from tests.inputs.samples import PHOTOS, pan, portrait, write_clip
from tests.jobs.runs import contents, photo, records, run


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(capsys, *arguments):
    assert run(*arguments, "--stdout") == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_photo_gives_an_overlay_and_a_record():
    assert run(PHOTOS / "grace_hopper.jpg") == 0
    assert set(contents(".")) == {
        f"landmarks/grace_hopper.jpg.{e}" for e in ("json", "overlay.jpg")
    }
    (record,) = records("landmarks/grace_hopper.jpg.json")
    (face,) = record["faces"]
    assert np.shape(face["points"]) == (68, 3)
    assert face["points"][30][:2] == pytest.approx([268, 228], abs=20)  # the tip of the nose
    assert read_image("landmarks/grace_hopper.jpg.overlay.jpg").shape == (600, 512, 3)


def test_no_face_is_an_empty_result(capsys):
    results = printed(capsys, PHOTOS / "rocket.jpg", PHOTOS / "coffee.jpg")
    assert [record["faces"] for record in results] == [[], []]
    assert not list(Path().iterdir())


def test_a_video_gives_a_record_for_every_frame_in_every_format():
    write_clip(Path("a.mp4"), [*pan(3), *[0 * portrait()] * 5])
    assert run("a.mp4", "--format", "overlay,json,csv,pts,h5", "-o", "out") == 0
    results = records("out/a.mp4.jsonl")
    assert [(r["frame"], r["time"]) for r in results] == [(i, i / 25) for i in range(8)]
    assert [face["id"] for r in results[:3] for face in r["faces"]] == [0, 0, 0]
    assert not results[-1]["faces"]
    endings = "overlay.mp4", "csv", "h5", "points/000002_0.pts"
    assert {f"a.mp4.{ending}" for ending in endings} < set(contents("out"))


def test_options_reach_the_search(capsys):
    def count(*options):
        return len(printed(capsys, "two.png", *options)[0]["faces"])

    cv2.imwrite("two.png", np.hstack([portrait()] * 2)[..., ::-1])
    assert (count(), count("--max-faces", 1), count("--min-face", 200)) == (2, 1, 0)
    assert count("--detector", "viola-jones") == 2
    boxes = "--box", "247,80,342,170", "--box=55,80,150,170"
    right, left = printed(capsys, "two.png", *boxes)[0]["faces"]
    assert left["box"][2] < 192 < right["box"][0]


def test_options_reach_the_tracker(capsys):
    clip = write_clip(Path("a.mp4"), [np.hstack([image] * 2) for image in pan(4)])
    assert printed(capsys, clip) != printed(capsys, clip, "--no-smooth")
    (face,) = printed(capsys, clip, "--box", "247,80,342,170", "--max-faces", 1)[-1]["faces"]
    assert face["box"][0] > 192


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "a --format jpg",
        "a --box 1,2,3",
        "a --box 9,9,5,20",
        "a --box 0,0,inf,5",
        "a --jobs 0",
        "a --min-face -1",
        "a --min-face 4",
        "a --max-faces 2000",
        "a --stdout -o out",
        "a --stdout --format csv",
        "a --jobs 2 --cluster b",
        "a --jobs 2 --show",
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.jpg", "missing.jpg: No such file"),
        ("notes.txt", "notes.txt: holds no video"),
        ("a.jpg --model nothing", "nothing"),
        ("a.jpg --cluster 127.0.0.1:0", "this needs distributed: install "),
    ],
)
def test_a_fault_is_one_line_and_exits_with_1(arguments, message, capsys, monkeypatch):
    photo("a.jpg"), Path("notes.txt").write_text("Some notes.\n" * 300)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "mxfacelm.jobs.cluster", raising=False)
    with pytest.raises(SystemExit, match="1"):
        command.run(lambda: run(*arguments.split()))
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_show_draws_each_frame_until_q_and_keeps_them(monkeypatch):
    shown = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(cv2, "imshow", lambda title, image: shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda delay: ord("q") if len(shown) == 3 else -1)
    assert run(write_clip(Path("a.mp4"), pan(9)), "--show") == 130
    assert len(shown) == len(records("landmarks/a.mp4.jsonl")) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_show_without_a_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(Error, match="needs a display"):
        run("a.jpg", "--show")


def test_a_terminal_gets_progress_bars(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run(photo("a.jpg"), write_clip(Path("a.mp4"), pan(3)))
    text = capsys.readouterr().err
    assert "0/2 [" in text and "0/3 [" in text


def test_a_default_run_opens_no_socket_and_imports_nothing_slow():
    program = """
import sys
sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
from mxfacelm import infer
slow = {"mxnet", "av", "h5py", "tqdm", "pillow_heif", "distributed", "scipy", "multiprocessing"}
print(infer.main(["a.jpg"]), sorted(slow & sys.modules.keys()), infer.main(["a.mp4"]), sockets)
"""
    photo("a.jpg"), write_clip(Path("a.mp4"), pan(3))
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 [] 0 []\n"
