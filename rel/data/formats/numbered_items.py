"""SemEval-2010's text format: `id<TAB>"sentence"`, then perhaps a label and a comment."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rel.data.fields import shown
from rel.data.formats.jsonfiles import Lines, Value
from rel.data.spans import TAG
from rel.example import BadRow

ITEM = re.compile(r'\s*([0-9]+)\s+"(.*)"\s*')
_ITEM_START = re.compile(r"\s*([0-9]+)\s+\S")


def item_values(lines: Lines, name: str) -> Iterator[Value]:
    """An item waits for the next line that is not blank, which may be its label."""
    waiting: Value | None = None
    for number, line in lines:
        if item := ITEM.fullmatch(line):
            following: Value = {"id": item[1], "text": item[2]}, f"{name}:{number}", item[1]
        elif not line.strip() or line.lstrip().lower().startswith("comment:"):
            continue
        elif waiting and not TAG.search(line) and not (_ITEM_START.match(line) and '"' in line):
            if isinstance(waiting, BadRow):
                yield replace(waiting, labels=(line.strip(),))
            else:
                waiting[0]["label"] = line
                yield waiting
            waiting = None
            continue
        else:
            start = _ITEM_START.match(line)
            cause = f'expected id<TAB>"sentence", not {shown(line)}'
            following = BadRow(start[1] if start else f"line {number}", f"{name}:{number}", cause)
        if waiting:
            yield waiting
        waiting = following
    if waiting:
        yield waiting
