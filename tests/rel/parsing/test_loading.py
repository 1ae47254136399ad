import subprocess
import sys

import pytest

from rel.parsers.evaluation import score_trees
from rel.parsers.folder import read_card, read_weights
from rel.parsers.tree import MAX_WORDS, check_heads
from rel.parsers.treebank import read_treebank
from rel.parsing.parser_folder import SHIPPED, encoder_folder
from rel.parsing.settings import SHIPPED_PARSERS
from rel.weights.errors import UserError
from tests.bench.materials import has_int8
from tests.rel.parsing.toy_parser_files import opened, write_treebank


def test_the_settings_and_the_loader_import_nothing_heavy():
    code = "import sys, rel.parsing.loading; print({'torch', 'numpy', 'stanza'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=SHIPPED.parents[1])
    assert run.stdout.strip() == b"set()"


@pytest.mark.parametrize("name", SHIPPED_PARSERS)
def test_a_shipped_parser_refuses_another_language(name):
    with pytest.raises(UserError, match=f"the shipped {name} parser is for English, not 'tr'"):
        opened(name, lang="tr")


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(UserError, match="choose lal, hpsg, arc-standard, stanford or a folder"):
        opened("lall")
    with pytest.raises(UserError, match="not a parser's folder"):
        opened(str(tmp_path))


def test_the_shipped_chart_parsers_are_whole_small_and_joint():
    assert sum(file.stat().st_size for file in SHIPPED.glob("*/*")) <= 45e6
    for name in ("lal", "hpsg"):
        assert read_weights(SHIPPED / name)
        assert read_card(SHIPPED / name).settings["chart"]["span_weight"] > 0
        assert encoder_folder(SHIPPED / name) == SHIPPED / "lal"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "uas", "las"), [("lal", 93, 91), ("hpsg", 92.5, 90.5)])
def test_shipped_accuracy(data_dir, name, uas, las):
    parser = opened(name)
    assert parser.description == f"{name} (shipped weights)"
    ewt, gum = (
        score_trees(gold, parser.parse([tree.words for tree in gold]))
        for gold in (
            read_treebank(data_dir / "treebanks" / treebank / "test.conllu")
            for treebank in ("ewt", "gum_open")
        )
    )
    assert ewt["uas"] >= uas and ewt["las"] >= las and gum["bracket_f1"] >= 85


@pytest.mark.slow
@pytest.mark.skipif(not has_int8(), reason="needs a CPU with AVX2")
def test_int8_costs_the_parser_little(data_dir):
    gold = read_treebank(data_dir / "treebanks/ewt/test.conllu")
    plain, fast = (
        score_trees(gold, opened("lal", precision=precision).parse([t.words for t in gold]))
        for precision in ("auto", "int8")
    )
    assert fast["las"] >= plain["las"] - 0.3


@pytest.mark.slow
def test_the_longest_sentence_is_one_tree():
    words = ["Wind", "moves", "sand", ",", "and"] * (MAX_WORDS // 5)
    [tree] = opened("lal").parse([words])
    check_heads(tree.heads)
    assert tree.words == words and tree.heads.count(0) == 1


def test_a_parser_is_never_written_over_a_run_or_an_encoder(toy_run, tiny_bert, command, tmp_path):
    treebank = write_treebank(tmp_path / "toy.conllu")
    for folder in toy_run, tiny_bert:
        status, _, message = command("train-parser", train=treebank, out=folder)
        assert status == 2
        assert "another model is there" in message
