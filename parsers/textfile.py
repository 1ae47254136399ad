"""The one place where a user's bytes become text."""

import sys
from collections.abc import Iterator
from pathlib import Path

from rel.weights.errors import UserError

MAX_LINE_BYTES = 10_000_000


def display_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def numbered_lines(
    path: Path, limit: int = MAX_LINE_BYTES, ends: bool = False
) -> Iterator[tuple[int, str]]:
    """Stream a UTF-8 file as (number, line), without its BOM. `-` is standard input.

    ends: keep each line's end as it was saved.
    """
    name = display_name(path)
    try:
        source = sys.stdin.fileno() if str(path) == "-" else path
        # Latin-1 maps bytes one to one, so that a decoding error below knows its line.
        newline = "" if ends else None
        opened = open(source, encoding="latin-1", newline=newline, closefd=source is path)  # noqa: SIM115
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}") from None
    with opened as file:
        for number, raw in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
            raw = raw if ends else raw.removesuffix("\n")
            if len(raw) > limit:
                raise UserError(f"{name}:{number}: the line is over the limit of {limit:,} bytes")
            try:
                yield number, raw if raw.isascii() else raw.encode("latin-1").decode("utf-8-sig")
            except UnicodeDecodeError:
                raise UserError(
                    f"{name}:{number}: the encoding is not UTF-8 (Latin-1 or UTF-16, perhaps); "
                    "save the file as UTF-8"
                ) from None
