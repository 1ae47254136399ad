import pytest

from rel.parsers.treebank import read_treebank
from rel.weights.errors import UserError
from tests.parsers.chart.toy import TREES
from tests.rel.parsing.toy_parser_files import write_treebank


def test_trees_are_found_by_the_first_part_of_the_name(tmp_path):
    write_treebank(tmp_path / "a.conllu")
    assert read_treebank(tmp_path / "a.conllu") == TREES
    assert read_treebank((tmp_path / "a.conllu").rename(tmp_path / "a.ud.conllu")) == TREES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(NN river)", "\n(NN river)", "a.trees: 5 lines for the 4 sentences"),
        ("(NN river)", "", "a.trees:2: the tree has 5 words, and its sentence 6"),
        ("river", "lake", "a.trees:2: the tree has 'lake' where its sentence has 'river'"),
        ("(NN river)", "(NP (NN river)", "a.trees:2: the tree has an unclosed bracket"),
    ],
)
def test_trees_that_do_not_match_are_refused(tmp_path, old, new, message):
    write_treebank(tmp_path / "a.conllu")
    trees = tmp_path / "a.trees"
    trees.write_text(trees.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        read_treebank(tmp_path / "a.conllu")
