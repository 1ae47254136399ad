"""Forecast, fetch, train, report. make hands over the variables of its command line."""

import logging
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rel.reports.reproduction.forecast import product_speed, roughly, seconds_for
from rel.reports.reproduction.grid import (
    VARIABLES,
    Job,
    Variables,
    narrowed,
    out_folder,
    switch,
    whole_grid,
)
from rel.reports.reproduction.needs import obstacles
from rel.reports.reproduction.whole_report import write_document
from rel.runtime import Runtime
from rel.weights.errors import UserError

log = logging.getLogger("rel")
RUN_PY = Path(__file__).resolve().parents[3] / "run.py"


def reproduce(variables: Variables) -> int:
    """The exit status: 1 if a run failed after it had started."""
    grid, dry = whole_grid(variables), switch(variables, "DRY")
    jobs = narrowed(grid, variables)
    for intruder in filter(None, (job.intruder for job in jobs)):
        log.warning(intruder)
    seconds = _forecast(jobs)
    if dry:
        print(*(job.command for job in jobs), sep="\n")
        return 0
    impossible = obstacles(list(seconds))
    waiting, failed = [job for job in seconds if job not in impossible], {}
    for number, job in enumerate(waiting):
        left = roughly(sum(seconds[later] for later in waiting[number:]))
        log.info("\nRun %d of %d, about %s left: %s", number + 1, len(waiting), left, job.command)
        if status := run_job(job):
            failed[job] = f"it ended with status {status}; for the cause, repeat {job.command}"
    out, reasons = out_folder(variables), impossible | failed
    write_document(grid, reasons, out, switch(variables, "QUICK"))
    log.info(
        "\n%d finished, %d could not start and %d failed. The tables and figures:",
        len(jobs) - len(reasons), len(impossible), len(failed),
    )  # fmt: skip
    print(out / "report.md")
    return 1 if failed else 0


def run_job(job: Job) -> int:
    """In a process of its own, so that running out of memory ends only this run."""
    return subprocess.run([sys.executable, RUN_PY, *job.arguments], stdout=sys.stderr).returncode


def _forecast(jobs: Sequence[Job]) -> Mapping[Job, float]:
    """Say what will run. Gives the seconds that each unfinished job should take."""
    runtime = Runtime.choose()
    speed = product_speed(runtime)
    seconds = {job: seconds_for(job, speed) for job in jobs if not job.finished}
    for data in dict.fromkeys(job.data for job in jobs):
        ours = [job for job in jobs if job.data == data]
        total = sum(seconds.get(job, 0) for job in ours)
        log.info("%s: %s", data, roughly(total) if total else "finished")
        for job in ours:
            log.info(
                "  %-34s %s", job.name, roughly(seconds[job]) if job in seconds else "finished"
            )
    log.info(
        "%d of %d runs are left: roughly %s, plus downloads and parsing, at %.0f GFLOP/s (%s, %s).",
        len(seconds), len(jobs), roughly(sum(seconds.values())), speed / 1e9,
        runtime.device, runtime.precision,
    )  # fmt: skip
    return seconds


def _variables(arguments: Sequence[str]) -> Variables:
    """Names as common as DATA and OUT are often in the environment for another program."""
    if not all("=" in argument and not argument.startswith("-") for argument in arguments):
        raise UserError("this takes variables, as in `make reproduce-tables DRY=1`, not flags")
    variables = dict(argument.split("=", 1) for argument in arguments)
    if dry := os.environ.get("DRY"):  # ignoring this one would start days of training
        variables.setdefault("DRY", dry)
    for name in VARIABLES:
        if os.environ.get(name) and name not in variables:
            log.warning("%s in the environment is ignored; give it on make's command line.", name)
    return variables


def main() -> int:
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        return reproduce(_variables(sys.argv[1:]))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    raise SystemExit(main())
