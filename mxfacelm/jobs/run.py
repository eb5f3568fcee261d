"""A whole job, from its inputs to its exit status."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from mxfacelm.errors import Error
from mxfacelm.jobs.inputs import find
from mxfacelm.jobs.report import Report
from mxfacelm.jobs.settings import Settings
from mxfacelm.jobs.spread import Workers, spread
from mxfacelm.jobs.stopping import Stop
from mxfacelm.jobs.worker import Worker
from mxfacelm.outputs.jsonl import to_stdout
from mxfacelm.outputs.window import require_display


def run_job(
    inputs: Sequence[str], settings: Settings, jobs: int | None = None, cluster: str | None = None
) -> int:
    """Process every input: here, in `jobs` processes, or on the Dask scheduler at `cluster`.

    Returns 0 if all went well, 1 if some input failed, and 130 if the user stopped it.
    """
    if settings.show:
        require_display()
    stop = Stop()
    with ExitStack() as stack:
        workers: Workers | None = None
        if cluster:
            from mxfacelm.jobs.cluster import Cluster

            workers = stack.enter_context(Cluster(cluster, settings))
        elif jobs and jobs > 1:
            from mxfacelm.jobs.pool import Pool

            workers = stack.enter_context(Pool(jobs, settings))
        # A bar would be drawn across the records.
        bars = settings.output is not None or not sys.stdout.isatty()
        report = stack.enter_context(closing(Report(lambda: sum(1 for _ in find(inputs)), bars)))
        stack.enter_context(stop.on_signals())
        if workers:
            outcomes = spread(find(inputs), workers, stop)
        else:
            alone = replace(settings, threads=1) if jobs else settings
            outcomes = Worker(alone, stop, to_stdout, report.watch).process_each(find(inputs))
        for outcome in outcomes:
            if outcome.lines:
                to_stdout(outcome.lines)
            report.add(outcome)
    if settings.output:
        report.summarize(settings.output)
    if stop.requested:
        return 130
    if report.tally.keys() <= {"ignored"}:
        raise Error(f"found no photo or video in {', '.join(inputs[:3])}")
    return int(report.tally["failed"] > 0)
