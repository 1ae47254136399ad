"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO


def inert_cell(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    writer = csv.writer(text := StringIO())
    writer.writerow(header)
    writer.writerows(map(inert_cell, row) for row in rows)
    return text.getvalue()
