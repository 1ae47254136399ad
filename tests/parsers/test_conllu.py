import pytest

from rel.parsers.conllu import format_conllu, read_conllu, read_words
from rel.parsers.tree import MAX_WORDS, Tree
from rel.weights.errors import UserError
from tests.parsers.made_up import TREEBANK


def row(number, word="w", head=0):
    return f"{number}\t{word}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.conllu"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def test_round_trip(saved):
    path = saved("".join(format_conllu(t, str(i), "a = b") for i, t in enumerate(TREEBANK)))
    entries = list(read_conllu(path))
    assert [entry.tree for entry in entries] == TREEBANK
    assert (entries[1].id, entries[1].text, entries[1].where) == ("1", "a = b", f"{path}:8")


def test_untidy_file_reads_like_a_clean_one(saved):
    text = "# title\n\n" + "".join(format_conllu(tree) + " \t\n" for tree in TREEBANK)
    path = saved("\ufeff" + text.rstrip().replace("\n", "\r\n"))
    assert [entry.tree for entry in read_conllu(path)] == TREEBANK


def test_multiword_tokens_and_empty_nodes_are_no_words(saved):
    text = row("1-2", "don't", "_") + row(1, "do") + row(2, "n't", 1) + row("2.1", "go", "_")
    (entry,) = read_conllu(saved(text))
    assert entry.tree == Tree(["do", "n't"], [0, 1], ["dep", "dep"])


def test_conll_2008_columns(saved):
    text = "1\tre-do\t_\tVB\t_\tre\tre\tPRF\t2\tHMOD\n2\t_\t_\t_\t_\tdo\tdo\tVB\t0\tROOT\n"
    (entry,) = read_conllu(saved(text, "a.conll"))
    assert entry.tree == Tree(["re", "do"], [2, 0], ["HMOD", "ROOT"], ["PRF", "VB"])


@pytest.mark.parametrize(
    "line",
    [
        "{n}\t{word}\t_\tX\t_\tNumber=Sing\t{head}\tdep\t_\t_\n",
        "{n}\t{word}\t_\tX\tX\t_\t{head}\tdep\t{head}\tdep\n",
        "{n}\t{word}\t_\t_\tNN\tNN\t_\t_\t{head}\t{head}\tdep\tdep\t_\t_\n",
    ],
    ids=["U", "X", "2009"],
)
def test_other_formats_named_conll(saved, line):
    path = saved(
        line.format(n=1, word="Go", head=0) + line.format(n=2, word="on", head=1), "a.conll"
    )
    (entry,), (sentence,) = read_conllu(path), read_words(path)
    assert (sentence.words, entry.tree.heads, entry.tree.deprels) == (
        ["Go", "on"],
        [0, 1],
        ["dep"] * 2,
    )


def test_multiword_tokens_are_written_back(saved):
    text = row(1) + "2-3\tdu" + "\t_" * 7 + "\tSpaceAfter=No\n" + row(2, "de") + row(3, "le") + "\n"
    (entry,), (sentence,) = read_conllu(saved(text)), read_words(saved(text))
    assert format_conllu(entry.tree, multiwords=sentence.multiwords) == text


def test_words_need_no_heads(saved):
    (sentence,) = read_words(saved("# sent_id = s\n" + row(1, "a", "_") + row(2, "b", "_")))
    assert (sentence.words, sentence.id) == (["a", "b"], "s")


def test_tabs_and_line_ends_cannot_break_the_output(saved):
    text = format_conllu(Tree(["a\tb\n"], [0], ["root"]), "x\ny", "one\r\ntwo")
    (entry,) = read_conllu(saved(text))
    assert (entry.tree.words, entry.id, entry.text) == (["a b "], "x y", "one  two")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (row(1) + row(2).replace("\t", " "), ":2: expected 10 columns separated by tabs"),
        (row(1) + row(1), ":2: expected word number 2.*blank line"),
        (row(1) + row(2, head="_"), ":2: the head in column 7 is '_'"),
        (row(1, word=""), ":1: the word in column 2 is empty"),
        (row(1, head=5), ":1: the head of word 1 is 5"),
        ("\n" + row(1, head=2) + row(2, head=1), ":2: the heads form a cycle"),
        ("".join(map(row, range(1, MAX_WORDS + 2))), ":2501: the sentence is over the limit"),
        (row("1-3") + row(1) + row(2), ":1: the token 1-3 does not fit"),
    ],
    ids=range(8),
)
def test_mistakes_name_the_line(saved, text, message):
    with pytest.raises(UserError, match=r"a\.conllu" + message):
        list(read_conllu(saved(text)))


@pytest.mark.parametrize(
    ("name", "sentences", "words"),
    [("ewt/dev.conllu", 2001, 25147), ("masc_conll08/dev.conll", 296, 5262)],
)
def test_published_counts(data_dir, name, sentences, words):
    lengths = [len(entry.tree.words) for entry in read_conllu(data_dir / "treebanks" / name)]
    assert (len(lengths), sum(lengths)) == (sentences, words)
