"""The arc-standard system, stepping many sentences at once, and its oracle.

The words of all sentences are numbered in one run from 1; 0 is the absent word. The root symbol
is left off the stack: the one word that remains after 2n - 1 steps is the root.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

POSITIONS = 18  # each gives a word and a tag
CHILD_POSITIONS = 12  # the last ones, which also give a label
SHIFT = 0  # with labels counted from 1, action 2l - 1 is LEFT(l) and action 2l is RIGHT(l)


class Configurations(NamedTuple):
    """What the classifier sees, a row for each sentence or step."""

    words: Integers  # [C, 18]
    labels: Integers  # [C, 12], 0 for an absent child
    can_shift: NDArray[np.bool_]  # [C]


class Machine:
    """The stacks, buffers and arcs of several sentences, none of them empty."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = np.array(lengths, dtype=np.int64)
        self.ends = self.lengths.cumsum() + 1
        self.next = self.ends - self.lengths  # the front of each buffer
        self.top = np.zeros_like(self.lengths)
        size = sum(lengths) + 1
        self.below = np.zeros(size, dtype=np.int64)  # the stacks, as linked lists
        self.heads = np.zeros(size, dtype=np.int64)
        self.labels = np.zeros(size, dtype=np.int64)
        self.children = np.zeros((size, 2, 2), dtype=np.int64)  # [outermost, second][left, right]

    def steps(self) -> Iterator[Integers]:
        """Shift twice, as there is no choice; then yield the unfinished sentences at each step."""
        for step in range(2 * self.lengths.max() - 1):
            rows = np.flatnonzero(2 * self.lengths - 1 > step)
            if step < 2:
                self.apply(rows, np.full_like(rows, SHIFT))
            else:
                yield rows

    def configurations(self, rows: Integers) -> Configurations:
        """s1 to s3, b1 to b3, and of s1 and s2 two children and a grandchild on either side."""
        s1 = self.top[rows]
        s2 = self.below[s1]
        stack = np.stack([s1, s2, self.below[s2]], axis=1)
        buffer = self.next[rows, None] + np.arange(3)
        buffer[buffer >= self.ends[rows, None]] = 0
        children = self.children[stack[:, :2]]  # [C, 2, 2, 2]
        grandchildren = self.children[children[:, :, 0], 0, [0, 1]]  # [C, 2, 2]
        dependents = np.hstack([children.reshape(-1, 8), grandchildren.reshape(-1, 4)])
        words = np.hstack([stack, buffer, dependents])
        return Configurations(words, self.labels[dependents], buffer[:, 0] > 0)

    def apply(self, rows: Integers, actions: Integers) -> None:
        shifting = actions == SHIFT
        self._shift(rows[shifting])
        self._attach(rows[~shifting], actions[~shifting])

    def _shift(self, rows: Integers) -> None:
        self.below[self.next[rows]] = self.top[rows]
        self.top[rows] = self.next[rows]
        self.next[rows] += 1

    def _attach(self, rows: Integers, actions: Integers) -> None:
        s1 = self.top[rows]
        s2 = self.below[s1]
        side = 1 - actions % 2
        head, child = np.where(side, s2, s1), np.where(side, s1, s2)
        self.heads[child] = head
        self.labels[child] = (actions + 1) // 2
        self.children[head, 1, side] = self.children[head, 0, side]
        self.children[head, 0, side] = child  # children arrive from the inside out
        self.below[head] = self.below[s2]
        self.top[rows] = head


class Derivation(NamedTuple):
    """The steps that build one gold tree, its words numbered from 1."""

    configurations: Configurations
    actions: Integers


def derive(heads: Sequence[Sequence[int]], labels: Sequence[Sequence[int]]) -> list[Derivation]:
    """Run the oracle on projective trees with one root each."""
    machine = Machine([len(tree) for tree in heads])
    offsets = machine.next - 1
    local_heads = np.concatenate([[0], *heads])
    gold_heads = np.where(local_heads, local_heads + np.r_[0, offsets.repeat(machine.lengths)], 0)
    gold_labels = np.concatenate([[0], *labels])
    last_child = np.zeros_like(gold_heads)
    np.maximum.at(last_child, gold_heads, np.arange(len(gold_heads)))

    counts = np.maximum(2 * machine.lengths - 3, 0)
    starts, total = counts.cumsum() - counts, counts.sum()
    words = np.empty((total, POSITIONS), dtype=np.int64)
    child_labels = np.empty((total, CHILD_POSITIONS), dtype=np.int64)
    can_shift, actions = np.empty(total, dtype=np.bool_), np.empty(total, dtype=np.int64)
    for step, rows in enumerate(machine.steps()):
        seen, at = machine.configurations(rows), starts[rows] + step
        s1, s2 = seen.words[:, 0], seen.words[:, 1]
        left = gold_heads[s2] == s1
        right = (s2 > 0) & (gold_heads[s1] == s2) & (last_child[s1] < machine.next[rows])
        actions[at] = np.select([left, right], [2 * gold_labels[s2] - 1, 2 * gold_labels[s1]])
        words[at] = np.maximum(seen.words - offsets[rows, None], 0)
        child_labels[at], can_shift[at] = seen.labels, seen.can_shift
        machine.apply(rows, actions[at])
    parts = map(slice, starts, starts + counts)
    return [
        Derivation(Configurations(words[p], child_labels[p], can_shift[p]), actions[p])
        for p in parts
    ]


def projectivise(heads: Sequence[int]) -> list[int]:
    """Hang further roots on the first, and lift arcs until none crosses another."""
    root = heads.index(0) + 1
    lifted = [0, *(head or root for head in heads)]
    lifted[root] = 0
    words = range(1, len(lifted))
    while True:
        descendants = [0] * len(lifted)  # bit sets
        for word in words:
            ancestor = word
            while ancestor:
                descendants[ancestor] |= 1 << word
                ancestor = lifted[ancestor]
        crossing = {
            word: lifted[head]
            for word in words
            if (head := lifted[word]) and abs((1 << word) - (1 << head)) & ~descendants[head]
        }
        if not crossing:
            return lifted[1:]
        for word, grandparent in crossing.items():
            lifted[word] = grandparent
