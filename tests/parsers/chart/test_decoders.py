from itertools import product

import numpy as np
import pytest

from rel.parsers.chart.decoders import cky, eisner, joint
from rel.parsers.tree import check_heads

LENGTHS = [3, 1, 5, 2, 4]


def random_charts(seed):
    random = np.random.default_rng(seed)
    spans = random.normal(size=(6, 6, len(LENGTHS))).astype(np.float32)
    return spans, random.normal(size=(5, 6, len(LENGTHS))).astype(np.float32)


def headed_trees(i, j):
    """Every binary tree with every choice of heads: (head, arcs, spans, dependents' spans)."""
    if j - i == 1:
        yield j, {}, [(i, j)], []
    for k in range(i + 1, j):
        for left, right in product(headed_trees(i, k), headed_trees(k, j)):
            for head, dependent in ((left, right), (right, left)):
                arcs = head[1] | dependent[1] | {dependent[0]: head[0]}
                finished = [*head[3], *dependent[3], dependent[2][0]]
                yield head[0], arcs, [(i, j), *head[2], *dependent[2]], finished


def arc_total(arcs, heads):
    return sum(arcs[word, head] for word, head in enumerate(heads))


def heads_of(root, arcs, length):
    return [(arcs | {root: 0})[word] for word in range(1, length + 1)]


@pytest.mark.parametrize("seed", range(10))
def test_cky_equals_brute_force(seed):
    spans, _ = random_charts(seed)
    for s, (length, found) in enumerate(zip(LENGTHS, cky(spans, LENGTHS), strict=True)):
        trees = [tree[2] for tree in headed_trees(0, length)]
        assert sorted(found) == sorted(max(trees, key=lambda t: sum(spans[i, j, s] for i, j in t)))


@pytest.mark.parametrize("seed", range(10))
def test_eisner_equals_brute_force(seed):
    _, arcs = random_charts(seed)
    for s, (length, found) in enumerate(zip(LENGTHS, eisner(arcs, LENGTHS), strict=True)):
        trees = [heads_of(root, links, length) for root, links, *_ in headed_trees(0, length)]
        assert found == max(trees, key=lambda heads: arc_total(arcs[..., s], heads))


@pytest.mark.parametrize("seed", range(20))
def test_joint_equals_brute_force(seed):
    spans, arcs = random_charts(seed)
    for s, (heads, phrases) in enumerate(joint(spans, arcs, LENGTHS)):
        candidates = []
        for root, links, tree, finished in headed_trees(0, LENGTHS[s]):
            required = {tree[0], *((i, j) for i, j in finished if j - i > 1)}
            kept = sorted((i, j) for i, j in tree if (i, j) in required or spans[i, j, s] > 0)
            its_heads = heads_of(root, links, LENGTHS[s])
            score = sum(spans[i, j, s] for i, j in kept) + arc_total(arcs[..., s], its_heads)
            candidates.append((score, its_heads, kept))
        assert (heads, sorted(phrases)) == max(candidates)[1:]


def test_tied_scores_still_give_one_root():
    spans, arcs = np.zeros((31, 31, 1), np.float32), np.zeros((30, 31, 1), np.float32)
    for heads in (eisner(arcs, [30])[0], joint(spans, arcs, [30])[0][0]):
        check_heads(heads)
        assert heads.count(0) == 1
