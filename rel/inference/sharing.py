"""A stream of rows, answered by all the processes of `torchrun` a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from rel.runtime import Runtime
from rel.weights.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def leaders_chunks(chunks: Iterable[Sequence[T]], team: Runtime) -> Iterator[Sequence[T]]:
    """Only the leader reads, so the input may be a pipe, or a file on one machine."""
    source = iter(chunks)
    while (chunk := team.once(next, source, None)) is not None:
        yield chunk


def in_shares(
    work: Callable[[Sequence[T]], Iterable[R]], rows: Sequence[T], team: Runtime
) -> Iterator[R]:
    """What `work(rows)` gives, up to any error, while each process works on a stretch of them."""
    if team.processes == 1:
        yield from work(rows)
        return
    start, end = (len(rows) * rank // team.processes for rank in (team.rank, team.rank + 1))
    share: list[R | UserError] = []
    try:
        for result in work(rows[start:end]):
            share.append(result)
    except UserError as error:
        share.append(error)
    for outcome in chain.from_iterable(team.gather(share)):
        if isinstance(outcome, UserError):
            team.meet()  # or the job could end while the leader is writing what came before
            raise outcome
        yield outcome
