"""Which label means that there is no relation."""

from collections.abc import Iterable

from rel.weights.errors import UserError

USUAL_NAMES = ("other", "no_relation", "na", "none")
MAX_LISTED = 20


def find_negative(labels: Iterable[str], negative: str | None = None) -> str | None:
    """The named label, which must exist; or else the one with a usual name, if there is one."""
    known = sorted(set(labels))
    if negative is not None:
        if negative not in known:
            listed = ", ".join(known[:MAX_LISTED]) + (", …" if len(known) > MAX_LISTED else "")
            raise UserError(f"--negative {negative!r} is not among the labels: {listed}")
        return negative
    usual = [label for label in known if label.lower() in USUAL_NAMES]
    if len(usual) > 1:
        raise UserError(
            f"the labels {' and '.join(map(repr, usual))} could each mean no relation; "
            "name the one that does with --negative"
        )
    return usual[0] if usual else None
