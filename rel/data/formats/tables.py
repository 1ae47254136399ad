"""CSV and TSV: a column of tagged text, and perhaps columns of labels, ids and documents."""

import csv
import logging
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from rel.data.formats.jsonfiles import Lines, Value
from rel.data.rows import field_name
from rel.data.spans import TAG, other_marks
from rel.example import BadRow
from rel.weights.errors import UserError

MAX_TITLE_LINES = 30
_SEPARATORS = "\t,;|"
_COLUMNS = ("id", "text", "label")
_SAMPLE_ROWS = 200  # that tell a column of ids from one of labels

# Most TSV is written with no quoting, so quotes count only if they enclose a whole cell.
_TSV_CELL = re.compile(r'(?:^|\t)(?:"((?:[^"]|"")*+)"(?=\t|$)|([^\t]*))')


def starts_table(line: str) -> bool:
    """Whether the first line of a file that is not named as a table shows it to be one."""
    if TAG.search(line):
        return "\t" in line.strip()
    return len(set(_header(line, "\t")[1]) & set(_COLUMNS)) > 1


def table_values(lines: Lines, name: str, usual_separator: str, gold: bool) -> Iterator[Value]:
    """Whatever stands above the header is a title, unless it has tags."""
    lines = iter(lines)
    cause = None
    for skipped, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
        if TAG.search(line):
            # With no header only tabs will do: any other separator may be the sentence's own.
            width = len(line.rstrip().split("\t"))
            sample = [(number, line), *islice(lines, _SAMPLE_ROWS if width > 2 else 0)]
            if width > 1 and (names := _unnamed_columns(sample, name, gold)):
                yield from _rows(chain(sample, lines), name, "\t", names)
                return
            break
        separator, names = _header(line, usual_separator)
        if names:
            for column in _COLUMNS if gold else ("id", "text"):
                if names.count(column) > 1:
                    raise UserError(f"{name}:{number}: more than one column could be the {column}")
            yield from _rows(lines, name, separator, names)
            return
        if (cause := other_marks(line)) or skipped == MAX_TITLE_LINES:
            break
    cause = cause or "found no header; name the columns `text` and `label` in the first row"
    raise UserError(f"{name}:{number}: {cause}")


def cell_records(lines: Lines, name: str, separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """Each record's first line, and its cells or else the reason why it has none."""
    if separator == "\t":
        for number, line in lines:
            yield number, _tab_cells(line)
        return
    rest = iter(lines)
    taken: list[tuple[int, str]] = []  # the lines of the record being read
    again: deque[tuple[int, str]] = deque()  # those that a bad record swallowed
    last_swallowed = 0

    def texts() -> Iterator[str]:
        while numbered := again.popleft() if again else next(rest, None):
            taken.append(numbered)
            yield numbered[1] + "\n"

    while True:
        try:
            for cells in csv.reader(
                texts(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error as error:
            cause = f"not valid CSV ({error}); check the row's double quotes"
        if len(taken) > 1:
            if taken[1][0] <= last_swallowed:  # no line is read thrice, so time stays linear
                raise UserError(f"{name}:{taken[0][0]}: {cause}")
            last_swallowed = taken[-1][0]
            again.extend(taken[1:])
        yield taken[0][0], cause
        taken.clear()


def _tab_cells(line: str) -> list[str]:
    if '"' not in line:
        return line.split("\t")
    return [quoted.replace('""', '"') or bare for quoted, bare in _TSV_CELL.findall(line)]


def _rows(lines: Lines, name: str, separator: str, names: list[str]) -> Iterator[Value]:
    width = max(index for index, column in enumerate(names, 1) if column)
    wanted = [(key, at) for at, key in enumerate(names) if key in (*_COLUMNS, "document")]
    text_at = names.index("text")
    for number, cells in cell_records(lines, name, separator):
        where = f"{name}:{number}"
        if isinstance(cells, str):
            yield BadRow(str(number), where, cells)
            continue
        if not "".join(cells).strip() or (
            field_name(cells[0]) == names[0] and list(map(field_name, cells)) == names
        ):
            continue  # an empty row, or the header again where two files were joined
        row = {key: cells[at] for key, at in wanted if at < len(cells)}
        cut_short = len(cells) < width and ("text" not in row or cells[-1].startswith('"'))
        if not (cut_short or "".join(cells[width:]).strip()):
            yield row, where, str(number)
            continue
        advice = (
            "a TSV row takes one line, with tabs only between cells"
            if separator == "\t"
            else f"put a cell that holds {separator!r} in double quotes"
        )
        cause = f"the row has {len(cells)} cell(s) for {width} column(s); {advice}"
        # The text is what spills over, so the cells after it are counted from the end.
        sure = (
            {} if cut_short else {k: cells[at if at < text_at else at - width] for k, at in wanted}
        )
        row_id, label = (sure.get(key, "").strip() for key in ("id", "label"))
        yield BadRow(row_id or str(number), where, cause, (label,) if label else None)


def _header(line: str, usual_separator: str) -> tuple[str, list[str]]:
    """The separator and the columns' names, or no names if this line is no header."""
    for separator in dict.fromkeys(usual_separator + _SEPARATORS):
        _, cells = next(cell_records([(1, line)], "", separator))
        if isinstance(cells, list) and "text" in (names := list(map(field_name, cells))):
            return separator, names
    return usual_separator, []


def _unnamed_columns(sample: list[tuple[int, str]], name: str, gold: bool) -> list[str]:
    """The columns of a TSV file with no header, or none if it is not plain which is the label."""
    rows = [_tab_cells(line.rstrip()) for _, line in sample if TAG.search(line)]
    names = ["text" if TAG.search(cell) else "other" if cell.strip() else "" for cell in rows[0]]
    if names.count("text") != 1 or "other" not in names:
        return []
    if names.count("other") == 1:
        return ["label" if column == "other" else column for column in names]
    firsts = [row[0].strip() for row in rows]
    if len(set(firsts)) == len(firsts) and all(first[-1:].isdigit() for first in firsts):
        names[0] = "id" if names[0] == "other" else names[0]
    text_at = names.index("text")
    others = [at for at, column in enumerate(names) if column == "other"]
    before, after = [at for at in others if at < text_at], [at for at in others if at > text_at]
    if not gold:
        return names
    if before and (len(before) == 1) == (len(after) == 1):  # a label stands alone on its side
        return []
    label_at = (before if len(before) == 1 else after)[0]
    names[label_at] = "label"
    logging.getLogger("rel").warning(
        "%s has no header, so column %d is taken as the label%s. To choose, name the columns in a "
        "first row.",
        name, label_at + 1, f", and {len(others) - 1} other(s) are not used" * (len(others) > 1),
    )  # fmt: skip
    return names
