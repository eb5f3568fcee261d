"""A job replaces only its own unchanged files, and never leaves less than there was."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from mxfacelm import Error
from tests.jobs.runs import contents, records, run
from tests.jobs.standin import FRAMES, tiny

pytestmark = pytest.mark.usefixtures("stand_in")


def names(folder="landmarks"):
    return sorted(contents(folder))


def model_of(path):
    """Return the number of the stand-in model that made a JSON result."""
    return records(path)[0]["faces"][0]["points"][0][1]


def act_at_frame_1(stand_in, action):
    stand_in.on_frame = lambda index: index == 1 and action()


@pytest.mark.parametrize("ending", ["csv", "h5"])
def test_a_users_file_keeps_its_name_when_a_run_adds_that_format(ending, capsys):
    run(tiny("a.jpg"), "--format", "json")
    Path(f"landmarks/a.jpg.{ending}").write_text("mine")
    for model in "m1", "m2":
        assert run("a.jpg", "--format", ending, "--model", model) == 0
        assert f"written as a.jpg~2.{ending}" in capsys.readouterr().err
    assert names() == [f"a.jpg.{ending}", "a.jpg.json", f"a.jpg~2.{ending}"]
    assert Path(f"landmarks/a.jpg.{ending}").read_text() == "mine"


def test_a_users_file_in_a_folder_of_results_outlasts_a_rerun():
    run(tiny("a.jpg"), "--format", "pts")
    before = contents("landmarks")["a.jpg.points/a_0.pts"]
    Path("landmarks/a.jpg.points/a_1.pts").write_text("mine")
    run("a.jpg", "--format", "pts", "--model", "m1")
    assert names() == ["a.jpg.points/a_0.pts", "a.jpg.points/a_1.pts"]
    first, second = (contents("landmarks")[name] for name in names())
    assert first != before and second == b"mine"


def test_an_edit_that_keeps_size_and_time_is_not_overwritten():
    run(tiny("a.jpg"), "--format", "json")
    path = Path("landmarks/a.jpg.json")
    status, edited = path.stat(), path.read_bytes().replace(b'"id":0', b'"id":7')
    path.write_bytes(edited)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    run("a.jpg", "--format", "json", "--model", "m1")
    assert path.read_bytes() == edited and model_of("landmarks/a.jpg~2.json") == 1


def test_a_file_that_the_user_saves_during_the_run_is_not_overwritten(stand_in):
    act_at_frame_1(stand_in, lambda: Path("landmarks/a.mp4.jsonl").write_text("mine"))
    assert run(tiny("a.mp4"), "--format", "json") == 0
    assert Path("landmarks/a.mp4.jsonl").read_text() == "mine"
    assert len(records("landmarks/a.mp4~2.jsonl")) == FRAMES


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_rerun_leaves_complete_results(number, stand_in, capsys):
    run(tiny("a.mp4"), "--format", "json,pts,overlay")
    before = contents("landmarks")
    act_at_frame_1(stand_in, lambda: signal.raise_signal(number))
    assert run("a.mp4", "--format", "json", "--model", "m1") == 130
    assert contents("landmarks") == before
    assert "its earlier results are kept" in capsys.readouterr().err


def test_a_rerun_that_fails_half_way_is_written_beside_complete_results(stand_in):
    def fail():
        raise Error("damaged")

    run(tiny("a.mp4"), "--format", "json")
    act_at_frame_1(stand_in, fail)
    assert run("a.mp4", "--format", "json", "--model", "m1") == 1
    assert [len(records(f"landmarks/{name}")) for name in names()] == [FRAMES, 1]
    del stand_in.on_frame
    assert run("a.mp4", "--format", "json", "--model", "m1") == 0
    assert names() == ["a.mp4.jsonl"] and model_of("landmarks/a.mp4.jsonl") == 1


def test_an_excerpt_never_replaces_the_whole_video():
    for options in [], ["--every", 2], [], ["--every", 2]:
        assert run(tiny("a.mp4"), "--format", "json", *options) == 0
    assert [len(records(f"landmarks/{name}")) for name in names()] == [FRAMES, FRAMES / 2]


@pytest.mark.parametrize("other", [["--format", "csv,pts"], ["--format", "json,pts"]])
def test_two_commands_on_one_video_at_once_both_succeed(other, stand_in):
    tiny("a.mp4")
    run("a.mp4", "--format", "json,pts", "-o", "alone")
    run("a.mp4", *other, "-o", "alone")
    both_are_writing = Barrier(2, timeout=60)
    act_at_frame_1(stand_in, both_are_writing.wait)
    with ThreadPoolExecutor(2) as threads:
        jobs = [threads.submit(run, "a.mp4", *each) for each in (["--format", "json,pts"], other)]
    assert [job.result() for job in jobs] == [0, 0]
    assert contents("landmarks") == contents("alone")


def test_an_excerpt_that_ends_later_does_not_replace_the_whole_video(stand_in):
    def run_the_whole():
        del stand_in.on_frame
        assert run("a.mp4", "--format", "json") == 0

    act_at_frame_1(stand_in, run_the_whole)
    assert run(tiny("a.mp4"), "--format", "json", "--end", 0.1) == 0
    assert sorted(len(records(f"landmarks/{name}")) for name in names()) == [3, FRAMES]


@pytest.mark.parametrize(
    ("old", "new", "inputs", "output"),
    [
        ("p", "q", "q/in", "q/out"),
        ("p/in", "p/photos", "p/photos", "p/out"),
        ("p/out", "results", "p/in", "results"),
    ],
)
def test_a_move_makes_no_twins_and_no_new_work(old, new, inputs, output, capsys):
    run(tiny("p/in/a.jpg").parent, "-o", "p/out")
    before = contents("p/out")
    Path(old).rename(new)
    assert run(inputs, "-o", output) == 0
    assert contents(output) == before and "1 finished before" in capsys.readouterr().err


def test_a_copied_project_makes_no_twins():
    run(tiny("p/a.jpg"), "-o", "p/out")
    shutil.copytree("p", "q", copy_function=shutil.copy)
    assert run("q/a.jpg", "-o", "q/out") == 0
    assert names("q/out") == names("p/out")


def test_another_file_does_not_take_the_results_of_a_deleted_namesake():
    run(tiny("monday/1.jpg"), "--format", "json")
    shutil.rmtree("monday")
    run(tiny("tuesday/1.jpg", 18), "--format", "json")
    assert [records(f"landmarks/{name}")[0]["width"] for name in names()] == [16, 18]


@pytest.mark.parametrize(("model", "width"), [("m1", 16), ("m0", 18)])
def test_stale_results_in_other_formats_are_written_again_in_their_own_style(model, width):
    run(tiny("a.jpg"), "--format", "json,csv,pts", "--points", "2d", "--model", "m0")
    run(tiny("a.jpg", width), "--format", "json", "--model", model)
    run("a.jpg", "--format", "json,csv,pts", "--points", "2d", "--model", model, "-o", "fresh")
    assert contents("landmarks") == contents("fresh")


@pytest.mark.parametrize("text", ["", "[]", "null", '{"format": 2}', '{"format": 1, "owner": 5}'])
def test_a_damaged_receipt_vouches_for_nothing(text):
    run(tiny("a.jpg"), tiny("b.jpg"), "--format", "json")
    for name in "a.jpg", "b.jpg":
        Path(f"landmarks/.mxfacelm/{name}.receipt").write_text(text)
    Path("landmarks/b.jpg.json").unlink()
    assert run("a.jpg", "b.jpg", "--format", "json") == 0
    assert names() == ["a.jpg.json", "a.jpg~2.json", "b.jpg.json"]


def test_a_newer_releases_receipt_is_left_alone(capsys):
    run(tiny("a.jpg"))
    Path("landmarks/.mxfacelm/a.jpg.receipt").write_text('{"format": 3}')
    assert run("a.jpg", tiny("b.jpg")) == 1
    assert "written by a newer mxfacelm" in capsys.readouterr().err
    assert Path("landmarks/b.jpg.json").exists()


def folder_of_release_0_2():
    """Make `p/out` as release 0.2.0 left it. Only the results' content is abridged."""
    source = tiny("p/a.jpg").resolve()
    for name in "a.jpg.json", "a.jpg.csv", "a.jpg.points/a_0.pts", ".mxfacelm/a.jpg.receipt":
        Path("p/out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("p/out", name).write_text("format 1")
    search = (
        "Search(model='lite', detector='lite', device='cpu', min_face=None, max_faces=None, "
        "boxes=None, tracker='flow', smooth=True)"
    )
    receipt = {
        "format": 1,
        "owner": str(source),
        "stamp": [[source.stat().st_size, source.stat().st_mtime_ns], "lite", search],
        "endings": [".csv", ".json", ".points"],
        "busy": False,
    }
    Path("p/out/.mxfacelm/a.jpg.receipt").write_text(json.dumps(receipt, indent=1))


@pytest.mark.parametrize("project", ["p", "moved"])
def test_results_of_release_0_2_are_all_written_again_without_twins(project):
    folder_of_release_0_2()
    Path("p").rename(project)
    assert run(f"{project}/a.jpg", "-o", f"{project}/out", "--format", "json") == 0
    run(f"{project}/a.jpg", "-o", "fresh", "--format", "json,csv,pts")
    assert contents(f"{project}/out") == contents("fresh")


@pytest.mark.parametrize("is_the_same", [True, False])
def test_a_copied_project_of_release_0_2_gets_twins_only_for_another_input(is_the_same):
    folder_of_release_0_2()
    shutil.copytree("p", "copy")
    if not is_the_same:  # Its size and its time stay.
        Path("p/a.jpg").write_bytes(Path("p/a.jpg").read_bytes()[::-1])
    assert run("copy/a.jpg", "-o", "copy/out", "--format", "json") == 0
    assert Path("copy/out/a.jpg~2.json").exists() != is_the_same


def test_a_receipt_of_release_0_2_vouches_only_for_listed_files_that_are_no_newer():
    folder_of_release_0_2()
    later = Path("p/out/.mxfacelm/a.jpg.receipt").stat().st_mtime + 5
    mine = {"a.jpg.csv": later, "a.jpg.h5": 0, "a.jpg.points/notes.txt": 0}
    for name, time in mine.items():
        Path("p/out", name).write_text("mine")
        os.utime(Path("p/out", name), (time, time))
    assert run("p/a.jpg", "-o", "p/out", "--format", "json,csv,h5,pts") == 0
    assert {name for name, data in contents("p/out").items() if data == b"mine"} == mine.keys()
    assert [name for name in names("p/out") if "~" in name] == ["a.jpg~2.csv", "a.jpg~2.h5"]
