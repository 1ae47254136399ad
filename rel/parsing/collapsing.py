"""`--collapse-entities`: the parser sees each entity of the pair as a single word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rel.example import Example
from rel.parsers.tree import Tree
from rel.paths import word_ends

# An English noun phrase's head is its last word before any of these.
AFTER_HEAD = {
    "of",
    "for",
    "in",
    "on",
    "with",
    "to",
    "from",
    "by",
    "at",
    "between",
    "that",
    "(",
    ",",
}


@dataclass(frozen=True)
class Collapsed:
    words: list[str]  # for the parser
    restored: list[str]  # the same, with each entity's whole text in its place

    def restore(self, tree: Tree) -> Tree:
        return replace(tree, words=self.restored, brackets=None)


def collapse(example: Example, words: Sequence[str]) -> Collapsed:
    """The paper puts a code in an entity's place; its head word is one that a parser can read.

    Entities that overlap cannot both be one word, and stay as they are.
    """
    first, second = sorted((example.e1, example.e2), key=lambda entity: entity.start)
    shown, restored = list(words), list(words)
    if first.end <= second.start:
        ends = word_ends(example.text, words)
        for entity in second, first:  # from the right, so that places on the left hold
            inside = [at for at, end in enumerate(ends) if entity.start < end <= entity.end]
            span = slice(inside[0], inside[-1] + 1)
            shown[span] = [_head_word(words[span])]
            restored[span] = [" ".join(example.text[entity.start : entity.end].split())]
    return Collapsed(shown, restored)


def _head_word(words: Sequence[str]) -> str:
    end = next((at for at, word in enumerate(words) if at and word.lower() in AFTER_HEAD), None)
    return next((word for word in reversed(words[:end]) if word[0].isalnum()), words[-1])
