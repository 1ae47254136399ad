"""CSV and TSV: a column of tagged text, and perhaps columns of labels and ids."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from rel.data.formats.jsonfiles import Lines, Value
from rel.data.rows import field_name
from rel.data.spans import TAG
from rel.example import BadRow
from rel.weights.errors import UserError

_SEPARATORS = "\t,;|"
_COLUMNS = ("id", "text", "label")
_MAX_TITLE_LINES = 30

# Most TSV is written with no quoting, so quotes count only if they enclose a whole cell.
_TSV_CELL = re.compile(r'(?:^|\t)(?:"((?:[^"]|"")*+)"(?=\t|$)|([^\t]*))')


def starts_table(line: str) -> bool:
    """Whether the first line of a file that is not named as a table shows it to be one."""
    _, names = _layout(line, "\t")
    return len(set(names) & set(_COLUMNS)) > 1


def table_values(lines: Lines, name: str, usual_separator: str) -> Iterator[Value]:
    """Whatever stands above the header is a title, unless it has tags."""
    lines = iter(lines)
    for skipped, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
        separator, names = _layout(line, usual_separator)
        is_row = TAG.search(line)
        if names:
            lines = chain([(number, line)], lines) if is_row else lines
            yield from _rows(lines, name, number, separator, names)
            return
        if is_row or skipped == _MAX_TITLE_LINES:
            break
    raise UserError(
        f"{name}:{number}: found no header; name the columns `text` and `label` in the first row"
    )


def _rows(lines: Lines, name: str, first: int, separator: str, names: list[str]) -> Iterator[Value]:
    for column in _COLUMNS:
        if names.count(column) > 1:
            raise UserError(f"{name}:{first}: more than one column could be the {column}")
    width = max(index for index, column in enumerate(names, 1) if column)
    for number, cells in _records(lines, name, separator):
        if not "".join(cells).strip() or list(map(field_name, cells)) == names:
            continue  # an empty row, or the header again where two files were joined
        row = {key: cell for key, cell in zip(names, cells, strict=False) if key in _COLUMNS}
        cut_short = len(cells) < width and ("text" not in row or cells[-1].startswith('"'))
        if cut_short or "".join(cells[width:]).strip():
            advice = (
                "a TSV row takes one line, with tabs only between cells"
                if separator == "\t"
                else f"put a cell that holds {separator!r} in double quotes"
            )
            cause = f"the row has {len(cells)} cell(s) for {width} column(s); {advice}"
            yield BadRow(str(number), f"{name}:{number}", cause)
        else:
            yield row, f"{name}:{number}", str(number)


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


def _layout(line: str, usual_separator: str) -> tuple[str, list[str]]:
    """The separator and the columns' names, or no names if this line does not settle them."""
    if TAG.search(line):
        # With no header only tabs will do: any other separator may be the sentence's own.
        cells = line.rstrip().split("\t")
        names = ["text" if TAG.search(cell) else "label" if cell.strip() else "" for cell in cells]
        return "\t", names if sorted(filter(None, names)) == ["label", "text"] else []
    for separator in dict.fromkeys(usual_separator + _SEPARATORS):
        with suppress(UserError):
            _, cells = next(_records([(0, line)], "", separator))
            if "text" in (names := list(map(field_name, cells))):
                return separator, names
    return usual_separator, []
