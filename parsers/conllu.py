"""Treebank files: CoNLL-U in and out, and CoNLL-2008 (named `*.conll`) in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tree import MAX_WORDS, Tree, check_heads
from rel.weights.errors import UserError, located

COLUMNS = 10
NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token or an empty node
BREAKS = re.compile(r"[^\S ]")  # tabs and line ends would break the columns


class Layout(NamedTuple):
    """Which column, from 0, holds what."""

    word: int
    upos: int | None
    xpos: int
    head: int
    deprel: int
    hint: str = ""


CONLLU = Layout(1, 3, 4, 6, 7)
CONLL_2008 = Layout(5, None, 7, 8, 9, " (*.conll means CoNLL-2008; name other files *.conllu)")


@dataclass(frozen=True, slots=True)
class Entry:
    tree: Tree
    id: str | None
    text: str | None
    where: str  # file and first line


@dataclass(frozen=True, slots=True)
class Sentence:
    words: Sequence[str]
    id: str | None
    text: str | None
    where: str


@dataclass(slots=True)
class _Block:
    """The lines of one sentence."""

    where: str
    comments: dict[str, str] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # the line of each row

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def tags(self, index: int | None) -> list[str] | None:
        return None if index is None else known_tags(self.column(index))


def read_conllu(path: Path) -> Iterator[Entry]:
    """Stream the trees of a file, without its multiword tokens and empty nodes."""
    layout = _layout(path)
    for block in _blocks(path, layout):
        cells = block.column(layout.head)
        for number, cell in zip(block.numbers, cells, strict=True):
            if not (cell.isdecimal() and len(cell) < 10):
                raise UserError(
                    f"{display_name(path)}:{number}: the head in column {layout.head + 1} "
                    f"is {cell[:20]!r}, not a word's number{layout.hint}"
                )
        heads = list(map(int, cells))
        with located(block.where):
            check_heads(heads)
        words, deprels = block.column(layout.word), block.column(layout.deprel)
        tree = Tree(words, heads, deprels, block.tags(layout.xpos), block.tags(layout.upos))
        yield Entry(tree, block.comments.get("sent_id"), block.comments.get("text"), block.where)


def read_words(path: Path) -> Iterator[Sentence]:
    """Stream the sentences of a file that need not have been parsed."""
    layout = _layout(path)
    for block in _blocks(path, layout):
        words = block.column(layout.word)
        if layout is CONLL_2008 and block.tags(layout.word) is None and block.tags(1):
            raise UserError(f"{block.where}: column {layout.word + 1} has no words{layout.hint}")
        yield Sentence(
            words, block.comments.get("sent_id"), block.comments.get("text"), block.where
        )


def format_conllu(tree: Tree, id: str | None = None, text: str | None = None) -> str:
    """One sentence, with the blank line that ends it."""
    comments = {"sent_id": id, "text": text}
    lines = [f"# {key} = {_cell(value)}" for key, value in comments.items() if value is not None]
    absent = ["_"] * len(tree.words)
    rows = zip(
        tree.words, tree.upos or absent, tree.xpos or absent, tree.heads, tree.deprels, strict=True
    )
    for number, (word, upos, xpos, head, deprel) in enumerate(rows, 1):
        lines.append(f"{number}\t{_cell(word)}\t_\t{upos}\t{xpos}\t_\t{head}\t{deprel}\t_\t_")
    return "\n".join(lines) + "\n\n"


def known_tags(tags: Sequence[str]) -> list[str] | None:
    """A column of tags, or None if it is blank."""
    return list(tags) if tags.count("_") < len(tags) else None


def _cell(value: str) -> str:
    return BREAKS.sub(" ", value) or "_"


def _layout(path: Path) -> Layout:
    return CONLL_2008 if path.suffix.lower() == ".conll" else CONLLU


def _blocks(path: Path, layout: Layout) -> Iterator[_Block]:
    name = display_name(path)
    block = None
    for number, line in numbered_lines(path):
        if not line or line.isspace():
            if block and block.rows:
                yield block
            block = None
            continue
        block = block or _Block(f"{name}:{number}")
        if line[0] == "#":
            key, _, value = line[1:].partition("=")
            block.comments[key.strip()] = value.strip()
            continue
        row = line.rstrip().split("\t")
        if NOT_A_WORD.fullmatch(row[0]):
            continue
        if problem := _row_problem(row, len(block.rows) + 1, layout):
            raise UserError(f"{name}:{number}: {problem}")
        block.rows.append(row)
        block.numbers.append(number)
    if block and block.rows:
        yield block


def _row_problem(row: list[str], expected_id: int, layout: Layout) -> str | None:
    if len(row) < COLUMNS:
        return f"expected {COLUMNS} columns separated by tabs, found {len(row)}"
    if row[0] != str(expected_id):
        hint = "; a blank line must end each sentence" if row[0] == "1" else ""
        return f"expected word number {expected_id}, found {row[0][:20]!r}{hint}"
    if not row[layout.word].strip():
        return f"the word in column {layout.word + 1} is empty"
    if expected_id > MAX_WORDS:
        return f"the sentence is over the limit of {MAX_WORDS:,} words"
    return None
