"""Labels that end in their direction, as `Cause-Effect(e2,e1)` does, and how they are scored."""

import re
from collections import Counter

from rel.scoring.counting import WRONG_DIRECTION, Confusion

DIRECTION = re.compile(r"\(([eE])([12])(, ?[eE])(?!\2)([12])\)$")


def relation_of(label: str) -> str:
    return DIRECTION.sub("", label)


def by_relation(directed: Confusion, strict: bool = True) -> Confusion:
    """Both directions as one class. If `strict`, the wrong one is still an error."""
    merged: Confusion = Counter()
    for (expected, given), count in directed.items():
        relation, guess = relation_of(expected), relation_of(given)
        is_flipped = relation == guess and expected != given
        merged[relation, WRONG_DIRECTION if strict and is_flipped else guess] += count
    return merged
