"""Bulk prediction with parses ready. rel starts from rows; its peers get their pieces for free."""

import random

import torch

import rel
from rel.data.rows import parse_row
from rel.paths import find_path
from rel.runtime import Runtime
from tests.bench.harness import print_table, race
from tests.bench.materials import padded_model, semeval
from tests.padded_rbert import pad_inputs
from tests.tiny import write_rows


def compare(folder, rounds):
    rows = list(map(token_row, semeval("bert-base")[1].test))
    data = write_rows(folder / "rows.jsonl", rows[:40])
    model = rel.train(data, parser="given", epochs=1, out=folder / "run", device="cpu")
    chunks = [random.Random(number).sample(rows, 512) for number in range(rounds + 1)]
    inputs = [
        model.runs[0].network.encode([parse_row(row, "", "") for row in chunk]) for chunk in chunks
    ]
    runtime = Runtime.choose("cpu")
    contenders = {"rel": (our_prediction, model.folder, "auto", chunks)}
    if torch.cpu.get_capabilities().get("avx512_vnni"):
        contenders["rel, int8"] = (our_prediction, model.folder, "int8", chunks)
    tuned = f"transformers, tuned: {runtime.precision}, sorted batches of 32"
    contenders[tuned] = (transformers_prediction, inputs, runtime.dtype, 32, 0)
    single = [chunk[:16] for chunk in inputs]
    contenders["one example a call: fp32, padded to 128"] = (
        transformers_prediction,
        single,
        torch.float32,
        1,
        128,
    )
    print_table("Predicting with bert-base", "examples/s", race(contenders, rounds), "rel")


def token_row(example):
    path, tree = find_path(example), example.tree
    spans = {
        name: dict(zip(("start", "end"), getattr(path, name), strict=True)) for name in ("e1", "e2")
    }
    return {
        "tokens": tree.words,
        "heads": tree.heads,
        "deprels": tree.deprels,
        "label": example.label,
        **spans,
    }


def our_prediction(turn, folder, precision, chunks):
    model = rel.load(folder, device="cpu", precision=precision)
    turn()
    for rows in chunks:
        turn(len(model.predict(rows)))


@torch.inference_mode()
def transformers_prediction(turn, chunks, dtype, batch, length):
    model = padded_model("bert-base", 19, "cpu").to(dtype).eval()
    turn()
    for inputs in chunks:
        inputs = sorted(inputs, key=lambda x: len(x.sentence))
        for at in range(0, len(inputs), batch):
            padded = pad_inputs(inputs[at : at + batch], length=length)
            model(**padded | {name: padded[name].to(dtype) for name in ("e1", "e2")}).softmax(1)
        turn(len(inputs))
