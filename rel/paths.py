"""The shortest dependency path between two entities."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from rel.example import Entity, Example
from rel.parsers.tree import check_heads
from rel.weights.errors import UserError

Span = tuple[int, int]  # words, from 0, with an exclusive end


def shortest_path(heads: Sequence[int], span1: Span, span2: Span) -> list[int]:
    """The words, from 0, on the shortest path from any word of one span to any of the other.

    Heads count from 1, with 0 for a root. Ties go to the earliest word of `span1`, then of
    `span2`. Spans that overlap give their first shared word alone. Several roots hang from one
    node above them, which counts towards a path's length but is not listed.
    """
    check_heads(heads)
    for start, end in span1, span2:
        if not 0 <= start < end <= len(heads):
            raise UserError(f"the span ({start}, {end}) is empty or outside the {len(heads)} words")
    return _search(heads, span1, span2)


def _search(heads: Sequence[int], span1: Span, span2: Span) -> list[int]:
    """Breadth first, from all of `span1` at once. Nodes count from 1, as heads do."""
    neighbours = [[], *([head] for head in heads)]
    for node, head in enumerate(heads, 1):
        neighbours[head].append(node)
    frontier = list(range(span1[0] + 1, span1[1] + 1))
    origin = {node: node for node in frontier}
    previous: dict[int, int] = {}
    while not (arrived := [(origin[n], n) for n in frontier if span2[0] < n <= span2[1]]):
        behind, frontier = frontier, []
        for node in behind:
            for neighbour in neighbours[node]:
                if neighbour not in origin:
                    origin[neighbour], previous[neighbour] = origin[node], node
                    frontier.append(neighbour)
    nodes = [min(arrived)[1]]
    while nodes[-1] in previous:
        nodes.append(previous[nodes[-1]])
    return [node - 1 for node in reversed(nodes) if node]


@dataclass(frozen=True, slots=True)
class DependencyPath:
    example: Example
    e1: Span
    e2: Span
    indices: list[int]

    @property
    def words(self) -> str:
        """`knowledge sources are treated`: each end is replaced by its whole entity."""
        return " ".join(self._nodes())

    @property
    def labelled(self) -> str:
        """`knowledge sources ← SBJ ← are → VC → treated`: arrows point from head to dependent."""
        return " ".join(text for text, _ in self.steps())

    def steps(self) -> list[tuple[str, bool]]:
        """The labelled path's parts, and whether each is the sentence's text."""
        nodes, tree = self._nodes(), self.example.tree
        assert tree
        if len(self.indices) == 1:
            return [(nodes[0], True), ("↔", False), (nodes[1], True)]
        steps = [(nodes[0], True)]
        for (here, there), node in zip(pairwise(self.indices), nodes[1:], strict=True):
            up, down = ["←", tree.deprels[here], "←"], ["→", tree.deprels[there], "→"]
            if tree.heads[here] == there + 1:
                arc = up
            else:
                arc = down if tree.heads[there] == here + 1 else [*up, "ROOT", *down]
            steps += [*((symbol, False) for symbol in arc), (node, True)]
        return steps

    def _nodes(self) -> list[str]:
        example = self.example
        assert example.tree
        e1, e2 = (" ".join(example.text[e.start : e.end].split()) for e in (example.e1, example.e2))
        return [e1, *(example.tree.words[index] for index in self.indices[1:-1]), e2]


def find_path(example: Example) -> DependencyPath:
    """For an example with a tree. An entity takes in every word that it touches."""
    assert example.tree
    ends = word_ends(example.text, example.tree.words)

    def span(entity: Entity) -> Span:
        return bisect_right(ends, entity.start), bisect_left(ends, entity.end) + 1

    e1, e2 = span(example.e1), span(example.e2)
    return DependencyPath(example, e1, e2, _search(example.tree.heads, e1, e2))


def word_ends(text: str, words: Sequence[str]) -> Sequence[int]:
    """Where each word ends in the text that they spell. The two may differ in their spaces."""
    return _word_ends(text, tuple(words))


@lru_cache(maxsize=16)  # a sentence's pairs come one after another
def _word_ends(text: str, words: tuple[str, ...]) -> list[int]:
    if " ".join(words) == text:
        return [end - 1 for end in accumulate(len(word) + 1 for word in words)]
    letters = [at for at, letter in enumerate(text, 1) if not letter.isspace()]
    return [letters[count - 1] for count in accumulate(len("".join(w.split())) for w in words)]
