"""Attachment scores and bracket F1."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rel.parsers.chart.brackets import Bracketing, read_brackets
from rel.parsers.tree import Tree

PUNCTUATION_TAGS = frozenset({",", ":", "``", "''", "."})  # what evalb's COLLINS.prm deletes


def score_trees(gold: Sequence[Tree], predicted: Sequence[Tree]) -> dict[str, float]:
    """Percentages: `uas`, `las`, and `xpos`, `upos` and `bracket_f1` where both sides have them.

    Attachment counts every word, punctuation too, and compares relations with their subtypes.
    """
    pairs = list(zip(gold, predicted, strict=True))
    hits: dict[str, list[bool]] = {"uas": [], "las": [], "xpos": [], "upos": []}
    for truth, guess in pairs:
        heads = _same(truth.heads, guess.heads)
        hits["uas"] += heads
        hits["las"] += map(min, heads, _same(truth.deprels, guess.deprels))
        hits["xpos"] += _same(truth.xpos, guess.xpos)
        hits["upos"] += _same(truth.upos, guess.upos)
    scores = {name: 100 * sum(found) / len(found) for name, found in hits.items() if found}
    if bracketed := [(a.brackets, b.brackets) for a, b in pairs if a.brackets and b.brackets]:
        scores["bracket_f1"] = bracket_f1(bracketed)
    return scores


def bracket_f1(pairs: Sequence[tuple[str, str]]) -> float:
    """Labelled F1 of (gold, predicted) trees by evalb's usual rules.

    Words with a gold punctuation tag, the outer wrapper and function tags do not count, and PRT
    equals ADVP.
    """
    matched = total = 0
    for gold, predicted in pairs:
        truth = read_brackets(gold)
        places = [0, *accumulate(tag not in PUNCTUATION_TAGS for tag in truth.tags)]
        wanted, found = _counted(truth, places), _counted(read_brackets(predicted), places)
        matched += (wanted & found).total()
        total += wanted.total() + found.total()
    return 200 * matched / total if total else 100.0


def _counted(tree: Bracketing, places: Sequence[int]) -> Counter[tuple[int, int, str]]:
    return Counter(
        (places[start], places[end], "ADVP" if label == "PRT" else label)
        for (start, end), category in tree.phrases.items()
        for label in category
        if places[start] < places[end]
    )


def _same(gold: Sequence[object] | None, predicted: Sequence[object] | None) -> list[bool]:
    return [a == b for a, b in zip(gold, predicted, strict=True)] if gold and predicted else []
