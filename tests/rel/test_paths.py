import random
from itertools import product

import networkx
import pytest

from rel import UserError, shortest_path
from rel.data.datasets import load_dataset
from rel.data.rows import parse_row
from rel.parsers.conllu import format_conllu
from rel.parsers.tree import Tree
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.paths import find_path


def path_of(words, heads, deprels, e1, e2):
    spans = {
        name: {"start": span[0], "end": span[1]} for name, span in {"e1": e1, "e2": e2}.items()
    }
    row = {"tokens": words.split(), "heads": heads, "deprels": deprels.split(), **spans}
    return find_path(parse_row(row, "test", "1"))


@pytest.mark.parametrize("seed", range(10))
def test_paths_equal_those_of_networkx_on_random_forests(seed):
    chooser = random.Random(seed)
    for _ in range(100):
        size = chooser.randint(1, 25)
        order, heads = chooser.sample(range(1, size + 1), size), [0] * size
        for done, word in enumerate(order[1:], 1):
            heads[word - 1] = 0 if chooser.random() < 0.1 else chooser.choice(order[:done])
        starts = chooser.randrange(size), chooser.randrange(size)
        spans = [(start, min(size, start + chooser.randint(1, 4))) for start in starts]
        graph = networkx.Graph((word, head - 1) for word, head in enumerate(heads))
        candidates = [
            networkx.shortest_path(graph, *pair) for pair in product(*(range(*s) for s in spans))
        ]
        expected = min(candidates, key=len)  # the first of equals
        assert shortest_path(heads, *spans) == [word for word in expected if word >= 0]


def test_the_ends_become_whole_entities():
    words = "All knowledge sources are treated as feature functions"
    labels = "NMOD NMOD SBJ ROOT VC ADV NMOD PMOD"
    path = path_of(words, [3, 3, 4, 0, 4, 5, 8, 6], labels, (1, 3), (6, 8))
    assert path.words == "knowledge sources are treated as feature functions"
    assert (
        path.labelled
        == "knowledge sources ← SBJ ← are → VC → treated → ADV → as → PMOD → feature functions"
    )


@pytest.mark.parametrize(
    ("e1", "e2", "words"),
    [((0, 2), (1, 2), "steel pipe ↔ pipe"), ((0, 2), (1, 3), "steel pipe ↔ pipe joints")],
)
def test_nested_and_overlapping_entities_meet_in_one_word(e1, e2, words):
    path = path_of("steel pipe joints leak", [2, 3, 4, 0], "nn nn nsubj root", e1, e2)
    assert (path.indices, path.labelled, path.words) == ([1], words, words.replace(" ↔", ""))


def test_several_roots_are_joined_above():
    path = path_of(
        "Rain fell ; roads flooded", [2, 0, 2, 5, 0], "nsubj root punct nsubj root", (0, 1), (3, 4)
    )
    assert path.words == "Rain fell flooded roads"
    assert path.labelled == "Rain ← nsubj ← fell ← root ← ROOT → root → flooded → nsubj → roads"


@pytest.mark.parametrize(
    ("heads", "span", "message"),
    [
        ([1, -1, 1], (2, 3), "outside"),
        ([2, 1, 2], (2, 3), "cycle"),
        ([0, 4, 1], (2, 3), "outside"),
        ([0, 1], (1, 1), "empty"),
    ],
)
def test_bad_heads_and_spans_are_refused(heads, span, message):
    with pytest.raises(UserError, match=message):
        shortest_path(heads, (0, 1), span)


def test_ready_parses_are_matched_by_text_and_stale_ones_refused(tmp_path):
    tree = Tree(["Bees", "ca", "n't", "sting", "wax", "."], [4, 4, 4, 0, 4, 4], ["dep"] * 6)
    (tmp_path / "a.conllu").write_text(format_conllu(tree, "another-id"), encoding="utf-8")
    source = TreeSource(TreeSettings(parser=str(tmp_path)))
    (example,) = source.attach(
        [parse_row("<e1>Bees</e1>  can't sting <e2>wax</e2>.", "rows:1", "1")]
    )
    assert find_path(example).words == "Bees sting wax"
    with pytest.raises(UserError, match=r"rows:2: .*stale"):
        source.attach(
            [parse_row("<e1>Bees</e1> can't sting <e2>tar</e2>.", "rows:2", "another-id")]
        )


def test_every_semeval_sentence_finds_its_ready_parse(data_dir):
    source = TreeSource(TreeSettings(parser=str(data_dir / "semeval2010_parses" / "test.conllu")))
    for example in source.attach(load_dataset("semeval2010", data_dir=data_dir).test):
        path = find_path(example)
        for entity, (start, end) in (example.e1, path.e1), (example.e2, path.e2):
            assert "".join(example.tree.words[start:end]) == example.text[
                entity.start : entity.end
            ].replace(" ", "")
