"""Labels that carry their relation's direction, as `Cause-Effect(e2,e1)` does."""

from collections.abc import Iterable
from dataclasses import replace

from rel.example import Example
from rel.scoring.directed import DIRECTION


def carries_direction(labels: Iterable[str]) -> bool:
    return any(DIRECTION.search(label) for label in labels)


def flipped(label: str) -> str:
    """The label once e1 and e2 change places. One without a direction stays as it is."""
    return DIRECTION.sub(r"(\1\4\3\2)", label)


def is_reversed(example: Example) -> bool:
    return example.e2.span < example.e1.span


def in_text_order(example: Example) -> Example:
    if not is_reversed(example):
        return example
    label = example.label and flipped(example.label)
    return replace(example, e1=example.e2, e2=example.e1, label=label)
