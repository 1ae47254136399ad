import random

import pytest
import torch
from tokenizers import Tokenizer
from torch.nn import functional as F

from rel import UserError
from rel.data.rows import parse_row
from rel.models.rbert.marking import crop
from rel.models.rbert.network import RBert
from rel.models.registry import run_settings
from rel.runtime import Runtime
from rel.weights.convert import convert_tensors
from tests.padded_rbert import PaddedRBert, pad_inputs
from tests.tiny import save_bert, save_xlnet, toy_rows

EXAMPLES = [parse_row(row, "toy", "1") for row in toy_rows(9)]


def build(plm, parser="given", **settings):
    config = run_settings(data="toy", plm=str(plm), parser=parser, **settings)
    return RBert.create(config, EXAMPLES, ["a", "b", "c"]).eval()


@pytest.fixture(scope="module")
def read(tiny_bert):
    """What the encoder gets for a row, as text: the sentence, both entities and the path."""
    tokenizer = Tokenizer.from_file(f"{tiny_bert}/tokenizer.json")
    markers = {600: "{1", 601: "1}", 602: "{2", 603: "2}"}

    def spell(ids):
        return " ".join(markers.get(i) or tokenizer.id_to_token(i) for i in ids).replace(" ##", "")

    def read(row, **settings):
        settings.setdefault("parser", "given" if "heads" in row else "none")
        (x,) = build(tiny_bert, **settings).encode([parse_row(row, "rows:1", "1")])
        e1, e2, pooled = ([x.sentence[at] for at in places] for places in (x.e1, x.e2, x.pooled))
        return [spell(ids) for ids in (x.sentence, e1, e2, x.path or pooled)]

    return read


@pytest.mark.parametrize("parser", ["given", "none"])
@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_loss_and_gradients_equal_those_of_a_padded_reference(tmp_path, family, parser):
    pretrained = (save_bert if family == "bert" else save_xlnet)(tmp_path, scale=0.3).base_model
    ours = build(tmp_path, parser)
    reference = PaddedRBert(pretrained, 3, with_path=parser != "none").eval()
    reference.copy_fresh_weights(ours)
    inputs, labels = ours.encode(EXAMPLES + EXAMPLES[:1]), torch.arange(10) % 3

    loss = ours.loss(list(zip(inputs, labels.tolist(), strict=True)))
    expected = F.cross_entropy(reference(**pad_inputs(inputs, family)), labels, reduction="sum")
    torch.testing.assert_close(loss, expected)
    loss.backward()
    expected.backward()
    theirs = {
        n.removeprefix("encoder."): p.grad
        for n, p in reference.named_parameters()
        if p.grad is not None
    }
    theirs = convert_tensors(theirs)
    gradients = {name.removeprefix("encoder."): p.grad for name, p in ours.named_parameters()}
    torch.testing.assert_close(gradients, theirs, atol=1e-4, rtol=1e-4)


def test_the_forms_of_markers_and_paths(read):
    row = toy_rows(2)[1] | {"tokens": ["the", "wheel", "sits", "in", "storm", "car"]}
    assert read(row) == [
        "[CLS] the {1 wheel 1} sits in storm {2 car 2} [SEP]",
        "{1 wheel 1}",
        "{2 car 2}",
        "[CLS] wheel sits car [SEP]",
    ]
    assert read(row, path="labelled")[3] == "[CLS] wheel ← nsubj ← sits → obl → car [SEP]"
    assert read(row, path="pooled")[3] == "{1 wheel 1} sits {2 car 2}"
    assert read(row, markers="none")[:3] == [
        "[CLS] the wheel sits in storm car [SEP]",
        "wheel",
        "car",
    ]
    row["e2"]["type"] = "STATE_OR_PROVINCE"
    assert read(row, markers="typed")[1:3] == [
        "@ * thing * wheel @",
        "# ^ state or province ^ car #",
    ]


def test_typed_markers_need_types(read):
    with pytest.raises(UserError, match="rows:1: --markers typed needs"):
        read("<e1>a</e1> <e2>b</e2>", markers="typed")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<e2>car</e2> of the <e1>wheel</e1>", "{2 car 2} of the {1 wheel 1}"),
        ("<e1>steel <e2>pipe</e2></e1> joints", "{1 steel {2 pipe 2} 1} joints"),
        ("<e2><e1>steel</e1> pipe</e2> joints", "{2 {1 steel 1} pipe 2} joints"),
        ("<e1>rain</e1><e2>storm</e2>", "{1 rain 1} {2 storm 2}"),
        ("One pump feeds the <e1>pump</e1> <e2>a</e2>", "one pump feeds the {1 pump 1} {2 a 2}"),
        ("[SEP] $ [E11] <e1>a</e1> <e2>b</e2>", "[ sep ] $ [ e11 ] {1 a 1} {2 b 2}"),
        ("a <e1>\u200b</e1> <e2>b</e2>", "a {1 [UNK] 1} {2 b 2}"),
    ],
)
def test_markers_go_in_by_position(read, text, expected):
    assert read(text)[0] == f"[CLS] {expected} [SEP]"


def test_a_long_sentence_is_cut_between_its_entities(read):
    sentence, e1, e2, _ = read("<e1>Smoke</e1> rain " + "the " * 600 + "pump <e2>stove</e2>.")
    assert (e1, e2) == ("{1 smoke 1}", "{2 stove 2}")
    assert sentence.startswith("[CLS] {1 smoke 1} rain the")
    assert sentence.endswith("the pump {2 stove 2} . [SEP]")
    assert len(sentence.split()) == 512


@pytest.mark.parametrize("seed", range(30))
def test_cropping_never_drops_an_entity(seed):
    chooser = random.Random(seed)
    starts = chooser.sample(range(150), 2)
    e1, e2 = (range(start, start + chooser.choice([1, 3, 45])) for start in starts)
    kept = set(crop(200, e1, e2, 40))
    assert len(kept) == 40
    assert {e1[0], e1[-1], e2[0], e2[-1]} <= kept
    if len({*e1, *e2}) <= 40:
        assert {*e1, *e2} <= kept
    window = range(min(starts), max(e1.stop, e2.stop))
    assert len(window) > 40 or set(window) <= kept


def test_an_answer_does_not_depend_on_its_batch(tmp_path):
    save_bert(tmp_path, scale=0.3)
    network, runtime = build(tmp_path), Runtime.choose("cpu", "fp32")
    inputs = network.encode([parse_row(row, "toy", "1") for row in toy_rows(150)])
    assert len(list(network.batches(inputs))) > 1
    alone = torch.cat([network.probabilities([x], runtime) for x in inputs])
    torch.testing.assert_close(network.probabilities(inputs, runtime), alone)
