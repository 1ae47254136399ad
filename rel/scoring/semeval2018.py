"""The rules of SemEval-2018 Task 7's official scorer, version 1.2."""

from rel.scoring.counting import Confusion, Counts, Scores, harmonic_mean, precision_recall_f1
from rel.scoring.matching import Judgement, confusion_of, official_label

LABELS = ("COMPARE", "MODEL-FEATURE", "PART_WHOLE", "RESULT", "TOPIC", "USAGE")
_SPELLINGS = {label.lower(): label for label in LABELS}


def score_semeval2018(
    gold: list[Judgement], predicted: list[Judgement]
) -> tuple[Confusion, Scores]:
    confusion = confusion_of(
        map(_checked, gold), map(_checked, predicted), allow_skipped=True, allow_extra=True
    )
    counts = Counts(confusion)
    classification = counts.scores(counts.gold) | {"macro": macro_figures(counts)}
    return confusion, {
        **classification,
        "extraction": precision_recall_f1(counts.answered, counts.predicted.total(), len(gold)),
        "classification": classification,
    }


def macro_figures(counts: Counts) -> dict[str, float]:
    macro = counts.averaged(counts.gold)
    return macro | {"f1": harmonic_mean(macro["p"], macro["r"])}  # not the mean of the classes' F1


def direction_in_id(answer: Judgement) -> Judgement:
    """The scorer reads REVERSE as part of the pair, so a wrong direction is an unknown pair."""
    label = answer.label.removesuffix("(REVERSE)")
    if label == answer.label:
        return answer
    return Judgement(answer.id.removesuffix(",REVERSE") + ",REVERSE", label, answer.where)


def _checked(answer: Judgement) -> Judgement:
    answer = direction_in_id(answer)
    return answer._replace(label=official_label(answer, _SPELLINGS, "SemEval-2018"))
