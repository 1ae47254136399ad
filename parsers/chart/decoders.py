"""Exact decoders for batches of charts.

Span (i, j) covers words i + 1 to j. `spans[i, j, s]` is its score in sentence s, and
`arcs[d, h, s]` the score of word d + 1 taking head h, with 0 the root. The sentence comes last,
so that every step works on long contiguous runs. Cells past a sentence's end may hold any
finite number: no span inside the sentence reads them. No back-pointers are kept; the way down
finds each best split again.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Chart = NDArray[np.float32]
Span = tuple[int, int]


def cky(spans: Chart, lengths: Sequence[int]) -> list[list[Span]]:
    """The 2n - 1 spans of each best binary tree, parents first. O(n³)."""
    inside = spans.copy()
    for width in range(2, len(spans)):
        left, right = _splits(inside, width)
        _diagonal(inside, width)[:] += (left + right).max(1)

    trees = []
    for sentence, length in enumerate(lengths):
        chart, tree = inside[..., sentence], [(0, length)]
        for i, j in tree:
            if j - i > 1:
                k = i + 1 + int((chart[i, i + 1 : j] + chart[i + 1 : j, j]).argmax())
                tree += [(i, k), (k, j)]
        trees.append(tree)
    return trees


def eisner(arcs: Chart, lengths: Sequence[int]) -> list[list[int]]:
    """The heads of each best projective tree with one root. O(n³)."""
    between = arcs[:, 1:]
    # Indexed [first word, last word]. A `right` item is headed by its first word and a `left`
    # item by its last; a link is an item with an arc between those two.
    right, left, right_link, left_link = (np.zeros_like(between) for _ in range(4))
    for gap in range(1, len(arcs)):
        halves = _run(right, gap, (0, 0), (0, 1)) + _run(left, gap, (1, gap), (1, 0))
        joined = halves.max(1)
        _diagonal(right_link, gap)[:] = joined + _diagonal(between.swapaxes(0, 1), gap)
        _diagonal(left_link, gap)[:] = joined + _diagonal(between, gap)
        halves = _run(right_link, gap, (0, 1), (0, 1)) + _run(right, gap, (1, gap), (1, 0))
        _diagonal(right, gap)[:] = halves.max(1)
        halves = _run(left, gap, (0, 0), (0, 1)) + _run(left_link, gap, (0, gap), (1, 0))
        _diagonal(left, gap)[:] = halves.max(1)

    trees = []
    for s, n in enumerate(lengths):
        root = int((left[0, :n, s] + right[:n, n - 1, s] + arcs[:n, 0, s]).argmax())
        heads, items = [0] * n, [(root, 0), (root, n - 1)]  # (head, far end)
        for head, end in items:
            if head == end:
                continue
            if head < end:
                words = slice(head + 1, end + 1)
                word = head + 1 + int((right_link[head, words, s] + right[words, end, s]).argmax())
            else:
                word = end + int((left[end, end:head, s] + left_link[end:head, head, s]).argmax())
            heads[word] = head + 1
            i, j = sorted((head, word))
            k = i + int((right[i, i:j, s] + left[i + 1 : j + 1, j, s]).argmax())
            items += [(word, end), (i, k), (j, k + 1)]
        trees.append(heads)
    return trees


def joint(spans: Chart, arcs: Chart, lengths: Sequence[int]) -> list[tuple[list[int], list[Span]]]:
    """The heads and phrases of each best joint-span tree. O(n⁴) time and O(n³) memory.

    `spans` holds the score of each span's best category. The whole sentence is a phrase, and
    so is a dependent of two or more words; any other span of the tree is one if that pays.
    """
    longest, _, batch = arcs.shape
    gain = np.maximum(spans, 0)
    between = np.ascontiguousarray(arcs[:, 1:])
    # best[i, j, h]: with word h + 1 inside the span, the span headed by it; with the word
    # outside, the finished span hooked to it as a dependent. A split just adds two such cells.
    best = np.zeros((longest + 1, longest + 1, longest, batch), np.float32)
    for width in range(1, longest + 1):
        if width == 1:
            headed = finished = _diagonal(gain, 1)[:, None]
        else:
            left, right = _splits(best, width)
            core = (_own_words(left, width) + _own_words(right, width)).max(1)
            headed = core + _diagonal(gain, width)[:, None]
            finished = core + _diagonal(spans, width)[:, None]  # [starts, width, batch]
        row = between.strides[0]
        hooks = as_strided(between, (len(headed), width, longest, batch), (row, *between.strides))
        cells = _diagonal(best, width)
        cells[:] = (finished[:, :, None] + hooks).max(1)
        _own_words(cells[:, None], width)[:, 0] = headed
    return [
        _joint_tree(best[..., s], spans[..., s], arcs[..., s], length)
        for s, length in enumerate(lengths)
    ]


def _joint_tree(
    best: Chart, spans: Chart, arcs: Chart, length: int
) -> tuple[list[int], list[Span]]:
    heads, phrases = [0] * length, []
    items = [(0, length, -1)]  # a span, and the word that heads or governs it; -1 is the root
    for i, j, word in items:
        is_dependent = not i <= word < j
        if is_dependent:
            head = word + 1
            word = i + int((best[i, j, i:j] + arcs[i:j, head]).argmax())
            heads[word] = head
        if spans[i, j] > 0 or j - i == length or (is_dependent and j - i > 1):
            phrases.append((i, j))
        if j - i > 1:
            k = i + 1 + int((best[i, i + 1 : j, word] + best[i + 1 : j, j, word]).argmax())
            items += [(i, k, word), (k, j, word)]
    return heads, phrases


def _run(chart: Chart, gap: int, first: Span, step: Span, count: int | None = None) -> Chart:
    """A view whose [i, k] is the cell at (i, i) + first + k * step, for spans `gap` wide."""
    down, across, *rest = chart.strides
    shape = (len(chart) - gap, gap if count is None else count, *chart.shape[2:])
    strides = (down + across, step[0] * down + step[1] * across, *rest)
    return as_strided(chart[first[0] :, first[1] :], shape, strides)


def _diagonal(chart: Chart, width: int) -> Chart:
    """A view whose [i] is chart[i, i + width]."""
    return _run(chart, width, (0, width), (0, 0), 1)[:, 0]


def _splits(chart: Chart, width: int) -> tuple[Chart, Chart]:
    """Views whose [i, k] are the two halves of span (i, i + width) at its split number k."""
    return (
        _run(chart, width, (0, 1), (0, 1), width - 1),
        _run(chart, width, (1, width), (1, 0), width - 1),
    )


def _own_words(cells: Chart, width: int) -> Chart:
    """A view whose [i, k, d] is cells[i, k, i + d]: only the heads inside each span."""
    start, split, word, sentence = cells.strides
    shape = (*cells.shape[:2], width, cells.shape[3])
    return as_strided(cells, shape, (start + word, split, word, sentence))
