"""Choose a file's reader by its suffix or first line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from rel.data.formats import brat, jsonfiles, numbered_items, tables
from rel.data.formats.brat_conf import nearest_conf
from rel.data.formats.jsonfiles import Value
from rel.data.record_rows import parse_records
from rel.data.spans import TAG
from rel.example import Row
from rel.parsers.textfile import MAX_LINE_BYTES, display_name, numbered_lines
from rel.weights.errors import UserError

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*_JSON_LINES_SUFFIXES, ".json", ".csv", ".tsv", ".txt", ".ann")
BINARY_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".docx",
    ".pdf",
    ".zip",
    ".gz",
    ".arrow",
    ".pkl",
)

_JSON_DOCUMENT = re.compile(r'\s*(\{\s*$|\[\s*($|[{"\]]))')
_JSON_OBJECT = re.compile(r"""\s*\{\s*["'}]""")


def read_rows(path: Path, gold: bool = True, corpus: Sequence[Path] = ()) -> Iterator[Row]:
    """Stream a file's rows, without their labels and relations unless `gold`.

    `-` is standard input. A fault in one row gives a BadRow; one of the whole file is raised.
    `corpus` is the paths of all the splits, if there are others.
    """
    if _is_brat(path):
        return brat.read_passages(path, gold, corpus or [path])
    return parse_records(read_values(path, gold), gold)


def files_read(path: Path) -> list[Path]:
    if _is_brat(path):
        files = brat.annotation_files(path)
        confs = {nearest_conf(folder) for folder in {file.parent for file in files}}
        return [*files, *(file.with_suffix(".txt") for file in files), *filter(None, confs)]
    return [] if str(path) == "-" else [path]


def _is_brat(path: Path) -> bool:
    return str(path) != "-" and (path.is_dir() or path.suffix.lower() == ".ann")


def read_values(path: Path, gold: bool = True) -> Iterator[Value]:
    name, suffix = display_name(path), path.suffix.lower()
    if suffix in BINARY_SUFFIXES:
        raise UserError(f"{name}: {suffix} files are not read; save it as CSV or JSON Lines")
    limit = jsonfiles.MAX_DOCUMENT_BYTES if suffix == ".json" else MAX_LINE_BYTES
    yield from sniffed_values(numbered_lines(path, limit), name, suffix, gold)


def sniffed_values(
    rest: Iterator[tuple[int, str]], name: str, suffix: str, gold: bool
) -> Iterator[Value]:
    number, first = next(((n, line) for n, line in rest if line.strip()), (0, ""))
    if not first:
        return
    if "\0" in first:
        raise UserError(
            f"{name}:{number}: the line holds a NUL character, so the encoding is not UTF-8 "
            "(UTF-16, perhaps); save the file as UTF-8"
        )
    lines = chain([(number, first)], rest)

    if suffix in (".csv", ".tsv"):
        yield from tables.table_values(lines, name, "," if suffix == ".csv" else "\t", gold)
    elif _JSON_DOCUMENT.match(first):
        yield from jsonfiles.document_values(lines, name)
    elif suffix in (".json", *_JSON_LINES_SUFFIXES) or _JSON_OBJECT.match(first):
        yield from jsonfiles.line_values(lines, name)
    elif numbered_items.ITEM.fullmatch(first) and TAG.search(first):
        yield from numbered_items.item_values(lines, name)
    elif tables.starts_table(first):
        yield from tables.table_values(lines, name, "\t", gold)
    else:
        yield from ((line, f"{name}:{n}", str(n)) for n, line in lines if line.strip())
