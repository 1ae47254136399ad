"""A dependency tree, and what every parser offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rel.weights.errors import UserError

MAX_WORDS = 2_500  # in one sentence


@dataclass(frozen=True, slots=True)
class Tree:
    """One entry a word. Heads count from 1, with 0 for a root, as in CoNLL-U."""

    words: Sequence[str]
    heads: Sequence[int]
    deprels: Sequence[str]
    xpos: Sequence[str] | None = None  # Penn tags, for English
    upos: Sequence[str] | None = None
    brackets: str | None = None  # the constituency tree, Penn style on one line


class Parser(Protocol):
    @property
    def identity(self) -> str:
        """A hash that changes with the weights."""

    @property
    def description(self) -> str:
        """For results: which parser, and whose weights, as in `lal (shipped weights)`."""

    @property
    def scheme(self) -> str:
        """`ud`, `sb`, `conll08`, or another name that `detect_scheme` gives."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """One tree with one root for each list of words, in order."""


def check_heads(heads: Sequence[int]) -> None:
    """Refuse heads that are out of range or form a cycle. Several roots are allowed."""
    for word, head in enumerate(heads, 1):
        if not 0 <= head <= len(heads):
            raise UserError(f"the head of word {word} is {head}, outside 0 to {len(heads)}")
    first_seen_from = [-1] + [0] * len(heads)
    for start in range(1, len(heads) + 1):
        word = start
        while not first_seen_from[word]:
            first_seen_from[word] = start
            word = heads[word - 1]
        if first_seen_from[word] == start:
            raise UserError(f"the heads form a cycle through word {word}")
