import pytest

from rel.data.rows import parse_row
from rel.parsers.conllu import Multiword, format_conllu
from rel.parsers.tree import Tree
from rel.parsing.ready import ReadyParses

WORDS = ["roue", "de", "le", "-LRB-", "moulin"]


@pytest.mark.parametrize(
    ("text", "heads"),
    [
        ("roue du -LRB- moulin", [0, 4, 2, 1]),
        ("roue du ( moulin", [0, 4, 2, 1]),
        ("roue de le -LRB- moulin", [0, 5, 2, 3, 1]),
    ],
)
def test_a_parse_is_found_however_the_row_spells_its_tokens(tmp_path, text, heads):
    tree = Tree(WORDS, [0, 5, 2, 3, 1], ["dep"] * 5)
    (tmp_path / "a.conllu").write_text(format_conllu(tree, multiwords=[Multiword(2, 3, "du")]))
    tagged = text.replace("roue", "<e1>roue</e1>").replace("moulin", "<e2>moulin</e2>")
    found = ReadyParses(tmp_path).tree_of(parse_row(tagged, "rows:1", "1"))
    assert (found.words, found.heads) == (text.split(), heads)
