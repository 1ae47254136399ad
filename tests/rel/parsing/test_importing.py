"""The importer, against the papers' formulas applied to the authors' tensor layout."""

import collections
import sys
import types

import pytest
import torch

from rel.parsers.tree import Tree
from rel.parsing.importing import import_authors
from rel.training.parser.run import learn_parser
from rel.training.parser.settings import ParserSettings
from rel.weights.errors import UserError
from tests.rel.parsing.toy_parser_files import (
    WIDTH,
    bert_tensors,
    opened,
    write_bert,
    write_treebank,
)

HALF, HEADS, KEY, HIDDEN, LABEL_HEADS, LABEL_WIDTH = 6, 2, 4, 7, 5, 8
TAGS, RELATIONS = ["<START>", "<STOP>", "UNK", "NN", ":"], ["nsubj", "root", "prep"]
CATEGORIES = [(), ("<H>",), ("NP",), ("S", "VP")]
WORDS = ["The", "sand", "moves", "."]


def random_tensors(lal):
    width = LABEL_HEADS * LABEL_WIDTH if lal else 2 * HALF
    shapes = {
        "project_bert.weight": (HALF, WIDTH),
        "embedding.position_table": (300, HALF),
        "dep_score.attention.dep_weight": (HIDDEN + 1, HIDDEN + 1),
        "dep_score.bilinear.U": (3, HIDDEN, HIDDEN),
        "dep_score.bilinear.W_l": (3, HIDDEN),
        "dep_score.bilinear.W_r": (3, HIDDEN),
        "dep_score.bilinear.bias": (3,),
    }
    scorers = ("f_label.0", *(f"dep_score.{n}" for n in ("arc_h", "arc_c", "type_h", "type_c")))
    linears = dict.fromkeys(scorers, (HIDDEN, width)) | {"f_label.3": (3, HIDDEN)}
    norms = {"embedding.layer_norm": 2 * HALF, "f_label.1": HIDDEN}
    for layer in range(1 + lal):
        attention, ff = f"encoder.attn_{layer}", f"encoder.ff_{layer}"
        for part in "12":
            for role in "qkv":
                shapes[f"{attention}.w_{role}s{part}"] = (
                    LABEL_HEADS if layer else HEADS,
                    HALF,
                    KEY,
                )
            shapes[f"{attention}.proj{part}.weight"] = (HALF, KEY if layer else HEADS * KEY)
        for part, size in (("c", width - HALF if layer else HALF), ("p", HALF)):
            linears |= {f"{ff}.w_1{part}": (HIDDEN, size), f"{ff}.w_2{part}": (size, HIDDEN)}
        norms[f"{attention}.layer_norm"] = LABEL_WIDTH if layer else 2 * HALF
        norms[f"{ff}.layer_norm"] = width if layer else 2 * HALF
    if lal:
        shapes |= {f"encoder.attn_1.w_qs{part}": (LABEL_HEADS, KEY) for part in "12"}
        shapes["encoder.attn_1.reduce_proj.weight"] = (LABEL_WIDTH, 2 * HALF)
        shapes["embedding.embs.0.weight"] = (len(TAGS), HALF)
    for name, shape in linears.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    shapes |= {f"{name}.{p}": (size,) for name, size in norms.items() for p in ("a_2", "b_2")}
    torch.manual_seed(0)
    return {name: 0.7 * torch.randn(shape) for name, shape in shapes.items()}


