"""Many processes, and a cluster, give the results of one process."""

import os
import socket
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import dask
import distributed
import psutil
import pytest
from PIL import Image

from mxfacelm import Error
from mxfacelm.jobs.inputs import Task, find
from mxfacelm.jobs.outcome import Outcome
from mxfacelm.jobs.pool import Pool
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.spread import spread
from mxfacelm.jobs.stopping import Stop
from tests.inputs.samples import pan, portrait, write_clip
from tests.jobs.runs import album, contents, run, start, wait_for


def some_are_done():
    return len(list(Path().glob("many/*.json"))) > 8


def same_as_one_process():
    run("in", "-o", "one", "--format", "json", "--jobs", 1)
    return contents("many") == contents("one")


def test_jobs_give_the_same_results_though_a_worker_is_killed():
    write_clip(Path(album("in", 70), "0000.mp4"), pan(4))
    job = start("in", "-o", "many", "--format", "json", "--jobs", 2)
    wait_for(some_are_done)
    psutil.Process(job.pid).children()[-1].kill()
    job.communicate()
    assert job.returncode == 0 and same_as_one_process()


def test_jobs_keep_the_order_of_standard_output(capsys):
    write_clip(Path(album("in", 40), "0020.mp4"), pan(4))
    page = Image.fromarray(portrait())
    page.save("in/0030.tif", save_all=True, append_images=[page])  # It goes with the photos.
    assert run("in", "--stdout", "--jobs", 2) == 0
    lines = capsys.readouterr().out
    run("in", "--stdout", "--jobs", 1)
    assert lines == capsys.readouterr().out and lines.count("\n") == 46


def test_workers_share_the_cores(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 7)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with Pool(2, Settings(None)) as pool:
        assert (pool.settings.threads, os.environ["OMP_NUM_THREADS"]) == (3, "3")
    assert "OMP_NUM_THREADS" not in os.environ


class Fragile:
    """Workers that die of one file."""

    size, lost, settings = 2, ChildProcessError, Settings(Path())

    def submit(self, batch):
        future = Future()
        if any(task.label.endswith("0007.jpg") for task in batch):
            future.set_exception(self.lost())
        else:
            future.set_result([Outcome("done") for _ in batch])
        return future


def test_a_file_that_kills_its_worker_is_named_and_the_rest_go_on():
    outcomes = list(spread(find([album("in", 40)]), Fragile(), Stop()))
    (failed,) = [outcome for outcome in outcomes if outcome.status != "done"]
    assert len(outcomes) == 40 and failed.message.startswith("in/0007.jpg: its worker died")


def test_inputs_are_read_only_a_little_ahead_of_the_work():
    numbers = count()
    endless = (Task(Path(f"{i}.jpg"), "", Path()) for i in numbers)
    assert next(spread(endless, Fragile(), Stop())).status == "done"
    assert next(numbers) < 200


def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    write_clip(Path(album("in", 70), "0000.mp4"), pan(4))
    with ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
            )
        )
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path.parent) for _ in range(2)]
        for worker in workers:
            stack.enter_context(worker)
            stack.callback(worker.kill)
        wait_for(lambda: len(cluster.scheduler.workers) == 2)
        thread = stack.enter_context(ThreadPoolExecutor(1))
        job = thread.submit(run, "in", "-o", "many", "--format", "json", "--cluster", address)
        wait_for(lambda: some_are_done() or job.done())
        workers[0].kill()
        assert not job.done() and job.result() == 0
    assert same_as_one_process()


def test_an_absent_scheduler_is_named():
    timeout = dask.config.set({"distributed.comm.timeouts.connect": "200ms"})
    with timeout, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Error, match=f"no Dask scheduler answers at {address}"):
            run("in", "--cluster", address)
