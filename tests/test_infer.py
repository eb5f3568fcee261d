"""The command line."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import mxfacelm
from mxfacelm import __main__, outputs
from mxfacelm.common import command
from mxfacelm.inputs.images import read_image
from mxfacelm.outputs.formats import FORMATS, Format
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
    assert np.shape(face["points"]) == (68, 3) and np.shape(face["points_2d"]) == (68, 2)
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
    assert (count("--min-score", 0.6), count("--min-score", 1)) == (2, 0)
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
        "a --start -1",
        "a --start 2 --end 1",
        "a --end nan",
        "a --every 0",
        "a --min-score 50",
        "a --points 4d",
        "a --crop ffhq",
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


def test_a_terminal_gets_progress_bars(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run(photo("a.jpg"), write_clip(Path("a.mp4"), pan(3)))
    text = capsys.readouterr().err
    assert "0/2 [" in text and "0/3 [" in text


@pytest.mark.parametrize("arguments", ["a.jpg", "infer a.jpg", "--format json a.jpg"])
def test_the_word_infer_may_be_left_out(arguments, monkeypatch):
    photo("a.jpg")
    monkeypatch.setattr(sys, "argv", ["mxfacelm", *arguments.split()])
    with pytest.raises(SystemExit, match="0"):
        __main__.main()
    assert len(records("landmarks/a.jpg.json")[0]["faces"]) == 1


def test_version(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mxfacelm", "--version"])
    with pytest.raises(SystemExit, match="0"):
        __main__.main()
    assert capsys.readouterr().out == f"mxfacelm {mxfacelm.__version__}\n"


@pytest.mark.parametrize(("options", "side"), [([], 112), (["--crop", "ffhq"], 1024)])
def test_crops_of_photos_and_video(options, side):
    assert run(photo("a.png"), write_clip(Path("b.mp4"), pan(2)), "--format=crops", *options) == 0
    names = ["a.png.crops/a_0.png", "b.mp4.crops/000000_0.png", "b.mp4.crops/000001_0.png"]
    assert sorted(contents("landmarks")) == names
    crops = np.array([read_image(Path("landmarks", name)) for name in names])
    assert crops.shape == (3, side, side, 3)
    assert np.abs(crops - crops[0].astype(np.int16)).mean() < 12


def test_an_excerpt_keeps_the_whole_videos_frame_numbers_and_times(capsys):
    clip = write_clip(Path("a.mp4"), pan(12))
    results = printed(capsys, clip, "--start", 0.1, "--end", 0.32, "--every", 2)
    assert [(r["frame"], r["time"], len(r["faces"])) for r in results] == [
        (4, 0.16, 1),
        (6, 0.24, 1),
    ]


def test_a_new_format_is_one_file_and_one_line(monkeypatch):
    Path("counts.py").write_text("""
from contextlib import contextmanager

@contextmanager
def writer(path, subject):
    with path.open("w") as file:
        yield lambda frame: print(frame.index, len(frame.faces), file=file)
""")
    monkeypatch.setattr(outputs, "__path__", [*outputs.__path__, str(Path.cwd())])
    monkeypatch.setitem(FORMATS, "counts", Format("counts", ".counts.txt", ".counts.txt"))
    assert run(write_clip(Path("a.mp4"), pan(2)), "--format", "counts") == 0
    assert contents("landmarks") == {"a.mp4.counts.txt": b"0 1\n1 1\n"}
