"""CSV and TSV: a column of tagged text, and perhaps columns of labels and ids."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from rel.data.jsonfiles import Lines, Value
from rel.data.rows import field_name
from rel.data.spans import TAG
from weights.errors import UserError

_SEPARATORS = "\t,;|"
_COLUMNS = ("id", "text", "label")
_MAX_TITLE_LINES = 30

# Most TSV is written with no quoting, so quotes count only if they enclose a whole cell.
_TSV_CELL = re.compile(r'(?:^|\t)(?:"((?:[^"]|"")*+)"(?=\t|$)|([^\t]*))')


def starts_table(line: str) -> bool:
    """Whether the first line of a file that is not named as a table shows it to be one."""
    if TAG.search(line):
        return "\t" in line.strip() and _unnamed_columns(line, "\t") is not None
    return _header(line, "\t") is not None


def table_values(lines: Lines, name: str, usual_separator: str) -> Iterator[Value]:
    lines = iter(lines)
    for skipped, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
        if TAG.search(line):
            layout = _unnamed_columns(line, usual_separator)
            lines = chain([(number, line)], lines)
        else:
            layout = _header(line, usual_separator)
        if layout is not None:
            yield from _rows(lines, name, number, *layout)
            return
        if TAG.search(line) or skipped == _MAX_TITLE_LINES:
            break
    raise UserError(
        f"{name}:{number}: found no header; name the columns `text` and `label` in the first row"
    )


def _rows(lines: Lines, name: str, first: int, separator: str, names: list[str]) -> Iterator[Value]:
    for column in _COLUMNS:
        if names.count(column) > 1:
            raise UserError(f"{name}:{first}: more than one column could be the {column}")
    for number, cells in _records(lines, name, separator):
        if not "".join(cells).strip() or list(map(field_name, cells)) == names:
            continue
        if len(cells) < len(names) - names[::-1].index("text") or _spills(cells, names):
            raise UserError(
                f"{name}:{number}: the row has {len(cells)} cells for {len(names)} columns; "
                f"put a cell that holds {separator!r} in double quotes"
            )
        row = {key: cell for key, cell in zip(names, cells, strict=False) if key in _COLUMNS}
        yield row, f"{name}:{number}", str(number)


def _spills(cells: list[str], names: list[str]) -> bool:
    """A separator in an unquoted text pushes its end into further cells."""
    return bool("".join(cells[len(names) :]).strip())


def _records(lines: Lines, name: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's cells and first line."""
    if separator == "\t":
        for number, line in lines:
            yield number, [q.replace('""', '"') or bare for q, bare in _TSV_CELL.findall(line)]
        return
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield line + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise UserError(
            f"{name}:{numbers[0]}: not valid CSV ({error}); check the row's double quotes"
        ) from None


def _splits(line: str, usual_separator: str) -> Iterator[tuple[str, list[str]]]:
    """The line's cells under each separator that can read it, the usual one first."""
    for separator in dict.fromkeys(usual_separator + _SEPARATORS):
        try:
            yield separator, next(_records([(0, line)], "", separator))[1]
        except UserError:
            continue


def _header(line: str, usual_separator: str) -> tuple[str, list[str]] | None:
    for separator, cells in _splits(line, usual_separator):
        names = list(map(field_name, cells))
        if "text" in names:
            return separator, names
    return None


def _unnamed_columns(line: str, usual_separator: str) -> tuple[str, list[str]] | None:
    """With no header, only a tagged text and one label beside it are unambiguous."""
    for separator, cells in _splits(line, usual_separator):
        names = ["text" if TAG.search(cell) else "label" for cell in cells if cell.strip()]
        # A comma may be the sentence's own, so there the text must be quoted or stand last.
        if sorted(names) == ["label", "text"] and (separator == "\t" or names[1] == "text"):
            return separator, names
    return ("\t", ["text"]) if usual_separator == "\t" and "\t" not in line.strip() else None
