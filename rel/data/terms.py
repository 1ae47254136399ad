"""Find entities in a text from a list of terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from rel.data.fields import as_name, as_text, folded, shown
from rel.data.spans import SPACED_LETTER
from rel.example import Entity
from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tokeniser import MARK, SHAPES
from rel.weights.errors import UserError, located

MAX_TERM_WORDS = 50  # bounds the look-ahead, so the search is linear in the text

# Simpler than the tokeniser's words, which depend on case and context.
_WORD = re.compile(rf"(?!{MARK}){SPACED_LETTER}+|[^\s{MARK}]{MARK}*")


@dataclass(slots=True)
class Terms:
    """A trie over words. A node at which a term ends has that term's line."""

    following: dict[str, "Terms"] = field(default_factory=dict)
    line: int = 0
    type: str | None = None

    def find(self, text: str, tokens: Sequence[str] | None = None) -> list[Entity]:
        """From left to right, the longest term at each word, ignoring case.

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
                if node.line and (not starts or end + 1 in starts):
                    longest = Entity(start, end, node.type)
            if longest:
                entities.append(longest)
        return entities


def read_terms(path: Path) -> Terms:
    """One term a line, perhaps followed by a tab and its type."""
    root = Terms()
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        with located(f"{display_name(path)}:{number}"):
            term, _, rest = as_text(line, "the line").partition("\t")
            words, kind = _words(term), as_name(rest, "the type")
            if not 0 < len(words) <= MAX_TERM_WORDS:
                raise UserError(f"a term has 1 to {MAX_TERM_WORDS} words, not {len(words):,}")
            node = root
            for word, _, _ in words:
                node = node.following.setdefault(word, Terms())
            if node.line and node.type != kind:
                raise UserError(f"{shown(term)} has another type on line {node.line}")
            node.line, node.type = number, kind
    if not root.following:
        raise UserError(f"{display_name(path)}: the file has no terms")
    return root


def _words(text: str) -> list[tuple[str, int, int]]:
    spans = (match.span() for match in _WORD.finditer(text.translate(SHAPES)))
    return [(folded(text[start:end]).replace("’", "'"), start, end) for start, end in spans]
