"""CrossRE: one example for each labelled row, so a pair with two labels gives two."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rel.data.fields import as_words
from rel.data.files import read_values
from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import SPLITS, Source
from rel.data.spans import Offsets
from rel.example import BadRow, Example, Row
from rel.weights.errors import UserError, located

FILES = pinned(
    "mainlp/CrossRE/a58885fa760559d2dc9e176e730fe731f020d6f3/crossre_data",
    {
        "ai-dev.json": "52fa53bf57b51b63f49ee58420188e49c5bd04a34cd6e0b99089676b0ba2264a",
        "ai-test.json": "2000a4011676319f9f3f3f6044e7de356b975d81979e080460e82c2273ed55cb",
        "ai-train.json": "44d54f2669c2a41f613aac70095aed8a3b8f2e6befde454abb99bf97c77385d3",
        "literature-dev.json": "2ada55425867b63613c07b79c0370139018978757509d6543c667826bad43c21",
        "literature-test.json": "05ad994143df3d2f7185c47b0b268f08c106426133c17bf70124c0e713c49c4a",
        "literature-train.json": "31e7290ae889ffb69b65d0eca37ba8c907bb1bd15da969cd19af5a67252d3fe4",
        "music-dev.json": "dd046e83e655a11a6456ff13a9afd2e5bb9679419e643fc2924a3f1eec670830",
        "music-test.json": "647d2edbb47d8793339bd6e21b88d3a4059f1464ca3e08597bf4bd333910a4b4",
        "music-train.json": "b6229afa107f7b64a5fc7ceda09eaffa98bb30dae05d51aeb60eef5ab3e73500",
        "politics-dev.json": "9ae8b87114774d0a78b6a9dcac0f434e59c38ba9fb243eaaff2f7df75ffa4fab",
        "politics-test.json": "95e2432cd6aac170f17019ec96aea60bd2674a7a8583ce4d7d8aaf3c37e0d441",
        "politics-train.json": "63061d1abd26e9a7f8ef84f9b6aba9c5a1c2f37697270666a3c33b5925b9f125",
        "science-dev.json": "6a2b5ed08528b504ca7eefa7cec1354d3d2f7f3f0bebeb7f43f82bed077f4d45",
        "science-test.json": "d1c0bace45532227b44de23121394bc660690b6f1e3c3f011f633eb2c9bd5a42",
        "science-train.json": "1f860783dc2f05b09ac85447f523b6fafdddc6d861995994ac7bdcba9a01a5f6",
    },
)


def open_set(name: str, root: Path) -> Source:
    _, _, domain = name.partition("-")  # none stands for all five
    files = ensure_files(root / "crossre", [file for file in FILES if file.name.startswith(domain)])

    def read(split: str) -> Iterator[Row]:
        for file in files:
            if file.name.endswith(f"-{split}.json"):
                yield from _read(file)

    return Source(name, {split: partial(read, split) for split in SPLITS}, files=files)


def _read(path: Path) -> Iterator[Row]:
    for value in read_values(path):
        if isinstance(value, BadRow):
            yield value
            continue
        record, where, _ = value
        with located(where):
            try:
                examples = list(_examples(record, where))
            except (KeyError, TypeError, ValueError) as error:
                raise UserError(f"not a CrossRE record ({error})") from None
        yield from examples


def _examples(record: dict, where: str) -> Iterator[Example]:
    """Five published rows relate an entity to itself. They stay, to keep the published counts."""
    tokens = as_words(record["sentence"], "`sentence`")
    text = " ".join(tokens)
    offsets = Offsets(text, tokens)
    types = {(start, end): kind for start, end, kind in record["ner"]}
    for number, (start1, end1, start2, end2, label, *_) in enumerate(record["relations"]):
        e1 = offsets.entity("e1", start1, end1 + 1, types[start1, end1])  # ends are inclusive
        e2 = offsets.entity("e2", start2, end2 + 1, types[start2, end2])
        yield Example(f"{record['doc_key']}:{number}", text, e1, e2, label, where, tokens)
