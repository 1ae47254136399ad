"""A tree that rules can rearrange. No move here changes the number of roots."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

from rel.parsers.tree import Tree

PENN_TAGS = {"NOUN": "NN", "PROPN": "NNP", "PRON": "PRP", "NUM": "CD", "ADJ": "JJ", "ADV": "RB"}


class Node:
    """A word. Nodes compare by their place in the sentence."""

    __slots__ = ("_children", "head", "label", "position", "tag", "word")

    def __init__(self, position: int, word: str = "", tag: str = "", label: str = "") -> None:
        self.position, self.word, self.tag, self.label = position, word, tag, label
        self.head = self  # stays so only for the node above the roots
        self._children: set[Node] = set()

    def __lt__(self, other: Node) -> bool:
        return self.position < other.position

    def children(self, *labels: str) -> list[Node]:
        """Those with one of the labels, or all, from left to right."""
        found = [child for child in self._children if not labels or child.label in labels]
        return sorted(found, key=attrgetter("position"))

    def attach(self, head: Node, label: str | None = None) -> None:
        """Hang this node on `head`, which must not be among its descendants."""
        self.head._children.discard(self)
        head._children.add(self)
        self.head, self.label = head, label or self.label

    def promote(self, label_below: str, taking: Iterable[Node] = ()) -> None:
        """Take the place and label of this node's head, and those of its children in `taking`."""
        old_head = self.head
        self.attach(old_head.head, old_head.label)
        old_head.attach(self, label_below)
        for child in taking:
            if child is not self:
                child.attach(self)


def read_nodes(tree: Tree) -> list[Node]:
    """Words come in lower case, and tags as Penn's where there are any."""
    absent = [""] * len(tree.words)
    rows = zip(tree.words, tree.xpos or absent, tree.upos or absent, tree.deprels, strict=True)
    nodes = [Node(0)]
    for position, (word, xpos, upos, label) in enumerate(rows, 1):
        tag = xpos.strip("_") or PENN_TAGS.get(upos, "")
        nodes.append(Node(position, word.lower().replace("’", "'"), tag, label))
    for node, head in zip(nodes[1:], tree.heads, strict=True):
        node.attach(nodes[head])
    return nodes[1:]
