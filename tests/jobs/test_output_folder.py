"""Random histories of an output folder: runs, stops, crashes, moves, and the user's own files."""

import csv
import re
import shutil
import signal
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import mxfacelm
from tests.jobs.runs import contents, records, run
from tests.jobs.standin import FRAMES, tiny

LENGTHS = {"a.jpg": 1, "b.mp4": FRAMES}
FORMAT_OF_ENDING = {"json": "json", "jsonl": "json", "csv": "csv", "points": "pts"}
FORMATS = st.sets(st.sampled_from(["json", "csv", "pts"]), min_size=1)
MODELS = st.sampled_from([1, 2])
TEMPTING_NAMES = [
    *("a.jpg.json", "a.jpg.csv", "a.jpg~2.csv", "a.jpg.points/a_0.pts", "a.jpg.points/notes"),
    *("b.mp4.jsonl", "b.mp4.csv", "b.mp4.points/000003_0.pts", "b.mp4.points/000009_0.pts"),
]


class Crash(BaseException):
    """Ends a job between two of its steps, as a second Ctrl-C does."""


def made_from(path):
    """Return the input's width and the model's number, for each frame that a result holds."""
    if path.suffix == ".csv":
        rows = csv.DictReader(path.read_text().splitlines())
        return [(float(row["x_0"]), float(row["y_0"])) for row in rows]
    if path.suffix == ".points":
        lines = (file.read_text().splitlines()[3] for file in path.iterdir() if is_ours(file))
        return [tuple(float(value) - 1 for value in line.split()) for line in lines]
    return [tuple(record["faces"][0]["points"][0][:2]) for record in records(path)]


def is_ours(file):
    return not file.read_bytes().startswith(b"mine")


class OutputFolder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.project = Path(tempfile.mkdtemp(dir=".")).absolute()
        self.inputs, self.output = Path("in"), Path("out")
        shutil.copytree("16", self.project / self.inputs)
        self.width, self.numbers = 16, count()
        self.users_files = {}
        self.touched = set()  # Results in which the user has replaced a file.
        self.deleted = set()
        self.user_made_files = False

    @property
    def folder(self):
        return self.project / self.output

    def results(self):
        """Return what each untouched result was made from, under its input, format and name."""
        found = {}
        for path in self.folder.glob("[ab].*"):
            if path.name not in self.touched and (path.is_dir() or is_ours(path)):
                source, ending = re.fullmatch(r"(.{5})(?:~\d+)?\.(\w+)", path.name).groups()
                if frames := made_from(path):
                    found[source, FORMAT_OF_ENDING[ending], path.name] = frames
        return found

    def complete(self):
        return {key[:2] for key, frames in self.results().items() if len(frames) == LENGTHS[key[0]]}

    def job(self, formats, model):
        """Run the command, and check that no complete result became partial."""
        before, status = self.complete(), None
        options = "-o", self.folder, "--format", ",".join(sorted(formats)), "--model", f"m{model}"
        with suppress(Crash):
            status = run(self.project / self.inputs, *options, "--jobs", 1)
        assert before <= self.complete()
        return status

    @initialize(formats=FORMATS, finished=st.booleans())
    def first_run(self, formats, finished):
        if finished:
            self.run_to_the_end(formats, 1)
        else:
            self.run_and_stop(formats, 1, 1)

    @rule(formats=FORMATS, model=MODELS)
    def run_to_the_end(self, formats, model):
        assert self.job(formats, model) == 0
        results = self.results()
        for (*_, name), frames in results.items():
            assert set(frames) == {(self.width, model)}, f"{name} is stale"
        assert len({key[:2] for key in results}) == len(results), "a result has a twin"
        if not self.touched:
            assert {(source, each) for source in LENGTHS for each in formats} <= self.complete()
        assert self.user_made_files or not list(self.folder.glob("*~*"))
        assert not list(self.folder.glob(".part-*"))

    @rule(formats=FORMATS, model=MODELS, frame=st.integers(0, FRAMES - 1))
    def run_and_stop(self, formats, model, frame):
        def stop(index):
            if index == frame:
                signal.raise_signal(signal.SIGINT)

        with mock.patch.object(mxfacelm.Landmarker, "on_frame", stop):
            assert self.job(formats, model) in (0, 130)

    @rule(formats=FORMATS, model=MODELS, step=st.integers(0, 12))
    def run_and_crash(self, formats, model, step):
        steps, replace = count(), Path.replace

        def crashing(path, target):
            if next(steps) == step:
                raise Crash
            return replace(path, target)

        with mock.patch.object(Path, "replace", crashing):
            self.job(formats, model)

    @rule()
    def change_the_inputs(self):
        self.width = 34 - self.width
        shutil.copytree(str(self.width), self.project / self.inputs, dirs_exist_ok=True)

    @rule(what=st.sampled_from(["project", "inputs", "output"]))
    def move_and_rerun(self, what):
        # Inputs that have both moved and changed since the last run can't be recognized.
        if what != "project":
            self.run_to_the_end({"json"}, 1)
        old = getattr(self, what)
        new = old.with_name(f"{old.name}-{next(self.numbers)}")
        (self.project / old).rename(self.project / new)
        setattr(self, what, new)
        self.run_to_the_end({"json"}, 1)

    @rule(name=st.sampled_from(TEMPTING_NAMES))
    def user_saves_a_file(self, name):
        path = self.folder / name
        if path.exists() or name in self.deleted:
            self.touched.add(Path(name).parts[0])
        path.parent.mkdir(exist_ok=True)
        self.users_files[name] = b"mine %d" % next(self.numbers)
        path.write_bytes(self.users_files[name])
        self.user_made_files = True

    @rule(name=st.sampled_from(TEMPTING_NAMES))
    def user_deletes_a_file(self, name):
        with suppress(FileNotFoundError):
            (self.folder / name).unlink()
            self.deleted.add(name)
        self.users_files.pop(name, None)

    @invariant()
    def no_users_file_changes(self):
        assert self.users_files.items() <= contents(self.folder).items()


def test_no_users_file_changes_and_no_complete_result_becomes_partial(stand_in):
    for width in 16, 18:
        for name in LENGTHS:
            tiny(f"{width}/{name}", width)
    options = settings(
        max_examples=30,
        stateful_step_count=12,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # A failing history is short enough to read as it is.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(OutputFolder, settings=options)
