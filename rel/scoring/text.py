"""Scores as text for people to read."""

from collections.abc import Sequence

from rel.scoring.counting import NOT_IN_GOLD, SKIPPED, WRONG_DIRECTION, Scores

MAX_MATRIX_CLASSES = 20

HEADLINES = {
    "semeval2010": "SemEval-2010 official macro-F1",
    "semeval2018": "SemEval-2018 official macro-F1",
    "tacred": "TACRED official micro-F1",
    "micro": "Micro-F1",
    "macro": "Macro-F1",
    "directed-macro": "Macro-F1 over relations, with direction",
}
_SEMEVAL2010_MODES = {
    "official_10": "10 classes, a wrong direction is an error (official)",
    "directed_19": "19 classes, one for each direction",
    "undirected_10": "10 classes, direction ignored",
}
_SHORT_COLUMNS = {WRONG_DIRECTION: "dir", SKIPPED: "skip"}


def format_scores(scores: Scores) -> str:
    """The headline, then each mode's figures by class and, if it fits, its confusion matrix."""
    without = f" (without {scores['negative']})" if scores["negative"] else " (no negative class)"
    blocks = [f"{HEADLINES[scores['metric']]}{without}: {scores['official']:.2f}"]
    if scores["metric"] == "semeval2010":
        blocks[0] += f"\nMicro-F1 over all 19 classes: {scores['micro_f1_19']:.2f}"
        for mode, title in _SEMEVAL2010_MODES.items():
            blocks += [f"== {title} ==", *_mode(scores[mode])]
    else:
        blocks += _mode(scores)
    return "\n\n".join(blocks)


def _mode(scores: Scores) -> list[str]:
    rows = [["", "precision", "recall", "F1", "support"]]
    rows += [_figures(label, figures) for label, figures in scores["per_class"].items()]
    rows += [_figures(f"{average} average", scores[average]) for average in ("micro", "macro")]
    if "extraction" in scores:
        rows.append(_figures("pair extraction", scores["extraction"]))
    accuracy = f"Accuracy: {scores['accuracy']:.2f}"
    if scores["coverage"] < 100:
        accuracy += f" on the {scores['coverage']:.2f}% of gold items that have a prediction"
        if "accuracy_skipped_wrong" in scores:
            accuracy += (
                f"\nWith the skipped items as wrong: {scores['accuracy_skipped_wrong']:.2f}; "
                f"as Other: {scores['accuracy_skipped_other']:.2f}"
            )
    return [aligned_table(rows), accuracy, _matrix(scores["confusion"], list(scores["per_class"]))]


def _figures(name: str, figures: Scores) -> list[str]:
    percentages = (f"{figures[figure]:.2f}" for figure in ("p", "r", "f1"))
    return [name, *percentages, str(figures.get("support", ""))]


def _matrix(confusion: dict[str, dict[str, int]], scored: list[str]) -> str:
    predicted = {label for row in confusion.values() for label in row}
    unscored = (predicted | confusion.keys()) - {*scored, *_SHORT_COLUMNS, NOT_IN_GOLD}
    classes = scored + sorted(unscored)
    if len(classes) > MAX_MATRIX_CLASSES:
        return f"The confusion matrix of {len(classes):,} classes is too wide; the JSON has it."
    numbers = {label: str(number) for number, label in enumerate(classes, 1)}
    extra = {label: short for label, short in _SHORT_COLUMNS.items() if label in predicted}
    columns = numbers | extra
    rows = [["", *columns.values()]]
    for gold in classes + [NOT_IN_GOLD] * (NOT_IN_GOLD in confusion):
        cells = (str(confusion.get(gold, {}).get(label, ".")) for label in columns)
        rows.append([f"{numbers.get(gold, ''):>2} {gold}", *cells])
    legend = "".join(f"; {short} {label}" for label, short in extra.items())
    title = f"Confusion matrix: gold in rows, predicted in columns{legend}"
    return f"{title}\n{aligned_table(rows, gap=1)}"


def aligned_table(rows: Sequence[Sequence[str]], gap: int = 2) -> str:
    """The first column flush left and the others flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        name.ljust(first)
        + "".join(
            cell.rjust(max(width, 2) + gap) for cell, width in zip(cells, widths, strict=True)
        )
        for name, *cells in rows
    )
    return "\n".join(line.rstrip() for line in lines)
