"""What a run needs before it can start. Each thing is tried once, however many runs need it."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from rel.data.datasets import load_dataset
from rel.parsers.folder import read_card
from rel.parsing.text_parser import load_parser
from rel.reports.reproduction.grid import Job
from rel.weights.checkpoint import load_architecture, load_vocabulary
from rel.weights.errors import UserError
from rel.weights.published import weight_files

log = logging.getLogger("rel")


def obstacles(jobs: Sequence[Job]) -> dict[Job, str]:
    """Fetch what the jobs need, and give the reason for each job that cannot run."""
    told = set()

    @cache
    def failure(fetch: Callable[..., object], *arguments: object) -> str | None:
        try:
            fetch(*arguments)
        except UserError as error:
            if str(error) not in told:
                told.add(str(error))
                log.warning("Some runs are left out: %s", error)
            return str(error)
        return None

    return {
        job: reason
        for job in jobs
        if (
            reason := job.intruder
            or failure(load_dataset, job.flags["data"])
            or failure(_parser, job.parser, job.flags["parser"])
            or failure(_encoder, job.flags["plm"])
        )
    }


def _parser(kind: str, source: str | Path) -> None:
    if isinstance(source, Path) and (found := read_card(source).kind) != kind:
        raise UserError(f"{kind.upper()}={source}: this parser is {found}, not {kind}")
    if kind != "none":
        load_parser(str(source), "sb" if isinstance(source, Path) else None, device="cpu")


def _encoder(plm: str) -> None:
    load_vocabulary(plm, load_architecture(plm).family)
    weight_files(plm)
