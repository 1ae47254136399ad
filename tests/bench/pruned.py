"""The pruned path and the joint model, beside what a user would run instead: R-BERT with no path.

A round is some blocks of the whole set in order of length, so the peers hardly pad.
"""

import torch

import rel
from rel.data.candidates import candidate_pairs
from rel.data.datasets import load_dataset
from rel.data.sources import find_source
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.runtime import Runtime
from tests.bench import onnx_peer
from tests.bench.harness import print_table, race
from tests.bench.materials import has_int8, padded_model, sorted_batches
from tests.bench.prediction import (
    BATCHES,
    encoded,
    our_prediction,
    token_row,
    toy_model,
    tuned_transformers,
)
from tests.padded_rbert import pad_inputs

PRECISION = "int8" if has_int8() else "auto"


def compare(folder, rounds):
    pruned = toy_model(folder / "pruned", path="pruned", parser="lal")
    plain = toy_model(folder / "plain", parser="none")
    test = TreeSource(TreeSettings()).attach(load_dataset("semeval2010").test, cache=True)
    chunks = _rounds(test, lambda x: len(x.text), 32, 6, rounds)
    inputs = [encoded(plain, chunk) for chunk in chunks]
    rows = [[token_row(x) | {"deprels": x.tree.deprels} for x in chunk] for chunk in chunks]
    texts = [[example.tagged for example in chunk] for chunk in chunks]
    graph = folder / "plain.onnx"
    onnx_peer.export("bert-base", graph, inputs[0])
    onnx_peer.quantise(graph)
    ours = our_prediction, pruned.folder
    contenders = {
        "rel": (*ours, PRECISION, rows, "given"),
        "rel, not quantised": (*ours, "auto", rows, "given"),
        **{
            f"rel, from raw text with {parser}": (*ours, PRECISION, texts, parser, "sb")
            for parser in ("arc-standard", "lal")
        },
        **tuned_transformers(inputs),
        **{
            f"ONNX Runtime, int8, batches of {size}": (
                onnx_peer.onnx_prediction,
                graph,
                inputs,
                size,
            )
            for size in BATCHES
        },
    }
    title = f"--path pruned with bert-base and --precision {PRECISION}, on SemEval-2010"
    print_table(title, "examples/s", race(contenders, rounds), "rel")


def compare_extraction(folder, rounds):
    """Both sides look for entities, and then both classify the pairs of the gold ones."""
    source = find_source("conll04")
    passages = list(source.splits["test"]())
    rows = list(map(_passage_row, source.splits["dev"]()))[:16]
    quick = {"epochs": 1, "test_fraction": 0, "device": "cpu"}
    joint = rel.train(rows, model="joint", parser="lal", out=folder / "joint", **quick)
    plain = toy_model(folder / "plain", parser="none")
    types = load_dataset("conll04").type_pairs
    chunks = _rounds(passages, lambda passage: len(passage.text), 8, 4, rounds)
    pairs = [
        [
            x
            for p in chunk
            for _, _, x in candidate_pairs(p, True)
            if (x.e1.type, x.e2.type) in types
        ]
        for chunk in chunks
    ]
    inputs = [encoded(plain, chunk) for chunk in pairs]
    contenders = {
        f"rel with {parser}": (our_extraction, joint.folder, parser, types, chunks)
        for parser in ("lal", "arc-standard")
    }
    for size in BATCHES:
        name = f"transformers, tuned: a tagger and a marked pass a pair, batches of {size}"
        contenders[name] = (pipeline, [[p.text for p in chunk] for chunk in chunks], inputs, size)
    each = sum(map(len, pairs)) / sum(map(len, chunks))
    title = f"extract with bert-base, --precision {PRECISION}: CoNLL04, {each:.1f} pairs a sentence"
    print_table(title, "sentences/s", race(contenders, rounds), "rel with lal")


def _rounds(items, length, block, count, rounds):
    """For each round, `count` blocks that are spread evenly over the lengths."""
    items = sorted(items, key=length)
    blocks = [items[at : at + block] for at in range(0, len(items) - block + 1, block)]
    stride = len(blocks) // count
    firsts = [(number * stride) // (rounds + 1) for number in range(rounds + 1)]
    return [[x for own in blocks[first::stride][:count] for x in own] for first in firsts]


def _passage_row(passage):
    return {
        "text": passage.text,
        "entities": [{"start": e.start, "end": e.end, "type": e.type} for e in passage.entities],
        "relations": [{"e1": i, "e2": j, "label": label} for i, j, label in passage.relations],
    }


def our_extraction(turn, folder, parser, types, chunks):
    model = rel.load(folder, parser, "sb", device="cpu", precision=PRECISION)
    vars(model.predictor.labels)["type_pairs"] = types
    network, gold = model.predictor.first.network, {p.text: p.entities for c in chunks for p in c}
    find = network.find_entities

    def find_gold(sentences, runtime):
        find(sentences, runtime)
        return [gold[sentence.text] for sentence in sentences]

    network.find_entities = find_gold
    turn()
    for passages in chunks:
        model.extract([{"tokens": list(passage.tokens)} for passage in passages], all_pairs=True)
        turn(len(passages))


@torch.inference_mode()
def pipeline(turn, texts, chunks, size):
    from transformers import AutoTokenizer

    from rel.weights.architecture import ALIASES

    dtype = Runtime.choose("cpu").dtype
    model = padded_model("bert-base", 6, "cpu", with_path=False).to(dtype).eval()
    tokenizer = AutoTokenizer.from_pretrained(ALIASES["bert-base"])
    tagger_batches = [
        [
            tokenizer(own[at : at + 8], padding=True, return_tensors="pt")
            for at in range(0, len(own), 8)
        ]
        for own in texts
    ]
    turn()
    for own, batches, inputs in zip(texts, tagger_batches, chunks, strict=True):
        for batch in batches:
            model.encoder(**batch)
        for batch in sorted_batches(inputs, size):
            padded = pad_inputs(batch)
            model(**padded | {name: padded[name].to(dtype) for name in ("e1", "e2")})
        turn(len(own))
