import random
from dataclasses import replace
from itertools import product

import pytest
import torch

from rel.parsers.chart.brackets import read_brackets
from rel.parsers.chart.charts import hinge_loss
from rel.parsers.chart.layers import RowLayout
from rel.parsers.chart.lexical import LexicalWords, Lexicon
from rel.parsers.chart.parser import ChartParser, collect_symbols
from rel.parsers.chart.scorers import SpanScorer
from rel.parsers.chart.settings import CHUNK_WORDS, JOINT_WORDS, ChartSettings
from rel.parsers.evaluation import score_trees
from rel.parsers.tree import check_heads
from tests.parsers.chart.toy import TREES

SIZES = dict.fromkeys(["content", "feed_forward", "span_hidden", "arc_hidden", "label_width"], 32)
HPSG = ChartSettings(**SIZES, position=16, layers=1, heads=2, key=8, relation_hidden=16, dropout=0)
VARIANTS = {
    "hpsg": HPSG,
    "lal": replace(HPSG, label_heads=3, label_key=8),
    "released": replace(HPSG, label_heads=3, label_key=8, as_released=True),
    "division": replace(HPSG, division=True),
}
NO_BRACKETS = [replace(tree, brackets=None) for tree in TREES]


def build(settings, trees=TREES):
    torch.manual_seed(0)
    words = LexicalWords(Lexicon(Lexicon.count(tree.words for tree in trees)))
    return ChartParser(settings, collect_symbols(trees, settings.division, ()), words).eval()


def randomised(settings, trees=TREES):
    parser = build(settings, trees)
    for parameter in parser.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return parser


def sentences(lengths):
    rng, words = random.Random(0), [word for tree in TREES for word in tree.words]
    return [rng.choices([*words, "unseen", "(", "x" * 99], k=length) for length in lengths]


@pytest.mark.parametrize(
    ("variant", "trees"),
    [*product(["hpsg", "lal", "division"], [TREES]), ("hpsg", NO_BRACKETS)],
)
def test_learns_a_toy_treebank(variant, trees):
    parser = build(VARIANTS[variant], trees)
    items, optimiser = parser.prepare(trees), torch.optim.Adam(parser.parameters(), 5e-3)
    for _ in range(60):
        optimiser.zero_grad()
        parser.loss(items).backward()
        optimiser.step()
    scores = score_trees(trees, parser.parse([tree.words for tree in trees]))
    assert set(scores.values()) == {100}
    assert ("bracket_f1" in scores) == (trees is TREES)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parse_is_a_tree_that_does_not_depend_on_its_batch(variant):
    parser, batch = randomised(VARIANTS[variant]), sentences([7, 1, 19, 2, 7, JOINT_WORDS + 1, 30])
    trees = parser.parse(batch)
    assert trees == [parser.parse([words])[0] for words in batch]
    for words, tree in zip(batch, trees, strict=True):
        check_heads(tree.heads)
        assert tree.heads.count(0) == 1
        assert [head == 0 for head in tree.heads] == [r == "root" for r in tree.deprels]
        assert read_brackets(tree.brackets).words == tree.words == words


def test_a_sentence_past_the_chart_limit_is_still_one_tree():
    [words] = sentences([2 * CHUNK_WORDS + 1])
    [tree] = randomised(HPSG).parse([words])
    check_heads(tree.heads)
    assert tree.heads.count(0) == 1
    assert read_brackets(tree.brackets).words == tree.words == words
    assert len(tree.deprels) == len(tree.xpos) == len(words)


def test_the_loss_is_a_sum_over_sentences_with_or_without_brackets():
    parser = randomised(VARIANTS["lal"])
    items = parser.prepare([*TREES, *NO_BRACKETS[:2]])
    apart = sum(parser.loss([item]).item() for item in items)
    assert parser.loss(items).item() == pytest.approx(apart, rel=1e-4)


def test_the_span_scores_take_part_in_choosing_heads():
    batch = sentences([12] * 5)
    heads = [
        [tree.heads for tree in randomised(replace(HPSG, span_weight=weight)).parse(batch)]
        for weight in (0, 0.9)
    ]
    assert heads[0] != heads[1]


@pytest.mark.parametrize("seed", range(5))
def test_the_hinge_equals_brute_force(seed):
    torch.manual_seed(seed)
    scorer, projected = SpanScorer(4, 2, HPSG), torch.randn(5, HPSG.span_hidden)
    torch.nn.init.normal_(scorer.output.weight, std=0.4)
    gold = {(0, 3): 1, (1, 3): 0, (0, 1): 0}

    def score(tree):
        cells = [(span, category) for span, category in tree.items() if category is not None]
        return sum(scorer(projected, *torch.tensor(s)[:, None])[0, c].item() for s, c in cells)

    trees = [
        dict(zip([(0, 3), middle, (0, 1), (1, 2), (2, 3)], labels, strict=True))
        for middle in [(0, 2), (1, 3)]
        for labels in product([0, 1], *[[None, 0, 1]] * 4)
    ]
    best = max(score(t) + sum(t.get(span) != gold.get(span) for span in t | gold) for t in trees)
    layout, groups = RowLayout([3], projected.device), torch.tensor([False, False])
    loss = hinge_loss(scorer, projected, layout, groups, [gold])
    assert loss.item() == pytest.approx(best - score(gold), abs=1e-4)
