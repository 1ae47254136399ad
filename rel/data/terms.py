"""Find entities in a text from a list of terms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from rel.data.fields import as_name, as_text, folded, shown
from rel.data.formats.tables import MAX_TITLE_LINES, cell_records
from rel.data.spans import SPACED_LETTER
from rel.example import Entity
from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tokeniser import MARK, SHAPES
from rel.weights.errors import UserError, located

MAX_TERM_WORDS = 50  # bounds the look-ahead, so the search is linear in the text

_HEADINGS = (
    {"term", "terms", "text", "name", "entity", "pattern", "phrase", "word", "keyword"},
    {"type", "label", "category", "class", "entity_type", "entity type", "tag"},
)

# Simpler than the tokeniser's words, which depend on case and context.
_WORD = re.compile(rf"(?!{MARK}){SPACED_LETTER}+|[^\s{MARK}]{MARK}*")


@dataclass(slots=True)
class Terms:
    """A trie over words. A node has the line and type of each term that ends there."""

    following: dict[str, "Terms"] = field(default_factory=dict)
    ending: dict[bool, tuple[int, str | None]] = field(default_factory=dict)  # by "in capitals?"

    def find(self, text: str, tokens: Sequence[str] | None = None) -> list[Entity]:
        """From left to right, the longest term at each word. Only one in capitals minds case.

        If `text` joins `tokens`, a term must cover whole tokens, as their offsets count those.
        """
        words = _words(text)
        starts = None if tokens is None else {0, *accumulate(len(token) + 1 for token in tokens)}
        entities: list[Entity] = []
        for first, (_, start, _) in enumerate(words):
            if (entities and start < entities[-1].end) or (starts and start not in starts):
                continue
            node, longest = self, None
            for word, _, end in words[first : first + MAX_TERM_WORDS]:
                if word not in node.following:
                    break
                node = node.following[word]
                if node.ending and (not starts or end + 1 in starts):
                    found = node.ending.get(text[start:end].isupper()) or node.ending.get(False)
                    longest = Entity(start, end, found[1]) if found else longest
            if longest:
                entities.append(longest)
        return entities


def read_terms(path: Path) -> Terms:
    """One term a line, perhaps with its type in a second column."""
    root, name = Terms(), display_name(path)
    for number, term, rest in _entries(path):
        with located(f"{name}:{number}"):
            words, kind = _words(as_text(term, "the term")), as_name(rest, "the type")
            if not 0 < len(words) <= MAX_TERM_WORDS:
                raise UserError(f"a term has 1 to {MAX_TERM_WORDS} words, not {len(words):,}")
            node = root
            for word, _, _ in words:
                node = node.following.setdefault(word, Terms())
            line, known = node.ending.setdefault(term.isupper(), (number, kind))
            if known != kind:
                raise UserError(f"{shown(term)} has another type on line {line}")
    if not root.following:
        raise UserError(f"{name}: the file has no terms")
    return root


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each term's line, the term and its type. A header, if there is one, says which is which."""
    name = display_name(path)
    lines = [(number, line) for number, line in numbered_lines(path) if line.strip()]
    if lines and re.match(r'\s*(\[\s*)?[{"].*":|\s*\[\s*("|$)', lines[0][1]):
        raise UserError(f"{name}: this is JSON; write a term a line, then perhaps a tab and a type")
    separator = _separator([line for _, line in lines], path.suffix.lower() == ".csv")
    rows = []
    for number, cells in cell_records(lines, name, separator):
        if isinstance(cells, str):
            raise UserError(f"{name}:{number}: {cells}")
        if "".join(cells).strip():
            rows.append((number, cells))
    for index, (_, header) in enumerate(rows[:MAX_TITLE_LINES]):
        names = [cell.strip().lower() for cell in header]
        terms, types = ([n for n, c in enumerate(names) if c in known] for known in _HEADINGS)
        # In the midst of the list, `name<TAB>TYPE` is a term like any other.
        if terms and types and not any(len(cells) > 1 and cells[1] for _, cells in rows[:index]):
            for number, cells in rows[index + 1 :]:
                cells = cells + [""] * len(header)
                yield number, cells[terms[0]], cells[types[0]]
            return
    for number, (term, *rest) in rows:
        if "".join(rest[1:]).strip():
            raise UserError(
                f"{name}:{number}: the line has more than a term and a type; name the columns "
                "`term` and `type` in a first row, and quote a term that holds the separator"
            )
        yield number, term, "".join(rest)


def _separator(lines: list[str], is_csv: bool) -> str:
    """Outside a CSV file a comma is part of the term, unless every line ends in `,type`."""
    if is_csv:
        return max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    if any("\t" in line.strip() for line in lines):
        return "\t"
    ends = [re.search(r'([,;|])"?[^\W\d][\w-]*"?\s*$', line) for line in lines]
    marks = {end[1] if end else "\t" for end in ends}
    return marks.pop() if len(marks) == 1 else "\t"


def _words(text: str) -> list[tuple[str, int, int]]:
    spans = (match.span() for match in _WORD.finditer(text.translate(SHAPES)))
    return [(folded(text[start:end]).replace("’", "'"), start, end) for start, end in spans]
