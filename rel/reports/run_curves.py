"""The figures for any runs: training curves, and learning curves over `--train-size`."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from rel.reports.drawing import drawn, mean_curve
from rel.reports.groups import Group, shared_flags
from rel.reports.table import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Lines = dict[str, list[Group]]  # by name: a configuration at each of its training sizes


def run_figures(groups: Sequence[Group]) -> list[Image]:
    lines = lines_of(groups)
    note = "Each line is the mean over seeds."
    images = [drawn("Training curves", "training-curves.png", note, lambda: training_plot(lines))]
    if len(lines) < len(groups):
        note = "The mean over seeds, with bars of one standard deviation."
        images.append(
            drawn("Learning curves", "learning-curves.png", note, lambda: learning_plot(lines))
        )
    return images


def lines_of(groups: Sequence[Group]) -> Lines:
    unnamed, lines = {*shared_flags(groups), "train_size"}, defaultdict(list)
    for group in groups:
        lines[f"{group.settings_name(unnamed)} --parser {group.path_name}".strip()].append(group)
    return {name: sorted(line, key=_size) for name, line in lines.items()}


def training_plot(lines: Lines) -> "Figure":
    """A row for each training size: the loss, and the score wherever checkpoints were scored."""
    groups = [group for line in lines.values() for group in line]
    sizes = sorted(set(map(_size, groups)))
    measures = {"loss": "training loss"}
    if splits := sorted({split for g in groups if (split := g.runs[0].record.selected_on)}):
        measures["official"] = f"official score on {' or '.join(splits)}"
    figure = _figure(lines, width=9, height=2.8 * len(sizes))
    grid = figure.subplots(len(sizes), len(measures), squeeze=False)
    for size, row in zip(sizes, grid, strict=True):
        for axes, (measure, label) in zip(row, measures.items(), strict=True):
            for number, line in enumerate(lines.values()):
                for curve in (mean_curve(g, measure) for g in line if _size(g) == size):
                    axes.plot(list(curve), list(curve.values()), **_style(number))
            axes.set(title=f"{size:,} training examples", xlabel="epochs", ylabel=label)
            axes.grid(alpha=0.25)
    return figure


def learning_plot(lines: Lines) -> "Figure":
    figure = _figure(lines, width=7, height=3.8)
    axes = figure.add_subplot(xscale="log")
    for number, line in enumerate(lines.values()):
        means = [fmean(group.scores) for group in line]
        spreads = [stdev(group.scores) if len(group.runs) > 1 else 0 for group in line]
        axes.errorbar(list(map(_size, line)), means, spreads, capsize=3, **_style(number))
    groups = [group for line in lines.values() for group in line]
    sizes = sorted(set(map(_size, groups)))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    caveat = " (selected on test)" if any(group.on_test for group in groups) else ""
    axes.set(xlabel="training examples", ylabel=f"official test score{caveat}")
    axes.grid(alpha=0.25)
    return figure


def _figure(lines: Lines, width: float, height: float) -> "Figure":
    """With the legend below, where long names cover nothing."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    figure = Figure(figsize=(width, height + 0.2 * len(lines) + 0.3), dpi=150, layout="constrained")
    keys = [Line2D([], [], **_style(number)) for number in range(len(lines))]
    figure.legend(keys, list(lines), loc="outside lower center", fontsize="small", frameon=False)
    return figure


def _style(number: int) -> dict[str, Any]:
    """There are ten colours."""
    return {"color": f"C{number}", "ls": ("-", "--", ":", "-.")[number // 10 % 4], "marker": "."}


def _size(group: Group) -> int:
    return group.runs[0].result["examples"]["train"]
