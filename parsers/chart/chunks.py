"""Sentences too long for a chart: parsed in parts, which are then hung on the first root."""

from collections.abc import Sequence
from itertools import chain

from rel.parsers.chart.settings import CHUNK_WORDS
from rel.parsers.tree import Tree

LINK = "dep"  # the relation of each later part's root
_STOPS = {".", "!", "?", ";"}


def cut(words: Sequence[str]) -> list[Sequence[str]]:
    """Parts of at most CHUNK_WORDS, ending at a full stop or the like if one is near enough."""
    parts = []
    while len(words) > CHUNK_WORDS:
        ends = range(CHUNK_WORDS, CHUNK_WORDS // 2, -1)
        end = next((end for end in ends if words[end - 1] in _STOPS), CHUNK_WORDS)
        parts.append(words[:end])
        words = words[end:]
    return [*parts, words]


def rejoin(parts: Sequence[Tree]) -> Tree:
    first, *rest = parts
    if not rest:
        return first
    heads, deprels = list(first.heads), list(first.deprels)
    root = heads.index(0) + 1
    for part in rest:
        offset = len(heads)
        heads += [head + offset if head else root for head in part.heads]
        deprels += [r if head else LINK for head, r in zip(part.heads, part.deprels, strict=True)]
    phrases = " ".join((part.brackets or "").removeprefix("(ROOT ")[:-1] for part in parts)
    return Tree(
        list(chain(*(part.words for part in parts))),
        heads,
        deprels,
        list(chain(*(part.xpos or () for part in parts))) or None,
        list(chain(*(part.upos or () for part in parts))) or None,
        first.brackets and f"(ROOT (S {phrases}))",
    )
