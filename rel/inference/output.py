"""A prediction as users get it, and its two file formats."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, NotRequired, TextIO, TypedDict

from rel.data.labels import Answer
from rel.data.spreadsheet import inert_cell
from rel.example import Entity, Example
from rel.paths import find_path

COLUMNS = ["id", "label", "probability"]
COLUMNS += [f"{entity}_{field}" for entity in ("e1", "e2") for field in ("text", "start", "end")]
COLUMNS += ["path", "note"]
EXTRACTED_COLUMNS = ["e1_type", "e2_type", "e1_id", "e2_id", "negated", "document"]
EXTRACTED_COLUMNS += ["sentence_start", "sentence_end", "sentence_text"]


class Mention(TypedDict):
    start: int
    end: int
    text: str
    type: NotRequired[str]
    id: NotRequired[str | int]


class Prediction(TypedDict):
    id: str
    label: str | None
    probability: float | None
    e1: Mention
    e2: Mention
    path: str | None
    probabilities: NotRequired[dict[str, float]]
    note: NotRequired[str]


class Extraction(Prediction):
    document: str
    sentence: Mention
    negated: bool


class Failure(TypedDict):
    """In the place of a bad row, with `--skip-bad-rows`."""

    id: str
    error: str


def describe_answer(example: Example, answer: Answer, probabilities: bool) -> Prediction:
    prediction = Prediction(
        id=example.id,
        label=answer.label,
        probability=answer.probability and round(answer.probability, 6),
        e1=mention_of(example, example.e1),
        e2=mention_of(example, example.e2),
        path=find_path(example).words if example.tree and not example.skipped else None,
    )
    if probabilities:
        prediction["probabilities"] = {k: round(p, 6) for k, p in answer.probabilities.items()}
    if answer.note:
        prediction["note"] = answer.note
    return prediction


def mention_of(example: Example, entity: Entity) -> Mention:
    start, end = example.row_span(entity)
    text = example.text[entity.start : entity.end]
    mention = Mention(start=start, end=end, text=text)
    if entity.type:
        mention["type"] = entity.type
    if entity.id is not None:
        mention["id"] = entity.id
    return mention


def write_json_lines(chunks: Iterable[Sequence[Any]], out: TextIO) -> None:
    for chunk in chunks:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in chunk)
        out.flush()


def write_csv(
    chunks: Iterable[Sequence[Any]], out: TextIO, columns: Sequence[str], classes: Sequence[str]
) -> None:
    """After the `columns`, each of `classes` has one for its probability."""
    writer = csv.writer(out)
    writer.writerow([*columns, *(f"p({label})" for label in classes)])
    for chunk in chunks:
        for row in chunk:
            cells = dict(row)
            for name in "e1", "e2", "sentence":
                cells |= {f"{name}_{field}": value for field, value in row.get(name, {}).items()}
            scores = map(row.get("probabilities", {}).get, classes)
            writer.writerow([*(inert_cell(cells.get(column)) for column in columns), *scores])
        out.flush()
