"""Bulk prediction with parses ready. rel starts from rows; its peers get their pieces for free."""

import random

import torch

import rel
from rel.data.candidates import candidate_pairs
from rel.data.rows import parse_row
from rel.paths import find_path
from rel.runtime import Runtime
from tests.bench import onnx_peer
from tests.bench.harness import print_table, race
from tests.bench.materials import (
    crossre_records,
    has_int8,
    long_examples,
    padded_model,
    semeval,
    sorted_batches,
)
from tests.padded_rbert import pad_inputs
from tests.tiny import toy_rows, write_rows

BATCHES = (8, 32)  # a peer may do best with either


def compare(folder, rounds, all_peers=True):
    model = toy_model(folder / "marked")
    sets = {
        "SemEval-2010's test sentences": (semeval("bert-base")[1].test, 512 if all_peers else 96)
    }
    if all_peers:
        sets["CrossRE's longest test sentences"] = (long_examples(), 192)
    graph = folder / "model.onnx"
    for title, (examples, size) in sets.items():
        rows = list(map(token_row, examples))
        chunks = [random.Random(number).sample(rows, size) for number in range(rounds + 1)]
        inputs = [encoded(model, [parse_row(row, "", "") for row in chunk]) for chunk in chunks]
        contenders = ours(model, chunks) | tuned_transformers(inputs)
        if all_peers:
            if not graph.exists():
                onnx_peer.export("bert-base", graph, inputs[0])
                onnx_peer.quantise(graph)
            for batch in BATCHES:
                name = f"ONNX Runtime: fused, dynamic int8, sorted batches of {batch}"
                contenders[name] = (onnx_peer.onnx_prediction, graph, inputs, batch)
            single = (transformers_prediction, [x[:8] for x in inputs], torch.float32, 1, 128)
            contenders["one example a call: fp32, padded to 128"] = single
        pieces = sum(len(x.sentence) + len(x.path) for x in inputs[0]) / size
        title = f"Predicting with bert-base: {title}, {pieces:.0f} pieces an example"
        print_table(title, "examples/s", race(contenders, rounds), "rel")


def compare_all_pairs(folder, rounds):
    """rel takes 80 sentences a round. The peer takes a random 192 of the same pairs."""
    records = crossre_records()
    trees = rel.load_parser("arc-standard", "sb").parse([record["sentence"] for record in records])
    rows = [
        {"tokens": tree.words, "heads": tree.heads}
        | {"entities": [{"start": start, "end": last + 1} for start, last, _ in record["ner"]]}
        for record, tree in zip(records, trees, strict=True)
    ]
    marked = toy_model(folder / "marked")
    one_pass = toy_model(folder / "one-pass", markers="none", path="pooled")
    chunks = [random.Random(number).sample(rows, 80) for number in range(rounds + 1)]
    pairs = [[pair for row in chunk for pair in all_pairs(row)] for chunk in chunks]
    inputs = [encoded(marked, random.Random(0).sample(chunk, 192)) for chunk in pairs]
    timings = race(ours(one_pass, chunks) | tuned_transformers(inputs), rounds)
    each = sum(map(len, pairs)) / sum(map(len, chunks))
    title = f"All pairs of CrossRE's test sentences with bert-base, {each:.0f} a sentence"
    print_table(title, "pairs/s", timings, "rel")


def toy_model(folder, **settings):
    """Speed does not depend on what the weights have learnt."""
    rows = toy_rows(36)
    rows[::2] = [row | {"e1": row["e2"], "e2": row["e1"]} for row in rows[::2]]  # both orders
    data = write_rows(folder.with_suffix(".jsonl"), rows)
    return rel.train(data, epochs=1, out=folder, device="cpu", **{"parser": "given"} | settings)


def encoded(model, examples):
    return model.predictor.first.network.encode(examples)


def all_pairs(row):
    return [pair for _, _, pair in candidate_pairs(parse_row(row, "", ""), both_orders=True)]


def token_row(example):
    path, tree = find_path(example), example.tree
    spans = {
        name: dict(zip(("start", "end"), getattr(path, name), strict=True)) for name in ("e1", "e2")
    }
    return {"tokens": tree.words, "heads": tree.heads, **spans}


def ours(model, chunks):
    precisions = {"rel": "auto"} | ({"rel, int8": "int8"} if has_int8() else {})
    return {name: (our_prediction, model.folder, p, chunks) for name, p in precisions.items()}


def tuned_transformers(inputs):
    runtime = Runtime.choose("cpu")
    name = f"transformers, tuned: {runtime.precision}, sorted batches of"
    peer = (transformers_prediction, inputs, runtime.dtype)
    return {f"{name} {batch}": (*peer, batch, 0) for batch in BATCHES}


def our_prediction(turn, folder, precision, chunks, parser=None, scheme=None):
    model = rel.load(folder, parser, scheme, device="cpu", precision=precision)
    turn()
    for rows in chunks:
        turn(len(model.predict(rows, all_pairs=True)))


@torch.inference_mode()
def transformers_prediction(turn, chunks, dtype, size, length):
    model = padded_model("bert-base", 19, "cpu", bool(chunks[0][0].path)).to(dtype).eval()
    turn()
    for inputs in chunks:
        for batch in sorted_batches(inputs, size):
            padded = pad_inputs(batch, length=length)
            model(**padded | {name: padded[name].to(dtype) for name in ("e1", "e2")}).softmax(1)
        turn(len(inputs))
