"""The plots of docs/results.md."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from rel.reports.comparison import BREAKDOWNS, gain_over, quartiles
from rel.reports.curves import panels, plot
from rel.reports.groups import Group, as_typed, baseline_of, shared_flags, without
from rel.weights.storage import replacing


def scores(groups: Sequence[Group]) -> Figure:
    """A dot for each seed, and a bar at their mean."""
    figure = Figure(figsize=(8, 0.9 + 0.3 * len(groups)), layout="constrained")
    axes = figure.add_subplot()
    for row, group in enumerate(groups):
        axes.plot(group.scores, [row] * len(group.runs), "C0o", alpha=0.6)
        axes.plot(fmean(group.scores), row, "k|", markersize=14)
    shared = shared_flags(groups)
    names = [f"{as_typed(without(g.flags, shared))} {_parser(g)}" for g in groups]
    axes.set_yticks(range(len(groups)), names, fontsize="small")
    axes.set(xlabel="official score of each seed", ylim=(len(groups) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.25)
    return figure


def gains(groups: Sequence[Group]) -> Figure:
    """Each parser's gain with its interval: on the whole test set, then in each quartile."""
    answers = groups[0].runs[0].answers
    panels = {"the whole test set": {"all": list(range(len(answers)))}}
    panels |= {title: quartiles(answers, measure) for measure, title in BREAKDOWNS.items()}
    pairs = [(group, base) for group in groups if (base := baseline_of(group, groups))]
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    row = figure.subplots(1, 3, sharey=True, width_ratios=[1.3, 4, 4])
    for axes, (title, parts) in zip(row, panels.items(), strict=True):
        for number, (group, baseline) in enumerate(pairs):
            label = _parser(group) + ", pruned" * (group.flags.get("path") == "pruned")
            for place, part in enumerate(parts.values()):
                if gain := gain_over(group, baseline, part):
                    x, colour = place + 0.2 * (number - (len(pairs) - 1) / 2), f"C{number}"
                    axes.errorbar(x, gain.points, gain.margin, color=colour)
                    axes.plot(x, gain.points, colour + "o", label=label * (place == 0))
        axes.axhline(0, c="k", lw=0.8)
        axes.set_xticks(range(len(parts)), [heading.split()[0] for heading in parts])
        axes.set(xlabel=title, xlim=(-0.5, len(parts) - 0.5))
    row[0].set_ylabel("gain over no path (points)")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(pairs))
    return figure


def curves(groups: Sequence[Group]) -> Figure:
    """The thesis's Figure 5.2."""
    return plot(panels(groups, "encoder"), "19-class micro-F1 on test (%)")


def save(figure: Figure, path: Path) -> None:
    """The same bytes each time, so that git sees a change only in the figures."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axes in figure.axes:  # the layout's last digits vary, and the SVG's ids are their hash
        axes.set_position(Bbox(axes.get_position().get_points().round(4)))
    with rc_context({"svg.hashsalt": "rel", "svg.fonttype": "none"}), replacing(path) as scratch:
        figure.savefig(scratch, format="svg", metadata={"Date": None, "Creator": None})


def _parser(group: Group) -> str:
    return f"{group.parser.name} {group.parser.scheme}" if group.has_path else "no path"
