"""SemEval-2010's text format: `id<TAB>"sentence"`, then perhaps a label and a comment."""

import re
from collections.abc import Iterator

from rel.data.fields import shown
from rel.data.formats.jsonfiles import Lines, Value
from rel.data.spans import TAG
from rel.weights.errors import UserError

ITEM = re.compile(r'\s*([0-9]+)\s+"(.*)"\s*')


def item_values(lines: Lines, name: str) -> Iterator[Value]:
    """An item waits for the next line that is not blank, which may be its label."""
    row: dict[str, str] = {}
    where = ""
    for number, line in lines:
        if item := ITEM.fullmatch(line):
            if row:
                yield row, where, row["id"]
            row, where = {"id": item[1], "text": item[2]}, f"{name}:{number}"
        elif not line.strip() or line.lstrip().lower().startswith("comment:"):
            continue
        elif row and not TAG.search(line):
            yield row | {"label": line}, where, row["id"]
            row = {}
        else:
            raise UserError(f'{name}:{number}: expected id<TAB>"sentence", not {shown(line)}')
    if row:
        yield row, where, row["id"]
