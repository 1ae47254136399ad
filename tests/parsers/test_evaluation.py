import pytest

from rel.parsers.evaluation import bracket_f1, score_trees
from rel.parsers.tree import Tree


def test_attachment_counts_words_and_needs_the_head_for_a_label():
    gold = [Tree("abc", [2, 0, 2], ["x", "root", "y:z"], xpos="NVN"), Tree("d", [0], ["root"])]
    found = [Tree("abc", [3, 0, 2], ["x", "root", "y"], xpos="NVV"), Tree("d", [0], ["root"], "N")]
    assert score_trees(gold, found) == pytest.approx({"uas": 75, "las": 50, "xpos": 200 / 3})


def test_brackets_ignore_punctuation_function_tags_and_prt():
    gold = "(ROOT (S (NP-SBJ (N a) (, ,)) (VP (V b) (PRT (RP c))) (. .)))"
    found = "(ROOT (S (NP (N a)) (X (N ,)) (VP (V b) (ADVP (RP c)) (. .))))"
    assert bracket_f1([(gold, found)]) == 100


def test_brackets_count_each_link_of_a_unary_chain():
    gold, found = "(ROOT (S (VP (V a) (NP (NP (N b))))))", "(ROOT (VP (V a) (NP (N b))))"
    assert bracket_f1([(gold, found)]) == pytest.approx(200 * 2 / 6)
