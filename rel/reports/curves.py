"""The thesis's Figures 5.2 to 5.5: accuracy at each checkpoint, by encoder and by parser."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rel.reports import published
from rel.reports.drawing import drawn, mean_curve
from rel.reports.groups import Group, as_typed, without
from rel.reports.table import Image
from rel.reports.thesis import fits, thesis_groups

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = {  # the two numbers, and what is measured
    "semeval2010": (("5.2", "5.3"), "SemEval-2010 19-class micro-F1"),
    "tacred": (("5.4", "5.5"), "TACRED accuracy"),
}


class Curve(NamedTuple):
    points: dict[float, float]  # accuracy, by the epochs done
    printed: float | None  # the thesis's best, if it gives one


Panels = Mapping[str, Mapping[str, Curve]]  # by the panel's name, then the line's


def curve_figures(groups: Sequence[Group], data: str) -> list[Image]:
    numbers, measure = FIGURES[data]
    ours = thesis_groups(groups, data)
    splits = " or ".join(sorted({str(group.runs[0].record.selected_on) for group in ours}))
    images = []
    for number, by in zip(numbers, ("encoder", "parser"), strict=True):
        title = f"Thesis, Figure {number}: {measure}, by {by}"
        note = "The mean over seeds. The first epoch's lowest scores may lie below the axis."
        draw = partial(plot, panels(ours, by), f"{measure} on {splits} (%)")
        images.append(
            drawn(title, f"figure-{number}.png", note, draw) if ours else Image(title, None)
        )
    return images


def panels(groups: Sequence[Group], by: str) -> Panels:
    found: dict[str, dict[str, Curve]] = defaultdict(dict)
    for group in groups:
        changed = as_typed(without(group.flags, ("data", "plm", "recipe")))
        encoder = f"{group.flags['plm']} {changed}".strip()
        panel, line = (encoder, group.path_name) if by == "encoder" else (group.path_name, encoder)
        found[panel][line] = _curve(group)
    return found


def plot(found: Panels, measure: str) -> "Figure":
    from matplotlib.figure import Figure

    columns = min(2, len(found))
    rows = -(-len(found) // columns)
    names = list(dict.fromkeys(name for curves in found.values() for name in curves))
    every = [curve for curves in found.values() for curve in curves.values()]
    figure = Figure(figsize=(5.5 * columns, 3.4 * rows + 0.6), dpi=150, layout="constrained")
    first = None
    for number, (title, curves) in enumerate(found.items(), 1):
        axes = figure.add_subplot(rows, columns, number, sharex=first, sharey=first)
        first = first or axes
        for name, (points, _) in curves.items():
            axes.plot(*zip(*points.items(), strict=True), f"C{names.index(name)}", label=name)
        label = "the thesis's best"
        for name, (_, printed) in curves.items():
            if printed:
                axes.axhline(printed, c=f"C{names.index(name)}", ls=":", lw=1, label=label)
                label = ""
        axes.set(title=title, xlabel="epochs")
        axes.grid(alpha=0.25)
        axes.legend(loc="lower right", fontsize="small")
    # The climb of the first epoch would flatten the differences that matter.
    shown = [y for curve in every for x, y in curve.points.items() if x >= 1]
    if shown := shown + [curve.printed for curve in every if curve.printed]:
        axes.set_ylim(min(shown) - 1, max(shown) + 0.5)
    figure.supylabel(measure, fontsize="medium")
    return figure


def _curve(group: Group) -> Curve:
    printed = (f[0] for row, f in published.TABLE_5_1.items() if fits(group, "semeval2010", *row))
    return Curve(mean_curve(group, "accuracy"), next(printed, None))
