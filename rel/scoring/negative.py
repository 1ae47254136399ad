"""Which label means that there is no relation."""

import re
from collections import Counter
from collections.abc import Iterable

from rel.weights.errors import UserError

USUAL_NAMES = {"other", "na", "none", "norel", "norelation", "norelationship", "nonrelation"}
USUAL_NAMES |= {"unrelated", "notrelated", "notarelation", "norelations", "others", "nolink"}
DOUBTFUL_NAMES = {"0", "o", "false", "f", "no", "n", "neg", "negative", "nil", "null", "nr", ""}
MAJORITY, MIN_ROWS = 0.55, 10  # two even classes, or a handful of rows, say nothing
GREAT_MAJORITY = 0.75  # for labels that come from elsewhere, only to be scored
MAX_LISTED = 20


def find_negative(labels: Iterable[str], negative: str | None = None) -> str | None:
    """The named label, which must exist; or else the one with a usual name, if there is one."""
    known = sorted(set(labels))
    if negative is not None:
        if negative not in known:
            raise UserError(f"--negative {negative!r} is not among the labels: {listed(known)}")
        return negative
    usual = [label for label in known if _bare(label) in USUAL_NAMES]
    if len(usual) > 1:
        raise UserError(
            f"the labels {' and '.join(map(repr, usual))} could each mean no relation; "
            "name the one that does with --negative"
        )
    return usual[0] if usual else None


def refuse_unnamed_negative(counts: Counter[str], majority: float) -> None:
    """Scored as a relation, a common negative class would flatter a model that learnt nothing.

    majority: the share above which any label is suspect, and not only one such as `0` or `false`.
    """
    if len(counts) < 2:
        return
    ((label, count),), total = counts.most_common(1), counts.total()
    by_name = _bare(label) in DOUBTFUL_NAMES and 2 * count >= total
    if by_name or (total >= MIN_ROWS and count > majority * total):
        raise UserError(
            f"the label {label!r} holds {count / total:.0%} of the rows, and no label is known to "
            f"mean no relation; if it does, give --negative {label!r}, and if none does, "
            "--no-negative"
        )


def listed(labels: Iterable[str]) -> str:
    names = list(labels)
    return ", ".join(names[:MAX_LISTED]) + (", …" if len(names) > MAX_LISTED else "")


def _bare(label: str) -> str:
    return re.sub(r"[\W_]", "", label).lower()
