"""Rows that cannot be used: all are counted, and the first few are shown."""

import logging
from collections.abc import Iterable, Iterator

from rel.example import BadRow, Example, Passage, Row
from rel.weights.errors import UserError

SHOWN = 10


class BadRows:
    def __init__(self, skip: bool) -> None:
        self.skip, self.count = skip, 0
        self.first: list[str] = []

    def add(self, row: BadRow) -> None:
        self.count += 1
        if len(self.first) < SHOWN:
            self.first.append(f"{row.where}: {row.cause}")

    def settle(self) -> None:
        """Stop if there were any, or with `--skip-bad-rows` say so."""
        if not self.count:
            return
        listing = "".join(f"\n  {line}" for line in self.first)
        if self.count > SHOWN:
            listing += f"\n  and {self.count - SHOWN:,} more"
        if self.skip:
            logging.getLogger("rel").warning("Skipped %s bad row(s):%s", f"{self.count:,}", listing)
        elif self.count == 1:
            raise UserError(f"{self.first[0]} (--skip-bad-rows goes on without this row)")
        else:
            raise UserError(
                f"{self.count:,} bad rows; --skip-bad-rows goes on without them:{listing}"
            )

    def good(self, rows: Iterable[Row]) -> Iterator[Example | Passage]:
        """The good rows. Unless bad ones are skipped, the rest is read only to count those."""
        for row in rows:
            if isinstance(row, BadRow):
                self.add(row)
            elif self.skip or not self.count:
                yield row
        self.settle()


def as_bad_row(
    id: str, where: str, error: UserError, labels: tuple[str, ...] | None = None
) -> BadRow:
    return BadRow(id, where, str(error).removeprefix(f"{where}: "), labels)
