"""The input of `extract`: documents as paragraphs, and other taggers' rows, in constant memory."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import StringIO, TextIOBase
from itertools import chain
from pathlib import Path
from typing import Any

from rel.data.bad_rows import as_bad_row
from rel.data.fields import MAX_CHARACTERS, as_text
from rel.data.files import BINARY_SUFFIXES, SUFFIXES, read_rows, sniffed_values
from rel.data.memory import memory_rows
from rel.data.record_rows import parse_records
from rel.example import BadRow, Passage, Row
from rel.inference.graph import is_graph
from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tokeniser import sentence_spans
from rel.weights.errors import UserError

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")
_LINE_ENDS = str.maketrans("\r\n\ufeff", "   ")  # one for one, so that offsets hold
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_ITEM = re.compile(r"\s*(#{1,6}|[-*+•]|\d{1,2}[.)])\s")  # of a list, or a heading
_Lines = Iterable[tuple[int, str]]  # with their ends

log = logging.getLogger("rel")


def document_files(inputs: Sequence[Path]) -> list[Path]:
    """Each input, or for a folder the texts and files of rows under it, in order of name."""
    files = []
    for path in inputs:
        if path.is_dir():
            files += _files_under(path)
        elif str(path) == "-" or path.exists():
            files.append(path)
        else:
            raise UserError(f"{path}: no such file or folder")
    return files


def read_documents(files: Iterable[Path]) -> Iterator[Row]:
    """A file that cannot be read is a bad row, so that `--skip-bad-rows` goes on to the next."""
    for path in files:
        try:
            yield from _file_documents(path)
        except UserError as error:
            name = display_name(path)
            place = re.match(rf"{re.escape(name)}(:\d+)?", str(error))
            yield as_bad_row(name, place[0] if place else name, error)


def _file_documents(path: Path) -> Iterator[Row]:
    name, suffix = display_name(path), path.suffix.lower()
    if suffix in (*SUFFIXES, *BINARY_SUFFIXES) and suffix not in TEXT_SUFFIXES:
        return _as_documents(read_rows(path, gold=False))
    lines = numbered_lines(path, ends=True)
    opening = []
    for number, line in lines:
        opening.append((number, line))
        if line.strip():
            break
    if opening and _JSON_START.match(opening[-1][1]):
        bare = ((number, line.rstrip("\r\n")) for number, line in chain(opening, lines))
        return _as_documents(parse_records(sniffed_values(bare, name, "", False), False))
    return _paragraphs(chain(opening, lines), name)


def memory_documents(texts: Any) -> Iterator[Row]:
    """A string is a document's text, and a path object names a file or a folder."""
    is_table = hasattr(texts, "columns") or hasattr(texts, "features")
    if is_table:
        yield from _as_documents(memory_rows(texts, gold=False))
        return
    is_one = isinstance(texts, str | dict | os.PathLike | TextIOBase) or hasattr(texts, "ents")
    for number, text in enumerate([texts] if is_one else texts, 1):
        if isinstance(text, str):
            yield from _paragraphs(enumerate(StringIO(text, newline=""), 1), str(number))
        elif isinstance(text, TextIOBase):
            yield from _paragraphs(enumerate(text, 1), str(getattr(text, "name", number)))
        elif isinstance(text, os.PathLike):
            yield from read_documents(document_files([Path(text).expanduser()]))
        else:
            yield from _as_documents(memory_rows([text], gold=False, first=number))


def _files_under(folder: Path) -> list[Path]:
    found = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not is_graph(path)
    )
    known = (*TEXT_SUFFIXES, *SUFFIXES)
    if others := [path for path in found if path.suffix.lower() not in known]:
        log.warning("%s: %d file(s) are not read, such as %s.", folder, len(others), others[0])
    files = [
        path
        for path in found
        if path.suffix.lower() in known
        and not (path.suffix == ".txt" and path.with_suffix(".ann").exists())  # brat's is read so
    ]
    if not files:
        raise UserError(
            f"{folder}: the folder has no file that ends in {', '.join(dict.fromkeys(known))}"
        )
    return files


def _as_documents(rows: Iterable[Row]) -> Iterator[Row]:
    """A tagger's slip, such as a piece of a word, costs that entity and no more."""
    for row in rows:
        if isinstance(row, BadRow) and row.rest:
            log.warning("%s: %s; going on with the row's good entities.", row.where, row.cause)
            row = row.rest
        yield row if isinstance(row, BadRow) else replace(row, document=row.document or row.id)


def _paragraphs(lines: _Lines, name: str) -> Iterator[Passage | BadRow]:
    """A blank line ends a paragraph. A very long one is passed on a run of sentences at a time."""
    parts: list[str] = []
    size = offset = first = 0  # of `parts`: their length, place in the file, and line

    def passage(text: str) -> Passage | BadRow:
        row_id, where = f"{name}:{first}", f"{name}:{first}"
        try:
            return Passage(
                row_id, as_text(text, "the text"), None, None, where, offset=offset, document=name
            )
        except UserError as error:
            return as_bad_row(row_id, where, error)

    for number, line in chain(_with_items_apart(lines), [(0, "")]):
        if line.strip():
            first = first if parts else number
            parts.append(line.translate(_LINE_ENDS))
            size += len(line)
            if size > 2 * MAX_CHARACTERS:
                text = "".join(parts)
                cut = sentence_spans(text)[-1][0] or size  # its last sentence may go on
                yield passage(text[:cut])
                parts, size, offset, first = [text[cut:]], size - cut, offset + cut, number
        else:
            if size:
                yield passage("".join(parts))
            parts, size, offset = [], 0, offset + size + len(line)


def _with_items_apart(lines: _Lines) -> _Lines:
    """An empty line before each item or heading, but not before a dash that wrapping put first."""
    before, in_list = "", False
    for number, line in lines:
        is_item = bool(_ITEM.match(line))
        is_heading_above = before.startswith("#") and _ITEM.match(before)
        if is_heading_above or (is_item and (in_list or before.endswith((".", ":", "!", "?")))):
            yield number, ""
        yield number, line
        before = line.strip()
        in_list = bool(before) and (in_list or is_item)
