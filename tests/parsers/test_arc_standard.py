import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from rel.parsers.arc_standard.classifier import ActionScorer
from rel.parsers.arc_standard.model import ArcStandard, ArcStandardSettings
from rel.parsers.arc_standard.transitions import derive, projectivise
from rel.parsers.conllu import read_conllu
from rel.parsers.evaluation import score_trees
from rel.parsers.tree import check_heads
from tests.parsers.made_up import TREEBANK, random_heads
from tests.rel.parsing.toy_parser_files import opened

TINY = ArcStandardSettings(
    min_count=1, spelling_size=16, tagger_size=16, word_size=8, hidden_size=32, dropout=0
)


def crosses(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return any(a < c < b < d for a, b in arcs for c, d in arcs)


def textbook_features(stack, buffer, heads):
    """Chen and Manning's 18 positions, from plain lists."""

    def child(word, side, rank):
        found = sorted(c for c, h in heads.items() if word and h == word and (c > word) == side)
        return ((found[::-1] if side else found) + [0, 0])[rank]

    top = [*stack[::-1], 0, 0, 0][:3]
    children = [child(s, side, rank) for s in top[:2] for rank in (0, 1) for side in (0, 1)]
    grandchildren = [child(child(s, side, 0), side, 0) for s in top[:2] for side in (0, 1)]
    return top + [*buffer, 0, 0, 0][:3] + children + grandchildren


@pytest.fixture
def model():
    torch.manual_seed(0)
    return ArcStandard.from_trees(TREEBANK, TINY).eval()


def test_projectivise_changes_only_trees_that_need_it():
    rng = random.Random(0)
    for _ in range(500):
        heads = random_heads(rng, rng.randint(1, 9), roots=rng.choice([1, 1, 2]))
        lifted = projectivise(heads)
        check_heads(lifted)
        assert lifted.count(0) == 1 and not crosses(lifted)
        assert lifted == heads or crosses(heads) or heads.count(0) > 1


def test_oracle_and_features_match_a_textbook_parser():
    rng = random.Random(0)
    trees = [projectivise(random_heads(rng, rng.randint(1, 14))) for _ in range(200)]
    labels = [[rng.randint(1, 5) for _ in tree] for tree in trees]
    for gold, own_labels, (seen, actions) in zip(trees, labels, derive(trees, labels), strict=True):
        words = list(range(1, len(gold) + 1))
        stack, buffer, heads, found = words[:2], words[2:], {}, {0: 0}
        for step, action in enumerate(actions):
            features = textbook_features(stack, buffer, heads)
            assert seen.words[step].tolist() == features
            assert seen.labels[step].tolist() == [found[word] for word in features[6:]]
            assert seen.can_shift[step] == bool(buffer)
            if action == 0:
                stack.append(buffer.pop(0))
            else:
                child = stack.pop(-2 if action % 2 else -1)
                heads[child], found[child] = stack[-1], (action + 1) // 2
        assert [heads.get(word, 0) for word in words] == gold
        assert all(found[word] == own_labels[word - 1] for word in heads)


def test_precomputation_changes_no_score():
    torch.manual_seed(0)
    classifier = ActionScorer(tags=4, labels=3, word_size=5, symbol_size=6, size=7)
    ((seen, _),) = derive([[2, 0, 5, 5, 2]], [[1, 1, 2, 3, 1]])
    inputs = torch.randn(6, 5), torch.tensor([0, 1, 2, 3, 4, 1]), seen
    torch.testing.assert_close(classifier(*inputs, classifier.precompute()), classifier(*inputs))


def test_loss_is_a_sum_over_items(model):
    items = model.prepare(TREEBANK)
    torch.testing.assert_close(model.loss(items), sum(model.loss([item]) for item in items))


def test_any_words_give_a_tree_whatever_the_batch(model):
    rng = random.Random(0)
    sentences = [rng.choices(["Wind", "on", "字", "", "."], k=n) for n in [3, 1, 300, 2, 17, 9]]
    trees = model.parse(sentences)
    for words, tree in zip(sentences, trees, strict=True):
        check_heads(tree.heads)
        assert tree.words == words and tree.heads.count(0) == 1
        assert np.array_equal(np.array(tree.heads) == 0, np.array(tree.deprels) == "root")
        assert model.parse([words]) == [tree]
    assert model.parse([]) == [] and model.parse([[]])[0].heads == []


@pytest.mark.parametrize("tagged", [True, False])
def test_learns_a_small_treebank_by_heart(tagged):
    torch.manual_seed(0)
    trees = [tree if tagged else replace(tree, xpos=None) for tree in TREEBANK]
    model = ArcStandard.from_trees(trees, TINY)
    items, optimiser = model.prepare(trees), torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimiser.zero_grad()
        model.loss(items).backward()
        optimiser.step()
    assert model.eval().parse([tree.words for tree in trees]) == trees


def test_shipped_weights_parse_plain_english():
    (tree,) = opened("arc-standard").parse([TREEBANK[1].words])
    assert replace(tree, upos=None) == TREEBANK[1]


def test_shipped_weights_on_the_web_treebank(data_dir):
    gold = [entry.tree for entry in read_conllu(data_dir / "treebanks/ewt/test.conllu")]
    scores = score_trees(gold, opened("arc-standard").parse([tree.words for tree in gold]))
    assert scores["uas"] >= 87 and scores["las"] >= 84
