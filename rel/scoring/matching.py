"""Gold and predicted labels, checked and matched to each other by id or by position."""

from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from rel.scoring.counting import NO_ANSWER, NOT_IN_GOLD, SKIPPED, UNREADABLE, Confusion
from rel.weights.errors import UserError


class Judgement(NamedTuple):
    """One line of a key, or of the answers to it."""

    id: str  # empty where only the position tells
    label: str
    where: str  # for messages


def with_ids(
    gold: list[Judgement], predicted: list[Judgement]
) -> tuple[list[Judgement], list[Judgement]]:
    """Give labels without ids those of the other side, or else their positions."""
    if gold[0].id and predicted[0].id:
        return gold, predicted
    if len(gold) != len(predicted):
        raise UserError(
            f"{predicted[-1].where}: the predictions end after {len(predicted):,} labels, but gold "
            f"has {len(gold):,}; labels without ids are matched by position"
        )
    ids = [gold[index].id or predicted[index].id or str(index) for index in range(len(gold))]

    def named(answers: list[Judgement]) -> list[Judgement]:
        return [Judgement(id, one.label, one.where) for id, one in zip(ids, answers, strict=True)]

    return named(gold), named(predicted)


def official_label(answer: Judgement, labels: Mapping[str, str], task: str) -> str:
    """The task's spelling of an answer's label. `labels` is keyed by lower case."""
    if answer.label in (NO_ANSWER, UNREADABLE):
        return answer.label
    key = answer.label.lower()
    if key not in labels:
        close = get_close_matches(key[:80], labels, n=1)
        hint = (
            f"did you mean {labels[close[0]]}?" if close else "for other labels use micro or macro"
        )
        raise UserError(f"{answer.where}: {answer.label[:80]!r} is not a {task} label; {hint}")
    return labels[key]


def confusion_of(
    gold: Iterable[Judgement],
    predicted: Iterable[Judgement],
    *,
    allow_skipped: bool = False,
    allow_extra: bool = False,
) -> Confusion:
    """Count the (gold, predicted) labels of each id."""
    expected, given = _by_id(gold), _by_id(predicted)
    confusion: Confusion = Counter()
    for id, answer in given.items():
        if id not in expected and not allow_extra:
            raise UserError(f"{answer.where}: the id {id!r} is not among the gold ids")
        label = SKIPPED if answer.label == NO_ANSWER else answer.label
        confusion[expected[id].label if id in expected else NOT_IN_GOLD, label] += 1
    for id, answer in expected.items():
        if id not in given:
            if not allow_skipped:
                raise UserError(f"{answer.where}: the id {id!r} has no prediction")
            confusion[answer.label, SKIPPED] += 1
    return confusion


def _by_id(answers: Iterable[Judgement]) -> dict[str, Judgement]:
    found: dict[str, Judgement] = {}
    for answer in answers:
        if answer.id in found:
            first = found[answer.id].where
            raise UserError(f"{answer.where}: the id {answer.id!r} occurs twice, first at {first}")
        found[answer.id] = answer
    return found
