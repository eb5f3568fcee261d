"""A whole job, from its inputs to its exit status."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from mxfacelm.errors import Error
from mxfacelm.jobs import stopping
from mxfacelm.jobs.inputs import find
from mxfacelm.jobs.report import Report
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.spread import Workers, process_each, spread
from mxfacelm.outputs.window import require_display
from mxfacelm.outputs.writers import to_stdout


def run_job(
    inputs: Sequence[str], settings: Settings, jobs: int | None = None, cluster: str | None = None
) -> int:
    """Process every input: here, in `jobs` processes, or on the Dask scheduler at `cluster`.

    Returns 0 if all went well, 1 if some input failed, and 130 if the user stopped it.
    """
    if settings.show:
        require_display()
    with ExitStack() as stack:
        workers = _start_workers(jobs, cluster)
        if workers:
            stack.enter_context(closing(workers))
        # A bar would be drawn across the records.
        bars = settings.output is not None or not sys.stdout.isatty()
        report = stack.enter_context(closing(Report(lambda: sum(1 for _ in find(inputs)), bars)))
        stack.enter_context(stopping.on_signals())
        if workers:
            outcomes = spread(find(inputs), replace(settings, threads=workers.threads), workers)
        else:
            alone = replace(settings, threads=1) if jobs else settings
            outcomes = process_each(find(inputs), alone, report.watch)
        for outcome in outcomes:
            if outcome.lines:
                to_stdout(outcome.lines)
            report.add(outcome)
        stopped = stopping.requested()
    if settings.output:
        report.summarize(settings.output)
    if stopped:
        return 130
    if report.tally.keys() <= {"ignored"}:
        raise Error(f"found no photo or video in {', '.join(inputs[:3])}")
    return int(report.tally["failed"] > 0)


def _start_workers(jobs: int | None, cluster: str | None) -> Workers | None:
    if cluster:
        from mxfacelm.jobs.cluster import Cluster

        return Cluster(cluster)
    if jobs and jobs > 1:
        from mxfacelm.jobs.pool import Pool

        return Pool(jobs)
    return None
