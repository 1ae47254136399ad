"""The rules of SemEval-2010 Task 8's official scorer, version 1.2."""

from rel.scoring.counting import SKIPPED, UNREADABLE, Confusion, Counts, Scores, percent
from rel.scoring.directed import by_relation
from rel.scoring.matching import Judgement, confusion_of, official_label
from rel.weights.errors import UserError

NEGATIVE = "Other"
RELATIONS = (
    "Cause-Effect",
    "Component-Whole",
    "Content-Container",
    "Entity-Destination",
    "Entity-Origin",
    "Instrument-Agency",
    "Member-Collection",
    "Message-Topic",
    "Product-Producer",
)
LABELS = (*(name + way for name in RELATIONS for way in ("(e1,e2)", "(e2,e1)")), NEGATIVE)
_SPELLINGS = {label.lower(): label for label in LABELS}
_UNDIRECTED = {name.lower() for name in RELATIONS}


def score_semeval2010(
    gold: list[Judgement], predicted: list[Judgement]
) -> tuple[Confusion, Scores]:
    directed = confusion_of(map(_checked, gold), map(_checked, predicted), allow_skipped=True)
    if all(label == NEGATIVE for label, _ in directed):
        raise UserError(
            f"{gold[0].where}: every gold label is {NEGATIVE}, so the official score, "
            "a mean over the other relations, is undefined"
        )
    headline = _mode(by_relation(directed))
    return directed, {
        **headline,
        "micro_f1_19": Counts(directed).pooled([*LABELS, UNREADABLE])["f1"],
        "directed_19": _mode(directed),
        "undirected_10": _mode(by_relation(directed, strict=False)),
        "official_10": headline,
    }


def _checked(answer: Judgement) -> Judgement:
    if answer.label.lower() in _UNDIRECTED:
        raise UserError(
            f"{answer.where}: {answer.label} has no direction, (e1,e2) or (e2,e1). "
            "TEST_FILE_KEY.TXT has no directions: take the gold labels from TEST_FILE_FULL.TXT"
        )
    return answer._replace(label=official_label(answer, _SPELLINGS, "SemEval-2010"))


def _mode(confusion: Confusion) -> Scores:
    counts = Counts(confusion)
    correct, total = counts.correct.total(), counts.gold.total()
    return counts.scores(counts.gold, NEGATIVE) | {
        "accuracy_skipped_wrong": percent(correct, total),
        "accuracy_skipped_other": percent(correct + confusion[NEGATIVE, SKIPPED], total),
    }
