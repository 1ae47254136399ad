"""Labels as a Python caller holds them. Other libraries' objects are known by what they offer."""

from collections.abc import Iterable, Mapping
from typing import Any

from rel.scoring.counting import NO_ANSWER
from rel.scoring.matching import Judgement
from rel.weights.errors import UserError

_LABEL_FIELDS = ("label", "relation")


def given_judgements(gold: Any, predicted: Any) -> tuple[list[Judgement], list[Judgement]]:
    gold, predicted = _column(gold, "gold"), _column(predicted, "predicted")
    if _is_series(gold) and _is_series(predicted):
        left, right = list(gold.index), list(predicted.index)
        # A fresh index beside a subset's, as after a split, says nothing but the position.
        is_fresh = list(range(len(left))) in (left, right) and set(left) != set(right)
        if left != right and not is_fresh:
            gold, predicted = gold.items(), predicted.items()
    left_side, right_side = _judgements(gold, "gold"), _judgements(predicted, "predicted")
    labels = {one.label for one in left_side + right_side}
    if labels <= {"True", "False", "0", "1"} and labels & {"True", "False"} and labels & {"0", "1"}:
        raise UserError("the labels mix True and False with 1 and 0; give one kind on both sides")
    return _with_index(left_side, gold, right_side), _with_index(right_side, predicted, left_side)


def _with_index(own: list[Judgement], value: Any, other: list[Judgement]) -> list[Judgement]:
    """Beside labels with ids, an index holds ids too, unless it may be numbers of rows."""
    if own[0].id or not other[0].id or not _is_series(value):
        return own
    ids = list(map(str, value.index))
    is_fresh = ids == list(map(str, range(len(ids))))
    if is_fresh or (all(map(str.isdigit, ids)) and set(ids) != {one.id for one in other}):
        return own
    return [one._replace(id=id) for one, id in zip(own, ids, strict=True)]


def _is_series(value: object) -> bool:
    return hasattr(value, "to_frame")


def _column(value: Any, side: str) -> Any:
    """A table's labels, with its ids if it has any. Anything else is left as it is."""
    is_frame = hasattr(value, "columns")
    columns = list(value.columns if is_frame else getattr(value, "features", ()))
    if not columns:
        return value
    names = [name for name in columns if str(name).lower() in _LABEL_FIELDS]
    names = names or [name for name in columns if name != "id"]
    if len(names) != 1:
        raise UserError(f"{side}: give one column, or name that of the labels `label`")
    labels = value[names[0]]
    if not is_frame and hasattr(feature := value.features[names[0]], "int2str"):
        labels = map(feature.int2str, labels)
    return zip(value["id"], labels, strict=True) if "id" in columns else labels


def _judgements(labels: Any, side: str) -> list[Judgement]:
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise UserError(f"{side}: expected a list of labels or a mapping from id to label")
    found: list[Judgement] = []
    for index, item in enumerate(labels.items() if isinstance(labels, Mapping) else labels):
        where = f"{side}[{index}]"
        id, label = _id_and_label(item)
        label = label.item() if getattr(label, "size", None) == 1 else label  # NumPy's
        if label is None and side == "predicted":  # as `predict` gives it with no negative class
            label = NO_ANSWER
        elif isinstance(label, int) or (isinstance(label, float) and label.is_integer()):
            label = str(label if isinstance(label, bool) else int(label))
        elif not isinstance(label, str):
            raise UserError(
                f"{where}: a label must be a string or a whole number, not {label!r:.60}"
            )
        found.append(Judgement(str(id), label, where))
        if bool(found[-1].id) != bool(found[0].id):
            raise UserError(f"{where}: some labels have an id and some have none")
    if not found:
        raise UserError(f"{side}: there are no labels to score")
    return found


def _id_and_label(item: Any) -> tuple[Any, Any]:
    if isinstance(item, Mapping):  # a row, or a prediction, which may be an error in its place
        if fields := [name for name in _LABEL_FIELDS if name in item]:
            return item.get("id", ""), item[fields[0]]
        return item.get("id", ""), None if "error" in item else item
    return tuple(item) if isinstance(item, tuple | list) and len(item) == 2 else ("", item)
