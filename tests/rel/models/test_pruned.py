import random
from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer

import rel
from rel.data.candidates import candidate_pairs
from rel.data.rows import parse_row
from rel.models.rbert import pruned
from rel.models.registry import run_settings
from rel.parsers.schemes import convert
from rel.runtime import Runtime
from rel.schedule import Schedule
from tests.tiny import save_bert, save_xlnet, toy_rows

EXAMPLES = [parse_row(row, "toy", "1") for row in toy_rows(9)]
CPU = Runtime(torch.device("cpu"), "fp32")
# On Sunday the old pump , we hear , was not filled with cold rain by any tank
UD = {
    "tokens": "On Sunday the old pump was filled up with cold rain , no doubt".split(),  # noqa: SIM905
    "heads": [2, 7, 5, 5, 7, 7, 0, 7, 11, 11, 7, 7, 14, 7],
    "deprels": "case obl det amod nsubj:pass aux:pass root compound:prt case amod obl punct det parataxis".split(),  # noqa: E501, SIM905
    "e1": {"start": 4, "end": 5},
    "e2": {"start": 10, "end": 11},
}


def build(plm, train=EXAMPLES, **flags):
    settings = run_settings(data="toy", plm=plm, path="pruned", **flags)
    torch.manual_seed(0)
    return settings.network_type().create(settings, train, "abc").eval()


def spelt(plm, example):
    """The kept pieces, and those of the first and the second entity."""
    tokenizer = Tokenizer.from_file(f"{plm}/tokenizer.json")
    ((reading, _),) = build(plm).encode([example])
    kept = [tokenizer.id_to_token(reading.sentence[at]) for at in reading.kept]
    parts = kept[1:-1], *(kept[span.start : span.stop] for span in (reading.first, reading.second))
    assert (kept[0], kept[-1]) == ("[CLS]", "[SEP]")
    return [" ".join(part).replace(" ##", "") for part in parts]


@pytest.mark.parametrize("scheme", ["ud", "sb", "conll08"])
def test_the_path_its_function_words_and_any_negation_are_kept(tiny_bert, scheme):
    example = parse_row(UD, "row", "1")
    kept, first, second = spelt(tiny_bert, replace(example, tree=convert(example.tree, scheme)))
    # A preposition heads its phrase in the other two, and so hangs on the verb.
    assert kept.removeprefix("on ") == "pump was filled up with rain no"
    assert (first, second) == ("pump", "rain")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "It isn't so: a <e2>storm</e2> brings the <e1>flood</e1> now.",
            ["isn ' t storm brings the flood", "storm", "flood"],
        ),
        ("a <e1>rain <e2>tank</e2></e1> leaks", ["rain tank", "rain tank", "tank"]),
        ("two rain<e1>tank</e1>s, <e2>\u200b</e2> here", ["tank s , [UNK]", "tank", "[UNK]"]),
    ],
)
def test_with_no_tree_the_words_between_are_kept(tiny_bert, text, expected):
    assert spelt(tiny_bert, parse_row(text, "row", "1")) == expected


def test_a_sentence_over_the_limit_keeps_both_entities(tiny_bert):
    text = "and " * 600 + "<e1>storm</e1> " + "or " * 600 + "<e2>flood</e2> never"
    kept, first, second = spelt(tiny_bert, parse_row(text, "row", "1"))
    assert (first, second) == ("storm", "flood") and kept.endswith("flood never")


