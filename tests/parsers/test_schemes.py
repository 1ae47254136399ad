import random
from dataclasses import replace

import pytest

from rel.example import Entity, Example
from rel.parsers.conllu import read_conllu
from rel.parsers.schemes import LABELS, convert, detect_scheme
from rel.parsers.tree import Tree, check_heads
from rel.paths import find_path
from rel.weights.errors import UserError
from tests.parsers.made_up import random_heads, tree_of
from tests.rel.parsing.toy_parser_files import opened

# The constructions of Nooralahzadeh and Øvrelid (2018), section 3.2 and Table 4.
TREATED = (
    "All/DT/2/det sources/NNS/4/nsubj:pass are/VBP/4/aux:pass treated/VBN/0/root as/IN/6/case "
    "functions/NNS/4/obl"
)
ADD = (
    "need/NN/0/root to/TO/3/mark add/VB/1/acl punctuation/NN/3/obj in/IN/6/mark "
    "transcribing/VBG/3/advcl spoken/JJ/8/amod corpora/NNS/6/obj"
)
DEFINITION = (
    "we/PRP/2/nsubj provide/VBP/0/root a/DT/4/det definition/NN/2/obj of/IN/6/case "
    "parsing/NN/4/nmod motivated/VBN/4/acl by/IN/9/case notions/NNS/7/obl:agent"
)
METHODOLOGY = (
    "describes/VBZ/0/root methodology/NN/1/obj for/IN/5/case automatic/JJ/5/amod "
    "evaluation/NN/2/nmod of/IN/8/case NL/NN/8/compound systems/NNS/5/nmod"
)


def labelled_path(tree, first, last):
    text = " ".join(tree.words)
    ends = [Entity(text.index(word), text.index(word) + len(word)) for word in (first, last)]
    return find_path(Example("", text, *ends, tree=tree)).labelled


def attachment(parsed, gold, scheme):
    """The UAS of the converted trees, punctuation aside."""
    hits = [
        found == head
        for source, target in zip(parsed, gold, strict=True)
        for found, head, label in zip(
            convert(source, scheme).heads, target.heads, target.deprels, strict=True
        )
        if label not in ("punct", "P")
    ]
    return 100 * sum(hits) / len(hits)


def trees(data_dir, name):
    return [entry.tree for entry in read_conllu(data_dir / name)]


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize(
    ("ud", "scheme", "path"),
    [
        (TREATED, "conll08", "sources ← SBJ ← are → VC → treated → ADV → as → PMOD → functions"),
        (
            ADD,
            "conll08",
            "punctuation ← OBJ ← add → ADV → in → PMOD → transcribing → OBJ → corpora",
        ),
        (ADD, "sb", "punctuation ← dobj ← add → prep → in → pcomp → transcribing → dobj → corpora"),
        (ADD, "ud", "punctuation ← obj ← add → advcl → transcribing → obj → corpora"),
        (DEFINITION, "conll08", "definition → NMOD → of → PMOD → parsing"),
        (DEFINITION, "sb", "definition → prep → of → pobj → parsing"),
        (DEFINITION, "ud", "definition → nmod → parsing"),
        (
            METHODOLOGY,
            "conll08",
            "methodology → NMOD → for → PMOD → evaluation → NMOD → of → PMOD → systems",
        ),
        (
            METHODOLOGY,
            "sb",
            "methodology → prep → for → pobj → evaluation → prep → of → pobj → systems",
        ),
        (METHODOLOGY, "ud", "methodology → nmod → evaluation → nmod → systems"),
    ],
    ids=range(10),
)
def test_published_paths(ud, scheme, path, tagged):
    tree = tree_of(ud) if tagged else replace(tree_of(ud), xpos=None)
    assert labelled_path(convert(tree, scheme), path.split()[0], path.split()[-1]) == path


