import re
from xml.etree import ElementTree

from rel.parsers.picture import RED, TreeRow, draw
from rel.parsers.tree import Tree
from tests.parsers.made_up import TREEBANK

ROW = TreeRow("lal", TREEBANK[1], (0, 2), (4, 5), [1, 2, 4])


def elements(rows, name):
    return list(ElementTree.fromstring(draw(rows).svg).iterfind(f".//{{*}}{name}"))


def test_only_the_path_is_red():
    red = [text.text for text in elements([ROW], "text") if text.get("fill") == RED]
    assert red == ["nsubj", "obj", "storm", "caused", "flood"]
    assert sum(path.get("stroke") == RED for path in elements([ROW], "path")) == 2


def test_arrows_end_at_the_dependent():
    tree = Tree(["Wind", "moves"], [2, 0], ["nsubj", "root"])
    rows = [TreeRow("", tree, (0, 1), (1, 2), [0, 1])]
    x = {text.text: int(text.get("x")) for text in elements(rows, "text")}
    (arc,) = (path.get("d") for path in elements(rows, "path") if path.get("stroke") == RED)
    start, before_bend, bend = map(int, re.match(r"M(\d+).*H(\d+)q(-?\d+)", arc).groups())
    assert abs(start - x["moves"]) < 10 and before_bend + bend == x["Wind"]


def test_entities_are_tagged_under_their_words():
    x = {text.text: int(text.get("x")) for text in elements([ROW], "text")}
    assert x["The"] < x["e1"] < x["storm"]
    assert x["e2"] == x["flood"]


def test_a_row_for_each_parser_and_no_ids():
    assert len({group.get("transform") for group in elements([ROW] * 3, "g")}) == 3
    assert not any(element.get("id") for element in elements([ROW], "*"))
    assert draw([ROW])._repr_svg_() == draw([ROW]).svg


def test_text_stays_text():
    tree = Tree(["<b>&amp;", "a\0\x1b\ud800"], [0, 1], ["root", '"</text>'])
    texts = {text.text for text in elements([TreeRow("<i>", tree, (0, 1), (0, 2), [0])], "text")}
    assert {"<i>", "<b>&amp;", "a\ufffd\ufffd\ufffd", '"</text>'} <= texts


def test_size_grows_linearly():
    def size(words):
        tree = Tree(["w"] * words, [0] + [1] * (words - 1), ["dep"] * words)
        svg = draw([TreeRow("", tree, (0, 1), (1, 2), [0, 1])]).svg
        root = ElementTree.fromstring(svg)
        return len(svg), int(root.get("width")) * int(root.get("height"))

    assert all(large < 11 * small for small, large in zip(size(100), size(1000), strict=True))