@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_it_equals_transformers_with_the_other_pieces_hidden_above(tmp_path, family):
    """Masking the dropped pieces in the upper layers leaves every position where it was."""
    sizes = {"num_hidden_layers": 3} if family == "bert" else {"n_layer": 3}
    theirs = (save_bert if family == "bert" else save_xlnet)(
        tmp_path, scale=0.3, **sizes
    ).base_model
    examples = [parse_row(UD, "row", "1"), *EXAMPLES[:3]]
    examples.append(replace(examples[1], e1=examples[1].e2, e2=examples[1].e1))
    ours = build(tmp_path)
    inputs = ours.encode(examples)

    def reference(reading, is_reversed):
        ids, kept = torch.tensor([reading.sentence]), list(reading.kept)
        hidden = torch.ones(ids.shape[1]).index_fill(0, torch.tensor(kept), 0)
        spans = [[kept[at] for at in span] for span in (reading.first, reading.second)]
        marks = torch.zeros(ids.shape[1], 32)
        for role, (span, kind) in enumerate(zip(spans, reading.types, strict=True)):
            marks[span] += ours.marks[role] + (ours.marks[2] if kind else 0)

        def prune(layer, arguments, keywords):
            states, *rest = arguments
            is_first = layer is upper[0]
            if family == "bert":
                return (
                    states + marks * is_first,
                    -1e9 * hidden[None, None, None],
                    *rest[1:],
                ), keywords
            mask = hidden[None, :, None, None].expand(len(hidden), -1, 1, 1)
            return (states + marks[:, None] * is_first, *rest), keywords | {"attn_mask_h": mask}

        upper = (theirs.encoder.layer if family == "bert" else theirs.layer)[1:]
        hooks = [layer.register_forward_pre_hook(prune, with_kwargs=True) for layer in upper]
        segments = torch.zeros_like(ids)
        segments[0, -1] = 0 if family == "bert" else 2
        states = theirs(ids, token_type_ids=segments).last_hidden_state[0]
        for hook in hooks:
            hook.remove()
        summary, words = (kept[:1], kept[1:-1]) if family == "bert" else (kept[-1:], kept[:-2])
        bags = [summary, *(spans[::-1] if is_reversed else spans), words]
        return torch.stack([states[bag].mean(0) for bag in bags])

    means, head = [], ours.head
    ours.head = lambda found, *rest: means.append(found) or head(found, *rest)
    ours(inputs)
    expected = torch.stack([reference(*x) for x in inputs])
    torch.testing.assert_close(means[0], expected, atol=1e-4, rtol=0)


def test_a_sentence_passes_below_once_and_a_pair_above_once(tiny_bert):
    entities = [{"start": at, "end": at + 1} for at in (1, 4, 10, 13)]
    passage = parse_row(UD | {"e1": None, "e2": None, "entities": entities}, "row", "1")
    network, sequences = build(tiny_bert), []
    for layer in network.encoder.layers:
        layer.register_forward_pre_hook(lambda _, x: sequences.append(len(x[1].starts)))
    inputs = network.encode([pair for _, _, pair in candidate_pairs(passage, both_orders=True)])
    together = network(inputs)
    assert (len(inputs), sequences) == (12, [1, 6])
    alone = torch.cat([network([x]) for x in inputs])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("room", [0, 4 * 32 * 3000, 10**9])
def test_remembered_states_are_bounded_and_change_nothing(tiny_bert, monkeypatch, room):
    monkeypatch.setattr(pruned, "REMEMBERED_BYTES", room)
    network = build(tiny_bert)
    inputs = network.encode([parse_row(row, "toy", "1") for row in toy_rows(900)])
    some = random.Random(0).sample(inputs, 20)
    expected = network(some)
    network.prepare_epochs([], inputs, CPU)
    assert not network.remembered  # while the lower layers still learn
    network.start_training(Schedule(1, 1, 0.1, frozen_layers=2))
    network.prepare_epochs([], inputs, CPU)
    size = sum(states.nbytes for states in network.remembered.values())
    assert size <= room and bool(size) == bool(room)
    torch.testing.assert_close(network(some), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("plm", "parser"), [("tiny_bert", "given"), ("tiny_xlnet", "none")])
def test_it_learns_and_is_restored(request, toy_data, toy_settings, tmp_path, plm, parser):
    settings = toy_settings | {"plm": request.getfixturevalue(plm), "parser": parser, "epochs": 12}
    result = rel.train(toy_data, out=tmp_path, path="pruned", **settings).result
    assert result["official"] > 80 and result["schedule"]["frozen_layers"] == 2
    assert rel.load(tmp_path, precision="fp32").evaluate(toy_data)["official"] == result["official"]
    assert rel.load(tmp_path, device="cpu", precision="int8").evaluate(toy_data)["official"] > 75
    with pytest.raises(rel.UserError, match=r"other settings or data \(.*path"):
        rel.train(toy_data, out=tmp_path, **settings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"path": "pruned", "markers": "typed"}, "does not go with --path pruned"),
        ({"lower_layers": 1}, "needs --path pruned"),
        ({"path": "pruned", "lower_layers": 2}, "has 2"),
    ],
)
def test_flags_that_do_not_fit_are_refused(toy_data, toy_settings, flags, message):
    with pytest.raises(rel.UserError, match=message):
        rel.train(toy_data, **toy_settings | flags)
