"""Cutting a stream of rows into chunks, without holding back or losing any that have arrived."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any, TypeVar

from rel.weights.errors import UserError

T = TypeVar("T")
CHUNK = 1024  # rows that are parsed, sorted and batched together
PAUSE_SECONDS = 0.02  # of silence on a pipe, after which the rows so far are answered
_PAUSE, _END = object(), object()


def is_live(source: str) -> bool:
    """Whether it is a pipe, which can be read only once and may never end."""
    return source == "-" or Path(source).is_fifo()


def chunked(
    rows: Iterable[T], size: int, live: bool = False, together: Callable[[T], object] | None = None
) -> Iterator[list[T]]:
    """The rows before a bad one come out before its error.

    live: the source may pause, which also ends a chunk.
    together: a key; a full chunk still takes the rows that share its last one's.
    """
    chunk: list[T] = []
    try:
        for row in _with_pauses(rows, size) if live else rows:
            full = len(chunk) >= size and not (together and together(row) == together(chunk[-1]))
            if chunk and (full or row is _PAUSE):
                yield chunk
                chunk = []
            if row is not _PAUSE:
                chunk.append(row)
    except UserError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def _with_pauses(rows: Iterable[T], size: int) -> Iterator[Any]:
    queue: Queue[Any] = Queue(size)

    def read() -> None:
        try:
            for row in rows:
                queue.put(row)
            queue.put(_END)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        try:
            item = queue.get(timeout=PAUSE_SECONDS)
        except Empty:
            yield _PAUSE
            item = queue.get()
        if item is _END:
            return
        if isinstance(item, Exception):
            raise item
        yield item
