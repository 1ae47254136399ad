"""Every feature from the command and from Python, with minilm and the default parser."""

import json
import random
import shutil
import statistics
import time
from functools import partial
from itertools import cycle, islice

import rel
from rel.data.datasets import load_dataset
from rel.parsers.conllu import format_conllu
from tests.bench.materials import has_int8, long_examples
from tests.bench.timed_command import empty_cache, timed_command
from tests.tiny import SAMPLE, write_rows


def measure(folder):
    print("\n### Seconds for each feature\n")
    print("| | command | of that, parsing | Python, loaded | so start-up is | peak GB |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, arguments, in_python in features(folder):
        command = timed_command(*arguments)
        python = median_seconds(in_python) if in_python else None
        cells = (
            command["seconds"],
            command["parsing"],
            python,
            python and command["seconds"] - python,
        )
        shown = " | ".join(f"{seconds:.3g}" if seconds else "" for seconds in cells)
        print(f"| {name} | {shown} | {command['peak_gb']:.1f} |", flush=True)


def features(folder):
    """Each one's name, its command and any Python call. Later ones use what earlier ones wrote."""
    short = random.Random(0).sample(load_dataset("semeval2010").train, 1000)
    rows = {
        "1 row": as_rows(short[:1]),
        "1,000 short rows": as_rows(short),
        "400 long rows": as_rows(long_examples()),
    }
    files = {name: write_rows(folder / f"{len(some)}.jsonl", some) for name, some in rows.items()}
    data, run, again = files["1,000 short rows"], folder / "run", folder / "again"
    once = ("--plm", "minilm", "--epochs", 1)

    yield "`--help`", ["--help"], None
    small = write_rows(folder / "small.jsonl", as_rows(short[:100]))
    for name, path, outs in (
        ("100 rows", small, (folder / "small", folder / "small-again")),
        ("1,000 rows", data, (run, again)),
    ):
        train = partial(train_afresh, path, outs[1])
        yield f"`train`, {name}, one epoch", ["--data", path, *once, "--out", outs[0]], train

    model, parser = rel.load(run), rel.load_parser()
    for name, some in rows.items():
        yield f"`predict`, {name}", ["predict", run, files[name]], partial(model.predict, some)
    for name, some in rows.items():
        texts, path = [row["text"] for row in some], files[name].with_suffix(".txt")
        path.write_text("\n".join(texts), encoding="utf-8")
        yield f"`parse`, {name}", ["parse", path], partial(parser.parse, texts)
    if has_int8():
        fast = partial(rel.load(run, precision="int8").predict, rows["1,000 short rows"])
        yield (
            "`predict`, 1,000 short rows, int8",
            ["predict", run, data, "--precision", "int8"],
            fast,
        )
    both = partial(rel.load([run, again]).predict, rows["1,000 short rows"])
    yield "`predict`, 1,000 short rows, ensemble of two", ["predict", run, again, data], both
    evaluate = partial(model.evaluate, data)
    yield "`evaluate`, 200 rows", ["evaluate", run, "--data", data], evaluate
    yield "`paths`, 1,000 short rows", ["paths", "--data", data], None

    for size in 100, 100_000:
        labels = [example.label for example in islice(cycle(short), size)]
        key = folder / "key.txt"
        key.write_text("".join(f"{n}\t{label}\n" for n, label in enumerate(labels, 1)))
        score = partial(rel.score, labels, labels, "semeval2010")
        yield f"`score`, {size:,} answers", ["score", key, key, "--metric", "semeval2010"], score

    yield "`report`, two runs", ["report", run, again], None
    search = ("--model", "cnn", "--plm", "minilm", "--iterations", 2, "--folds", 2)
    yield (
        "`tune`, 100 rows, two trials of the CNN",
        ["tune", "--data", small, *search, "--out", folder / "tuned"],
        None,
    )
    text = data.with_suffix(".txt")
    yield (
        "`pretrain`, 1,000 lines, one epoch",
        ["pretrain", text, *once, "--out", folder / "more"],
        None,
    )
    treebank = folder / "trees.conllu"
    trees = rel.load_parser("arc-standard").parse([example.text for example in short])
    treebank.write_text("".join(map(format_conllu, trees)), encoding="utf-8")
    learn = ("--parser", "arc-standard", "--epochs", 1, "--out", folder / "parser")
    yield (
        "`train-parser`, arc-standard, 1,000 trees, one epoch",
        ["train-parser", "--train", treebank, *learn],
        None,
    )
    yield "`convert` bert-base", ["convert", "bert-base", "--out", folder / "converted"], None


def train_afresh(data, out):
    shutil.rmtree(out, ignore_errors=True)  # or a repeated call would find its run finished
    rel.train(data, plm="minilm", epochs=1, seed=1, out=out)


def measure_streams(folder):
    model = rel.train("sample", plm="minilm", parser="arc-standard", epochs=1, out=folder / "run")
    print("\n### Streams\n\n| `predict` | seconds | peak GB |\n|---|---:|---:|")
    for size in 20_000, 200_000:
        texts = enumerate(islice(cycle(tagged_sample()), size))  # numbered, so that none repeats
        path = write_rows(folder / "rows.jsonl", [{"text": f"{t} ({n})"} for n, t in texts])
        command = timed_command("predict", model.folder, path)
        print(f"| {size:,} rows | {command['seconds']:.1f} | {command['peak_gb']:.2f} |")


def tagged_sample():
    lines = (SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["text"] for line in lines]


def as_rows(examples):
    return [
        {"text": x.text, "label": x.label}
        | {
            name: {"start": e.start, "end": e.end, "text": x.text[e.start : e.end]}
            for name, e in (("e1", x.e1), ("e2", x.e2))
        }
        for x in examples
    ]


def median_seconds(work):
    """Of as many calls as fit in a second, and at least one."""
    times = []
    while sum(times) < 1:
        with empty_cache():
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    return statistics.median(times)
