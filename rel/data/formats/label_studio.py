"""Label Studio's JSON export: a task a record, with each annotator's regions and relations."""

from collections.abc import Mapping
from typing import Any

from rel.data.fields import shown
from rel.data.formats.annotation_tools import (
    Fields,
    LeftOut,
    by_id,
    first_has,
    has_text,
    in_code_points,
    linked,
    text_row,
)
from rel.weights.errors import UserError


def is_label_studio(record: Mapping) -> bool:
    if isinstance(record.get("data"), dict):
        return not has_text(record)
    return "annotation_id" in record and first_has(record.get("label"), "labels")


def label_studio_row(task: Mapping, gold: bool) -> Fields:
    if "data" not in task:
        raise UserError("this is Label Studio's JSON-MIN, which has no relations; export as JSON")
    results = [annotation["result"] for annotation in _annotations(task)]
    if not results:
        if gold:
            raise LeftOut("whose task in Label Studio was skipped or has no annotation")
        results = [prediction["result"] for prediction in task.get("predictions") or []] or [None]
    first, *others = (_row(task, result, gold) for result in results[: None if gold else 1])
    if any(_content(other) != _content(first) for other in others):
        raise UserError(
            f"the task's {len(results)} annotations differ; keep one, or mark one as ground truth"
        )
    return first


def label_studio_labels(task: Mapping) -> list[Any]:
    """The labels of a task that could not be read."""
    result = _annotations(task)[0]["result"]
    return [label for r in result if r["type"] == "relation" for label in r.get("labels") or []]


def _annotations(task: Mapping) -> list[Mapping]:
    made = task.get("annotations") or task.get("completions") or []  # the name before version 1
    done = [annotation for annotation in made if not annotation.get("was_cancelled")]
    return [annotation for annotation in done if annotation.get("ground_truth")] or done


def _row(task: Mapping, result: list[Mapping] | None, gold: bool) -> Fields:
    regions = [item for item in result or [] if item["type"].endswith("labels")]
    text = _text(task["data"], regions)
    row = text_row(task["data"], text) | {"id": task.get("id")}
    if result is None:
        return row
    spans = by_id((r.get("id", (n,)), _entity(r, text)) for n, r in enumerate(regions))
    in_code_points(text, spans)
    relations: list[tuple] = []
    symmetric: list[str] = []
    for item in result:
        if gold and item["type"] == "relation":
            ends, direction = (item["from_id"], item["to_id"]), item.get("direction") or "right"
            if direction not in ("right", "left", "bi"):
                raise UserError(
                    f"a relation's direction is {shown(direction)}, not right, left or bi"
                )
            first, second = reversed(ends) if direction == "left" else ends
            labels = item.get("labels") or [None]
            relations += [(first, second, label) for label in labels]
            symmetric += labels if direction == "bi" else []
    return row | linked(spans, relations if gold else None) | {"symmetric": symmetric}


def _text(data: Mapping, regions: list[Mapping]) -> str:
    """The export does not say which field was shown, so the regions must."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    for key in *(region.get("to_name") for region in regions[:1]), "text":
        if key in texts:
            return texts[key]
    spellings = [region["value"].get("text") or "" for region in regions]
    fitting = [text for text in texts.values() if all(word in text for word in spellings)]
    if len(fitting) != 1 and len(texts) != 1:
        raise UserError(f"which of {shown(list(data))} in `data` is the text? Name it `text`")
    return (fitting or list(texts.values()))[0]


def _entity(region: Mapping, text: str) -> Fields:
    if region["type"] != "labels":
        raise UserError(
            f"a region is of type {shown(region['type'])}; only `labels` on text is read"
        )
    value = region["value"]
    spelling = value.get("text")
    if spelling and "\\n" not in text:
        spelling = spelling.replace("\\n", "\n")  # as the editor escapes it
    kind = "+".join(sorted(value.get("labels") or []))
    return {"start": value["start"], "end": value["end"], "type": kind, "text": spelling}


def _content(row: Fields) -> tuple[set, set]:
    """What an annotation says, whatever its ids and order."""
    spans = [(entity["start"], entity["end"], entity["type"]) for entity in row["entities"]]
    relations = set()
    for relation in row["relations"]:
        ends, label = (spans[relation["e1"]], spans[relation["e2"]]), relation["label"]
        relations.add((frozenset(ends) if label in row["symmetric"] else ends, label))
    return set(spans), relations