@pytest.mark.parametrize(
    ("ud", "sb", "conll08"),
    [
        (
            "Ann/NNP/4/nmod:poss Lee/NNP/1/flat 's/POS/1/case dog/NN/7/nsubj is/VBZ/7/cop "
            "in/IN/7/case Rome/NNP/0/root",
            "2/nn 4/poss 2/possessive 5/nsubj 0/root 5/prep 6/pobj",
            "2/NAME 4/NMOD 2/SUFFIX 5/SBJ 0/ROOT 5/ADV 6/PMOD",
        ),
        (
            "A/NN/0/root ,/,/3/punct B/NN/1/conj and/CC/5/cc C/NN/1/conj",
            "0/root 1/punct 1/conj 1/cc 1/conj",
            "0/ROOT 1/P 1/COORD 3/COORD 4/CONJ",
        ),
        (
            "know/VB/0/root that/IN/7/mark it/PRP/7/nsubj will/MD/7/aux not/RB/7/advmod "
            "be/VB/7/cop easy/JJ/1/ccomp to/TO/9/mark go/VB/7/xcomp",
            "0/root 7/mark 7/nsubj 7/aux 7/neg 7/cop 1/ccomp 9/aux 7/xcomp",
            "0/ROOT 1/OBJ 4/SBJ 2/SUB 4/ADV 4/VC 6/PRD 7/AMOD 8/IM",
        ),
        (
            "varies/VBZ/0/root according/VBG/4/case to/IN/2/fixed age/NN/1/obl",
            "0/root 1/prep 2/pcomp 3/pobj",
            "0/ROOT 1/ADV 2/PMOD 3/PMOD",
        ),
        (
            "jar/NN/0/root with/IN/5/mark sand/NN/5/nsubj in/IN/5/case it/PRP/1/acl",
            "0/root 1/prep 2/pobj 3/prep 4/pobj",
            "0/ROOT 1/NMOD 2/PMOD 3/NMOD 4/PMOD",
        ),
        (  # UD 1, labelled as in TACRED
            "He/PRP/3/nsubjpass was/VBD/3/auxpass hired/VBN/0/ROOT by/IN/5/case us/PRP/3/nmod "
            "and/CC/3/cc left/VBD/3/conj so/RB/3/root",
            "3/nsubjpass 3/auxpass 0/root 3/prep 4/pobj 3/cc 3/conj 3/dep",
            "2/SBJ 0/ROOT 2/VC 3/LGS 4/PMOD 2/COORD 6/CONJ 3/DEP",
        ),
    ],
    ids=["names and copula", "coordination", "clauses", "two prepositions", "verbless", "UD 1"],
)
def test_constructions(ud, sb, conll08):
    for scheme, expected in [("sb", sb), ("conll08", conll08)]:
        tree = convert(tree_of(ud), scheme)
        assert " ".join(map("{}/{}".format, tree.heads, tree.deprels)) == expected


@pytest.mark.parametrize("scheme", ["ud", "sb", "conll08"])
def test_one_sentence_shows_its_scheme(scheme):
    assert detect_scheme([convert(tree_of(TREATED), scheme)]) == scheme


def test_any_tree_stays_a_tree_with_its_roots():
    rng = random.Random(0)
    labels = sorted(LABELS["ud"]) + ["case", "cop", "aux", "mark", "conj", "cc", "flat"] * 6
    for _ in range(3000):
        size = rng.randint(1, 12)
        words = rng.choices(["to", "of", "'s", "going", "not", ",", "x", "based"], k=size)
        tags = rng.choice([None, rng.choices(["NN", "VBG", "JJ", "IN", "VBD", "_"], k=size)])
        heads = random_heads(rng, size, roots=rng.choice([1, 1, 2]))
        for scheme in ("sb", "conll08"):
            tree = convert(Tree(words, heads, rng.choices(labels, k=size), tags), scheme)
            check_heads(tree.heads)
            assert (tree.words, tree.xpos, tree.heads.count(0)) == (words, tags, heads.count(0))
            assert [d.lower() == "root" for d in tree.deprels] == [h == 0 for h in tree.heads]
            assert {label.lower() for label in tree.deprels} <= LABELS[scheme]


def test_unknown_scheme():
    with pytest.raises(UserError, match="choose from ud, sb, conll08"):
        convert(tree_of(ADD), "sd")


def test_stanford_basic_agrees_with_gum(data_dir):
    ud, gold = (trees(data_dir, f"treebanks/gum5_sd/test.{s}.conllu") for s in ("ud", "sd"))
    assert attachment(ud, gold, "sb") >= 95


@pytest.mark.parametrize("name", ["arc-standard", pytest.param("lal", marks=pytest.mark.slow)])
def test_conll08_agrees_with_masc(data_dir, name):
    gold = trees(data_dir, "treebanks/masc_conll08/test.conll")
    parsed = opened(name).parse([tree.words for tree in gold])
    assert attachment(parsed, gold, "conll08") >= 80


@pytest.mark.parametrize(
    ("name", "scheme"),
    [
        ("treebanks/ewt/dev.conllu", "ud"),
        ("treebanks/gum5_sd/dev.sd.conllu", "sb"),
        ("treebanks/masc_conll08/dev.conll", "conll08"),
        ("treebanks/craft/dev.conllu", "clearnlp"),
        ("semeval2010_parses/test.conllu", "clearnlp"),
    ],
)
def test_detection(data_dir, name, scheme):
    found = trees(data_dir, name)
    assert detect_scheme(found) == detect_scheme(found[:20]) == scheme