def reference_scores(t, encoded, tags):
    """Arc, relation and span scores of one sentence, head by head and with no short cut."""

    def norm(x, name):
        x = (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-3)
        return x * t[f"{name}.a_2"] + t[f"{name}.b_2"]

    def linear(x, name):
        return x @ t[f"{name}.weight"].T + t.get(f"{name}.bias", 0)

    def attend(x, name, head):
        def mapped(role):
            maps = [t[f"{name}.w_{role}s{part}"][head] for part in "12"]
            halves = zip(x.chunk(2, 1), maps, strict=True)
            return torch.cat([a @ w if w.dim() == 2 else w[None] for a, w in halves], 1)

        weights = (mapped("q") @ mapped("k").T / (2 * HALF) ** 0.5).softmax(1)
        return (weights @ mapped("v")).chunk(2, 1)

    def project(halves, name):
        return torch.cat([linear(halves[p], f"{name}.proj{p + 1}") for p in (0, 1)], 1)

    def feed_forward(x, name):
        parts = {"c": x[:, :-HALF], "p": x[:, -HALF:]}
        out = [
            linear(linear(a, f"{name}.w_1{p}").relu(), f"{name}.w_2{p}") for p, a in parts.items()
        ]
        return norm(x + torch.cat(out, 1), f"{name}.layer_norm")

    content = linear(encoded, "project_bert") + (t["embedding.embs.0.weight"][tags] if tags else 0)
    x = torch.cat([content, t["embedding.position_table"][: len(content)]], 1)
    x, name = norm(x, "embedding.layer_norm"), "encoder.attn_0"
    halves = [
        torch.cat(p, 1) for p in zip(*(attend(x, name, h) for h in range(HEADS)), strict=True)
    ]
    x = feed_forward(norm(x + project(halves, name), f"{name}.layer_norm"), "encoder.ff_0")
    posts = torch.cat([x[:-1, 0::2], x[1:, 1::2]], 1)
    if tags:
        name = "encoder.attn_1"
        heads = [x + project(attend(x, name, head), name) for head in range(LABEL_HEADS)]
        heads = [norm(linear(y, f"{name}.reduce_proj"), f"{name}.layer_norm") for y in heads]
        halves = feed_forward(torch.cat(heads, 1), "encoder.ff_1").split(LABEL_WIDTH // 2, 1)
        posts = torch.cat([*(a[:-1] for a in halves[0::2]), *(a[1:] for a in halves[1::2])], 1)

    names = ("arc_h", "arc_c", "type_h", "type_c")
    head, dependent, a, b = (linear(posts, f"dep_score.{name}").relu() for name in names)
    head, dependent = (torch.cat([x, torch.ones(len(x), 1)], 1) for x in (head, dependent))
    arcs = (head @ t["dep_score.attention.dep_weight"] @ dependent.T).T
    u, left, right, bias = (t[f"dep_score.bilinear.{n}"] for n in ("U", "W_l", "W_r", "bias"))
    relations = torch.nn.functional.bilinear(a, b, u, bias) + a @ left.T + b @ right.T
    spans = linear(norm(linear(posts[1:] - posts[0], "f_label.0"), "f_label.1").relu(), "f_label.3")
    return arcs[1:], relations[1:], spans


@pytest.fixture
def convert(tmp_path, monkeypatch):
    """Saves tensors as the authors' code would, and imports them."""
    module = types.ModuleType("vocabulary")
    module.Vocabulary = type("Vocabulary", (), {"__module__": "vocabulary"})
    plm = write_bert(tmp_path / "bert")

    def vocabulary(values):
        made = module.Vocabulary()
        made.values, made.counts = values, collections.defaultdict(int, dict.fromkeys(values, 1))
        return made

    def run(tensors, tagger="lal", **hparams):
        spec = {
            "hparams": {"use_bert": True, "num_layers": 1, "const_lada": 0.8, **hparams},
            "tag_vocab": vocabulary(TAGS),
            "label_vocab": vocabulary(CATEGORIES),
            "type_vocab": vocabulary(RELATIONS),
        }
        state = tensors | {f"bert.{name}": tensor for name, tensor in bert_tensors().items()}
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "vocabulary", module)
            stored = {"spec": spec, "state_dict": collections.OrderedDict(state)}
            torch.save(stored, tmp_path / "theirs.pt", _use_new_zipfile_serialization=False)
        import_authors(tmp_path / "theirs.pt", tmp_path / "ours", plm, tagger)
        return opened(str(tmp_path / "ours"), precision="fp32")

    return run


@pytest.mark.parametrize("lal", [False, True])
def test_an_imported_parser_computes_the_authors_scores(convert, tmp_path, lal):
    tagger, tensors = str(tmp_path / "tagger"), random_tensors(lal)
    treebank = write_treebank(tmp_path / "toy.conllu")
    learn_parser(ParserSettings.given(parser="arc-standard", train=treebank, out=tagger, epochs=1))
    parser = convert(tensors, tagger, use_lal=lal, use_tags=lal)
    assert parser.description == f"{'lal' if lal else 'hpsg'} (authors' weights)"
    assert parser.scheme == "sb" and parser.parse([WORDS])[0].heads.count(0) == 1

    model = parser.model
    if lal:
        tagged = [Tree(WORDS, [], [], ["DT", "NN", "HYPH", "NN"])]
        model.tagger = types.SimpleNamespace(parse=lambda _: tagged)
    [source] = model.sources([WORDS])
    encoded, ends = model.encode([source]), torch.arange(1, 5)
    found = (
        model.arcs(encoded.rows, encoded.layout),
        model.relations(encoded.rows, encoded.layout, ends),
        model.spans(model.spans.project(encoded.fenceposts), 0 * ends, ends),
    )
    tags = [0, 2, 3, 4, 3, 1] if lal else None
    expected = reference_scores(tensors, model.words([source.words]), tags)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)


def test_other_checkpoints_are_refused(convert):
    tensors = random_tensors(False)
    with pytest.raises(UserError, match="this one sets use_words"):
        convert(tensors, use_words=True)
    with pytest.raises(UserError, match="unexpected tensors: extra"):
        convert(tensors | {"extra": torch.zeros(1)})
    with pytest.raises(UserError, match=r"wrongly shaped tensors: spans\.output\.bias"):
        convert(tensors | {"f_label.3.bias": torch.zeros(9)})
    del tensors["f_label.1.a_2"]
    with pytest.raises(UserError, match=r"it has no 'f_label\.1\.a_2'"):
        convert(tensors)


def test_pickled_code_is_not_run(tmp_path):
    class Writer:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"spec": Writer()}, tmp_path / "bad.pt")
    with pytest.raises(UserError, match="holds code, which is never run"):
        import_authors(tmp_path / "bad.pt", tmp_path / "ours")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"<html>quota exceeded</html>", b"PK\x03\x04cut"])
def test_a_failed_download_is_refused(tmp_path, content):
    (tmp_path / "bad.pt").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.pt: cannot be read"):
        import_authors(tmp_path / "bad.pt", tmp_path / "ours")
