"""Full disks, closed pipes, Ctrl-C and killed processes."""

import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import psutil
import pytest

from mxfacelm.inputs.video import Video
from tests.inputs.samples import pan, write_clip
from tests.jobs.runs import album, contents, photo, records, run, start, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and limits")


def one_line(process):
    lines = process.communicate()[1].splitlines()
    assert (len(lines), process.returncode) == (1, 1), lines
    return lines[0]


@pytest.mark.parametrize(
    ("kind", "name"),
    [("overlay", "a.jpg"), ("overlay", "a.mp4"), ("json", "a.mp4"), ("h5", "a.mp4")],
)
def test_a_full_disk_stops_the_job_and_leaves_no_part_of_a_file(kind, name):
    def fill_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    photo("a.jpg"), photo("b.jpg"), write_clip(Path("a.mp4"), pan(10))
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    job = start(name, "b.jpg", "--format", kind, preexec_fn=fill_disk, env=environment)
    assert one_line(job) == f"mxfacelm: can't write to {Path.cwd()}/landmarks: File too large"
    assert not contents("landmarks")


def test_a_folder_that_cannot_be_written_is_one_line_from_many_workers():
    Path("file").touch()
    job = start(album("in", 40), "-o", "file/out", "--jobs", 2)
    assert one_line(job) == f"mxfacelm: can't write to {Path.cwd()}/file/out: Not a directory"


@pytest.mark.parametrize("name", ["a.jpg", "a.mp4"])
def test_a_closed_pipe(name):
    photo("a.jpg"), write_clip(Path("a.mp4"), pan(3))
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in one_line(start(name, "--stdout", stdout=writer))
    os.close(writer)


@pytest.mark.parametrize(
    ("number", "options"),
    [(signal.SIGINT, []), (signal.SIGINT, ["--jobs", 2]), (signal.SIGTERM, ["--jobs", 2])],
)
def test_a_signal_to_the_whole_group_leaves_valid_files_with_the_same_frames(number, options):
    clip = write_clip(Path("a.h264"), pan(25))
    clip.write_bytes(clip.read_bytes() * 200)
    job = start(clip, "--format", "overlay,json,csv,h5,pts", *options)
    wait_for(lambda: len(list(Path().glob("landmarks/.part-*.points/*"))) > 10)
    os.killpg(job.pid, number)
    assert "1 interrupted" in job.communicate()[1] and job.returncode == 130

    frames = list(range(len(records("landmarks/a.h264.jsonl"))))
    assert len(frames) > 10 and not list(Path().glob("landmarks/.part-*"))
    with Video("landmarks/a.h264.overlay.mp4") as video:
        assert [frame.index for frame in video] == frames
    with h5py.File("landmarks/a.h264.h5") as file:
        assert file["frames/index"][:].tolist() == frames
    rows = csv.DictReader(Path("landmarks/a.h264.csv").read_text().splitlines())
    assert [int(row["frame"]) - 1 for row in rows] == frames


def test_a_killed_job_leaves_no_workers_and_goes_on_where_it_was(capsys):
    job = start(album("in", 70), "--jobs", 2, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(list(Path().glob("landmarks/*.json"))) > 10)
    workers = psutil.Process(job.pid).children()
    job.kill()
    job.wait()

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(ended, workers)))
    assert run("in") == 0
    assert "finished before" in capsys.readouterr().err
    endings = ".json", ".overlay.jpg"
    assert set(contents("landmarks")) == {f"{i:04d}.jpg{e}" for i in range(70) for e in endings}


def test_a_killed_jobs_drafts_are_cleared_by_the_next():
    clip = write_clip(Path("a.h264"), pan(25))
    short = clip.read_bytes()
    clip.write_bytes(short * 200)
    job = start(clip, "--format", "json")
    wait_for(lambda: list(Path().glob("landmarks/.part-*")))
    job.kill()
    job.communicate()
    assert not Path("landmarks/a.h264.jsonl").exists()
    clip.write_bytes(short)
    assert run(clip, "--format", "json") == 0
    assert list(contents("landmarks")) == ["a.h264.jsonl"]
