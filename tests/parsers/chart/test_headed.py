import random

import pytest

from rel.parsers.chart.brackets import read_brackets, write_brackets
from rel.parsers.chart.headed import division_heads, division_spans, joint_spans, plain_phrases
from rel.weights.errors import UserError

TEXT = "(ROOT (S (NP (JJ Wind) (CC and) (NN rain)) (VP (VBP move) (NP (NN sand))) (. .)))"
HEADS = [4, 3, 1, 0, 4, 4]


def random_headed_tree(rng, i, j, phrases, heads):
    """Fill in a tree whose children all depend on their phrase's head; return that head."""
    if j - i == 1:
        return j
    cuts = [i, *sorted(rng.sample(range(i + 1, j), rng.randint(1, min(3, j - i - 1)))), j]
    children = [
        random_headed_tree(rng, *cuts[k : k + 2], phrases, heads) for k in range(len(cuts) - 1)
    ]
    head = rng.choice(children)
    heads.update({child: head for child in children if child != head})
    phrases[i, j] = tuple(rng.choices("ABC", k=rng.randint(1, 2)))
    return head


def test_reading_drops_traces_function_tags_and_the_wrapper():
    tree = read_brackets(
        "( (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB Go) (PRN (-LRB- -LRB-) (NN a-RRB-b)))))"
    )
    assert tree.words == ["Go", "(", "a)b"]
    assert tree.phrases == {(0, 3): ("S", "VP"), (1, 3): ("PRN",)}


@pytest.mark.parametrize("text", ["(S (NN a)", "(S (NN a)))", "(S (NN a) b)", "a"])
def test_broken_brackets_are_refused(text):
    with pytest.raises(UserError):
        read_brackets(text)


def test_writing_undoes_reading():
    tree = read_brackets(TEXT)
    assert write_brackets(tree.words, tree.tags, tree.phrases) == TEXT


def test_awkward_words_stay_one_leaf_each():
    text = write_brackets([":)", "New York", ""], ["(", "N", "N"], {(0, 3): ("S",)})
    assert read_brackets(text).words == [":)", "New_York", "_"]


def test_a_sibling_with_dependents_becomes_a_group():
    phrases = read_brackets(TEXT).phrases
    assert joint_spans(phrases, HEADS) == phrases | {(1, 3): ("#",)}


def test_division_keeps_the_heads_inside_a_group():
    assert division_heads(division_spans(read_brackets(TEXT).phrases, HEADS), 6) == HEADS


@pytest.mark.parametrize("seed", range(30))
def test_division_holds_both_trees(seed):
    rng, phrases, links = random.Random(seed), {}, {}
    length = rng.randint(2, 15)
    random_headed_tree(rng, 0, length, phrases, links)
    heads = [links.get(word, 0) for word in range(1, length + 1)]
    spans = division_spans(phrases, heads)
    assert division_heads(spans, length) == heads
    assert plain_phrases(spans) == phrases
