"""The rules of SemEval-2018 Task 7's official scorer, version 1.2."""

from rel.scoring.answers import Answer, confusion_of, official_label
from rel.scoring.counting import Counts, Scores, harmonic_mean, precision_recall_f1

LABELS = ("COMPARE", "MODEL-FEATURE", "PART_WHOLE", "RESULT", "TOPIC", "USAGE")
_SPELLINGS = {label.lower(): label for label in LABELS}


def score(gold: list[Answer], predicted: list[Answer]) -> Scores:
    counts = Counts(
        confusion_of(
            map(_checked, gold), map(_checked, predicted), allow_skipped=True, allow_extra=True
        )
    )
    classification = counts.scores(counts.gold)
    macro = classification["macro"]
    macro["f1"] = harmonic_mean(macro["p"], macro["r"])  # not the mean of the classes' F1
    return {
        "official": macro["f1"],
        **classification,
        "extraction": precision_recall_f1(counts.answered, len(predicted), len(gold)),
        "classification": classification,
    }


def direction_in_id(answer: Answer) -> Answer:
    """The scorer reads REVERSE as part of the pair, so a wrong direction is an unknown pair."""
    label = answer.label.removesuffix("(REVERSE)")
    if label == answer.label:
        return answer
    return Answer(answer.id.removesuffix(",REVERSE") + ",REVERSE", label, answer.where)


def _checked(answer: Answer) -> Answer:
    answer = direction_in_id(answer)
    return answer._replace(label=official_label(answer, _SPELLINGS, "SemEval-2018"))
