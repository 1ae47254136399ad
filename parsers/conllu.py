"""Treebank files: CoNLL-U in and out, and the older CoNLL-X, -2008 and -2009 in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tree import MAX_WORDS, Tree, check_heads
from rel.weights.errors import UserError, located

COLUMNS = 10
MULTIWORD = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")
BREAKS = re.compile(r"[^\S ]")  # tabs and line ends would break the columns


class Layout(NamedTuple):
    """Which column, from 0, holds what."""

    word: int
    upos: int | None
    xpos: int
    head: int
    deprel: int


class Multiword(NamedTuple):
    """One token of the text that stands for several words, as French `du` does for `de le`."""

    first: int  # words count from 1, and the last is included
    last: int
    form: str
    misc: str = "_"


CONLLU = Layout(1, 3, 4, 6, 7)  # and CoNLL-X
CONLL_2008 = Layout(5, None, 7, 8, 9)
CONLL_2009 = Layout(1, None, 4, 8, 10)


@dataclass(frozen=True, slots=True)
class Entry:
    tree: Tree
    id: str | None
    text: str | None
    where: str  # file and first line
    multiwords: Sequence[Multiword] = ()


@dataclass(frozen=True, slots=True)
class Sentence:
    words: Sequence[str]
    id: str | None
    text: str | None
    where: str
    multiwords: Sequence[Multiword] = ()


@dataclass(slots=True)
class _Block:
    """The lines of one sentence."""

    where: str
    comments: dict[str, str] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # the line of each row
    multiwords: list[Multiword] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def tags(self, index: int | None) -> list[str] | None:
        return None if index is None else known_tags(self.column(index))


def read_conllu(path: Path) -> Iterator[Entry]:
    """Stream the trees of a file, without its empty nodes."""
    for block, layout in _laid_out(path):
        cells = block.column(layout.head)
        for number, cell in zip(block.numbers, cells, strict=True):
            if not (cell.isdecimal() and len(cell) < 10):
                raise UserError(
                    f"{display_name(path)}:{number}: the head in column {layout.head + 1} "
                    f"is {cell[:20]!r}, not a word's number"
                )
        heads = list(map(int, cells))
        with located(block.where):
            check_heads(heads)
        words, deprels = block.column(layout.word), block.column(layout.deprel)
        tree = Tree(words, heads, deprels, block.tags(layout.xpos), block.tags(layout.upos))
        sentence_id, text = block.comments.get("sent_id"), block.comments.get("text")
        yield Entry(tree, sentence_id, text, block.where, block.multiwords)


def read_words(path: Path) -> Iterator[Sentence]:
    """Stream the sentences of a file that need not have been parsed."""
    for block, layout in _laid_out(path):
        sentence_id, text = block.comments.get("sent_id"), block.comments.get("text")
        yield Sentence(block.column(layout.word), sentence_id, text, block.where, block.multiwords)


def format_conllu(
    tree: Tree, id: str | None = None, text: str | None = None, multiwords: Sequence[Multiword] = ()
) -> str:
    """One sentence, with the blank line that ends it."""
    comments = {"sent_id": id, "text": text}
    lines = [f"# {key} = {_cell(value)}" for key, value in comments.items() if value is not None]
    absent = ["_"] * len(tree.words)
    rows = zip(
        tree.words, tree.upos or absent, tree.xpos or absent, tree.heads, tree.deprels, strict=True
    )
    starting = {token.first: token for token in multiwords}
    for number, (word, upos, xpos, head, deprel) in enumerate(rows, 1):
        if token := starting.get(number):
            lines.append("\t".join([f"{number}-{token.last}", token.form, *"_" * 7, token.misc]))
        lines.append(f"{number}\t{_cell(word)}\t_\t{upos}\t{xpos}\t_\t{head}\t{deprel}\t_\t_")
    return "\n".join(lines) + "\n\n"


def known_tags(tags: Sequence[str]) -> list[str] | None:
    """A column of tags, or None if it is blank."""
    return list(tags) if tags.count("_") < len(tags) else None


def _cell(value: str) -> str:
    return BREAKS.sub(" ", value) or "_"


def _laid_out(path: Path) -> Iterator[tuple[_Block, Layout]]:
    """Other suffixes than `.conllu` serve several formats, so the first sentence decides."""
    layout = CONLLU if path.suffix.lower() == ".conllu" else None
    for block in _blocks(path):
        layout = layout or _layout(block.rows)
        for number, row in zip(block.numbers, block.rows, strict=True):
            if len(row) <= layout.deprel or not row[layout.word].strip():
                missing = layout.deprel if len(row) <= layout.deprel else layout.word
                what = "word" if missing == layout.word else "label"
                raise UserError(
                    f"{display_name(path)}:{number}: the {what} in column {missing + 1} is empty"
                )
        done = 0
        for first, last, *_ in block.multiwords:
            if not done < first < last <= len(block.rows):
                raise UserError(f"{block.where}: the token {first}-{last} does not fit the words")
            done = last
        yield block, layout


def _layout(rows: list[list[str]]) -> Layout:
    """CoNLL-2008 alone repeats each word, or its first part, in column 6."""
    repeated = sum(row[5] != "_" and (row[1] == "_" or row[1].startswith(row[5])) for row in rows)
    heads_in_7 = all(row[6].isdecimal() for row in rows) and any(row[6] == "0" for row in rows)
    if not heads_in_7 and 2 * repeated > len(rows):
        return CONLL_2008
    return CONLL_2009 if not heads_in_7 and min(map(len, rows)) >= 12 else CONLLU


def _blocks(path: Path) -> Iterator[_Block]:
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
        if not row[0].isdecimal():
            if (span := MULTIWORD.fullmatch(row[0])) and len(row) > 1:
                block.multiwords.append(Multiword(int(span[1]), int(span[2]), row[1], *row[9:10]))
            if span or EMPTY_NODE.fullmatch(row[0]):
                continue
        if problem := _row_problem(row, len(block.rows) + 1):
            raise UserError(f"{name}:{number}: {problem}")
        block.rows.append(row)
        block.numbers.append(number)
    if block and block.rows:
        yield block


def _row_problem(row: list[str], expected_id: int) -> str | None:
    if len(row) < COLUMNS:
        return f"expected {COLUMNS} columns separated by tabs, found {len(row)}"
    if row[0] != str(expected_id):
        hint = "; a blank line must end each sentence" if row[0] == "1" else ""
        return f"expected word number {expected_id}, found {row[0][:20]!r}{hint}"
    if expected_id > MAX_WORDS:
        return f"the sentence is over the limit of {MAX_WORDS:,} words"
    return None
