"""The rules of TACRED's official scorer, which TACREV and Re-TACRED share."""

from rel.scoring.answers import Answer, confusion_of
from rel.scoring.counting import Counts, Scores

NEGATIVE = "no_relation"


def score(gold: list[Answer], predicted: list[Answer]) -> Scores:
    counts = Counts(confusion_of(map(_checked, gold), map(_checked, predicted)))
    scores = counts.scores(counts.gold.keys() - {NEGATIVE}, empty_precision=100.0)
    # A relation that gold lacks has no row of its own, but predicting it costs precision.
    relations = (counts.gold | counts.predicted).keys() - {NEGATIVE}
    scores["micro"] = counts.pooled(relations, empty_precision=100.0)
    return {"official": scores["micro"]["f1"], **scores}


def _checked(answer: Answer) -> Answer:
    return answer._replace(label=answer.label.lower())  # as all of TACRED's labels are
