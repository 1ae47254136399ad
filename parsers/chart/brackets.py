"""Constituency trees: Penn-style text to labelled spans, and back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rel.weights.errors import UserError

Span = tuple[int, int]  # words i + 1 to j
Category = tuple[str, ...]  # a unary chain, from the top down
Phrases = dict[Span, Category]

_WRAPPERS = {"", "ROOT", "TOP"}
_NODE = re.compile(r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)|\(\s*([^\s()]*)|(\))|\S")


@dataclass(frozen=True)
class Bracketing:
    words: list[str]
    tags: list[str]
    phrases: Phrases


def read_brackets(text: str) -> Bracketing:
    """Drop empty elements, function tags and the outer wrapper, and collapse unary chains."""
    tree = Bracketing([], [], {})
    opened: list[tuple[str, int]] = []
    for node in _NODE.finditer(text):
        tag, word, label, closing = node.groups()
        if word:
            if tag != "-NONE-":
                tree.words.append(word.replace("-LRB-", "(").replace("-RRB-", ")"))
                tree.tags.append(tag)
        elif label is not None:
            opened.append((re.sub(r"(?<=.)[-=].*", "", label), len(tree.words)))
        elif closing and opened:
            label, start = opened.pop()
            span = (start, len(tree.words))
            if start < len(tree.words) and label not in _WRAPPERS:
                tree.phrases[span] = (label, *tree.phrases.get(span, ()))
        else:
            raise UserError(f"unexpected {node[0]!r} at character {node.start() + 1} of the tree")
    if opened:
        raise UserError("the tree has an unclosed bracket")
    return tree


def write_brackets(
    words: Sequence[str], tags: Sequence[str], phrases: Mapping[Span, Category]
) -> str:
    leaves = [f"({_escaped(tag)} {_escaped(word)})" for tag, word in zip(tags, words, strict=True)]
    for start, end in narrowest_first(phrases):
        for label in reversed(phrases[start, end]):
            leaves[start] = f"({label} {leaves[start]}"
            leaves[end - 1] += ")"
    return f"(ROOT {' '.join(leaves)})"


def narrowest_first(phrases: Mapping[Span, Category]) -> list[Span]:
    return sorted(phrases, key=lambda span: span[1] - span[0])


def _escaped(text: str) -> str:
    return re.sub(r"\s", "_", text).replace("(", "-LRB-").replace(")", "-RRB-") or "_"
