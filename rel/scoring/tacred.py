"""The rules of TACRED's official scorer, which TACREV and Re-TACRED share."""

from rel.scoring.counting import Confusion, Counts, Scores
from rel.scoring.matching import Judgement, confusion_of

NEGATIVE = "no_relation"


def score_tacred(gold: list[Judgement], predicted: list[Judgement]) -> tuple[Confusion, Scores]:
    counts = Counts(confusion_of(map(_checked, gold), map(_checked, predicted)))
    relations = {label: count for label, count in counts.gold.items() if label != NEGATIVE}
    scores = counts.scores(relations, empty_precision=100.0)
    # A relation that gold lacks has no row of its own, but predicting it costs precision.
    scores["micro"] = counts.pooled({*counts.labels} - {NEGATIVE}, empty_precision=100.0)
    return counts.confusion, scores


def _checked(answer: Judgement) -> Judgement:
    return answer._replace(label=answer.label.lower())  # as all of TACRED's labels are
