"""What a data set holds: all of it for `inspect`, and the short form before training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from rel.data.datasets import NO_LABEL, Dataset
from rel.data.direction import carries_direction, in_text_order
from rel.data.gold import BAD_ROW
from rel.data.sources import SPLITS
from rel.data.splits import sentence_letters
from rel.example import Example
from rel.scoring import semeval2010
from rel.scoring.negative import listed
from rel.scoring.text import HEADLINES, aligned_table

ROWS_SHOWN = 3


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    trained = {sentence_letters(x.text) for x in dataset.train if not x.skipped}
    splits = {split: _describe_split(dataset, split, trained) for split in SPLITS}
    directed = carries_direction(splits["train"]["labels"])
    return {
        "data": dataset.name,
        "metric": dataset.metric,
        "negative": dataset.negative,
        "symmetric": list(dataset.symmetric),
        "direction": "labels" if directed else "arguments",
        **splits,
        "rows": _some_rows(dataset.train, directed),
        "obstacle": dataset.obstacle,
    }


def short_description(facts: Mapping[str, Any]) -> str:
    labels = dict.fromkeys(label for split in SPLITS for label in facts[split]["labels"])
    negative = facts["negative"]
    lines = [
        f"Data: {facts['data']}, with {len(labels)} labels. "
        + (f"The negative class is {negative!r}. " if negative else "There is no negative class. ")
        + (f"Symmetric: {listed(facts['symmetric'])}. " if facts["symmetric"] else "")
        + f"The score is {HEADLINES[facts['metric']]}."
    ]
    if facts["metric"] == "micro" and facts["direction"] == "labels":
        rule = "semeval2010" if labels.keys() <= set(semeval2010.LABELS) else "directed-macro"
        lines[0] += f" For SemEval-2010's rule, give --metric {rule}."
    for split in SPLITS:
        lines += _split_lines(split, facts[split])
    return "\n".join(lines)


def long_description(facts: Mapping[str, Any]) -> str:
    splits = [split for split in SPLITS if facts[split]["examples"]]
    blocks = [short_description(facts)]
    for key, title in (
        ("labels", "Label"),
        ("entity_types", "Entities in pairs, by type"),
        ("left_out_pairs", "Pairs that are left out, as"),
    ):
        totals = sum((Counter(facts[split][key]) for split in splits), Counter[str]())
        rows = [
            [name, *(f"{facts[split][key].get(name, 0):,}" for split in splits)]
            for name, _ in totals.most_common()
        ]
        if rows:
            blocks.append(aligned_table([[title, *splits], *rows]))
    if lines := [f"  {row['label']}: {row['text']}" for row in facts["rows"]]:
        blocks.append("\n".join(["Some training examples, as a model reads them:", *lines]))
    if facts["obstacle"]:
        blocks.append(f"Training would stop: {facts['obstacle']}")
    return "\n\n".join(blocks)


def _describe_split(dataset: Dataset, split: str, trained: set[bytes]) -> dict[str, Any]:
    every: list[Example] = getattr(dataset, split)
    read = [example for example in every if not example.skipped]
    missed = [example for example in every if example.skipped not in (None, BAD_ROW)]
    counted = read if split == "train" else read + missed
    sentences = {sentence_letters(example.text) for example in read}
    mentions = {(x.where, x.offset, e) for x in read for e in (x.e1, x.e2) if e.type}
    return {
        "examples": len(counted),
        "labels": dict(Counter(example.label for example in counted).most_common()),
        "bad_rows": dataset.bad_rows[split],
        "origin": dataset.origins.get(split),
        "sentences": len(sentences),
        "seen_sentences": 0 if split == "train" else len(sentences & trained),
        "entity_types": dict(Counter(entity.type for _, _, entity in mentions).most_common()),
        "skipped_relations": dict(Counter(example.skipped for example in missed)),
        "left_out_pairs": {why: n for (own, why), n in dataset.left_out.items() if own == split},
    }


def _split_lines(split: str, facts: Mapping[str, Any]) -> list[str]:
    if not (facts["examples"] or facts["bad_rows"]):
        return ["  test: none, so there will be no test score"] if split == "test" else []
    parts = [f"{facts['examples']:,} examples in {facts['sentences']:,} sentences"]
    if facts["origin"]:
        parts.append(facts["origin"])
    if split != "train":
        parts.append(f"{facts['seen_sentences']:,} of the sentences are also in train")
    if facts["bad_rows"]:
        parts.append(f"{facts['bad_rows']:,} bad row(s) skipped")
    return [
        f"  {split}: {'; '.join(parts)}",
        *(f"    {line}" for line in skipped_lines(split, facts)),
    ]


def skipped_lines(split: str, facts: Mapping[str, Any]) -> list[str]:
    fate = "are not trained on" if split == "train" else "count as missed"
    skipped = facts["skipped_relations"].items()
    lines = [f"{count:,} relation(s) {fate}: for each, {reason}." for reason, count in skipped]
    if count := facts["left_out_pairs"].get(NO_LABEL):
        lines.append(f"{count:,} unlisted pair(s) are left out, as there is no negative class.")
    return lines


def _some_rows(train: Sequence[Example], directed: bool) -> list[dict[str, Any]]:
    """The first example of each of a few labels."""
    first: dict[str | None, Example] = {}
    for example in train:
        if not example.skipped:
            first.setdefault(example.label, example)
    shown = (in_text_order(x) if directed else x for x in islice(first.values(), ROWS_SHOWN))
    return [{"id": x.id, "label": x.label, "text": x.tagged} for x in shown]
