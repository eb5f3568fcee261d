"""Each input is found once and gets a name of its own, and a bad one harms no other."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from mxfacelm import Error
from mxfacelm.jobs.inputs import find
from tests.inputs.samples import pan, portrait, truncate, write_clip
from tests.jobs.runs import contents, photo, records, run
from tests.jobs.standin import FRAMES, tiny


def sources():
    paths = Path("landmarks").rglob("*.json")
    return {p.relative_to("landmarks").as_posix(): records(p)[0]["source"] for p in paths}


def test_bad_files_are_named_and_the_rest_go_on(capsys):
    truncate(photo("in/broken.jpg"), 0.5)
    Path("in/empty.png").touch()
    for name in "text.jpg", "notes.txt", "line\nbreak.mp4", "._good.jpg":
        Path("in", name).write_text("Not a picture.")
    Path("in/link.jpg").symlink_to("nowhere")
    photo("in/z/good.jpg")
    assert run("in", "--format", "json") == 1
    *faults, summary = capsys.readouterr().err.splitlines()
    names = "broken.jpg", "empty.png", r"line\nbreak.mp4", "link.jpg", "notes.txt", "text.jpg"
    assert [line.split(": ")[1] for line in faults] == [f"in/{name}" for name in names]
    assert "1 done, 5 failed, 1 ignored" in summary
    assert list(contents("landmarks")) == ["z/good.jpg.json"]


def test_a_truncated_video_keeps_its_good_frames_and_is_never_called_finished(capsys):
    truncate(write_clip(Path("a.mkv"), pan(30), options={"g": "3"}), 0.5)
    for _ in range(2):
        assert run("a.mkv") == 1
        assert "a.mkv: ended early" in capsys.readouterr().err
        assert 10 < len(records("landmarks/a.mkv.jsonl")) < 20


def test_namesakes_in_one_run():
    names = ["a/1.jpg", "b/1.jpg", "a/1.png"]
    assert run(*map(photo, names)) == 0
    assert sources() == {f"{name}.json": name for name in names}


def test_namesakes_in_separate_runs():
    for name in "a/1.jpg", "b/1.jpg", "a/1.jpg", "b/1.jpg":
        assert run(photo(name)) == 0
    assert sources() == {"1.jpg.json": "a/1.jpg", "1.jpg~2.json": "b/1.jpg"}


def test_the_users_own_files_are_never_overwritten():
    photo("in/a.jpg"), photo("in/a.jpg.overlay.jpg", 9)
    Path("in/a.jpg.json").write_text("A photo service's notes.")
    before = contents("in")
    assert run("in", "-o", "in") == 0
    assert before.items() < contents("in").items()
    assert records("in/a.jpg~2.json")[0]["source"] == "in/a.jpg"


@pytest.mark.parametrize("output", ["in", "in/out"])
def test_results_are_never_taken_as_input(output, capsys):
    photo("in/a.jpg"), write_clip(Path("in/b.mp4"), pan(2))
    run("in", "-o", output, "--format", "overlay,json,csv,pts,h5,crops")
    before = contents("in")
    assert run("in", "-o", output) == run(*Path("in").iterdir(), "-o", output) == 0
    assert contents("in") == before
    capsys.readouterr()
    run("in", "-o", "elsewhere")
    assert "2 done;" in capsys.readouterr().err


def test_each_file_is_found_once_and_stays_inside_the_output_folder(monkeypatch):
    photo("in/a.jpg"), photo("in/deep/b.jpg"), photo("in/.hidden.jpg")
    Path("in/deep/loop").symlink_to("..")
    monkeypatch.chdir("in/deep")
    tasks = find(["..", "../a.jpg", "b.jpg", "..", ".", "../.hidden.jpg"])
    assert [task.name.as_posix() for task in tasks] == ["a.jpg", "deep/b.jpg", ".hidden.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_long_or_not_unicode():
    names = [
        "東" * 80 + "1.jpg",
        "東" * 80 + "2.jpg",
        "n" * 251 + ".jpg",
        os.fsdecode(b"caf\xe9.jpg"),
    ]
    clip = write_clip(Path("a.mp4"), pan(2)).rename(os.fsdecode(b"caf\xe9.mp4"))
    assert run(*map(photo, names), clip, "--format", "overlay,json,csv,pts,h5,crops") == 0
    assert sorted(sources().values()) == sorted(names)


def test_a_folder_without_pictures_is_a_fault():
    Path("in").mkdir()
    with pytest.raises(Error, match="found no photo or video in in"):
        run("in")


@pytest.mark.parametrize(
    "fault",
    [
        lambda: cv2.resize(np.empty((0, 0)), (1, 1)),
        lambda: b"caf\xe9".decode(),
        lambda: np.empty(2**60, np.uint8),
        lambda: Path("n" * 300).touch(),
    ],
    ids=["opencv", "text", "memory", "system"],
)
def test_whatever_one_input_raises_is_one_line_and_the_rest_go_on(fault, stand_in, capsys):
    detect = stand_in.detect
    stand_in.detect = lambda self, image, **_: (
        fault() if image.shape[1] == 18 else detect(self, image)
    )
    inputs = tiny("a.jpg", 18), tiny("b.mp4", 18), tiny("c.jpg")
    assert run(*inputs, "--format", "json") == 1
    *faults, summary = capsys.readouterr().err.splitlines()
    assert [line.split(": ")[1] for line in faults] == ["a.jpg", "b.mp4"]
    assert "1 done, 2 failed" in summary and list(contents("landmarks")) == ["c.jpg.json"]


def test_a_fault_in_mid_video_keeps_the_frames_before_it(stand_in, capsys):
    stand_in.on_frame = lambda index: 1 / (FRAMES - 1 - index)
    assert run(tiny("a.mp4"), "--format", "json") == 1
    assert "a.mp4: ZeroDivisionError" in capsys.readouterr().err
    assert len(records("landmarks/a.mp4.jsonl")) == FRAMES - 1


def test_each_page_of_a_tiff_gets_a_record():
    first, second = (Image.fromarray(image) for image in (portrait(), portrait(240, 280)))
    first.save("a.tif", save_all=True, append_images=[second])
    assert run("a.tif") == 0
    pages = records("landmarks/a.tif.jsonl")
    assert [(r["frame"], r["width"], len(r["faces"])) for r in pages] == [(0, 192, 1), (1, 240, 1)]


def test_numbered_images_are_one_video_that_is_redone_when_it_grows(stand_in, capsys):
    def redone():
        assert run("f_%04d.png") == 0
        return "1 done" in capsys.readouterr().err

    tiny("f_0001.png"), tiny("f_0002.png")
    assert redone() and not redone()
    tiny("f_0003.png")
    assert redone() and len(records("landmarks/f_%04d.png.jsonl")) == 3
    assert sorted(contents("landmarks")) == ["f_%04d.png.jsonl", "f_%04d.png.overlay.mp4"]


def test_a_video_with_a_hole_gives_the_frames_around_it_and_fails(stand_in, capsys):
    data = write_clip(Path("a.mkv"), pan(40), options={"g": "5"}).read_bytes()
    third = len(data) // 3
    Path("a.mkv").write_bytes(data[:third] + bytes(third) + data[2 * third :])
    assert run("a.mkv", "--format", "json") == 1
    assert "a.mkv: is damaged" in capsys.readouterr().err
    times = [record["time"] for record in records("landmarks/a.mkv.jsonl")]
    assert len(times) < 40 and (times[0], times[-1]) == (0, 1.56)
