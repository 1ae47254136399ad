"""What a report's plots share: a curve's mean over seeds, and the way to a PNG file."""

from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from io import BytesIO
from statistics import fmean
from typing import TYPE_CHECKING

from rel.reports.groups import Group
from rel.reports.table import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def drawn(title: str, file: str, note: str, draw: Callable[[], "Figure"]) -> Image:
    if not find_spec("matplotlib"):
        note = "Drawing needs matplotlib, which the extra named plots installs."
        return Image(title, None, [note])
    from matplotlib import rc_context

    png = BytesIO()
    with rc_context({"text.parse_math": False}):  # a folder's name may hold a $
        draw().savefig(png, format="png")
    return Image(title, file, [note], png.getvalue())


def mean_curve(group: Group, measure: str) -> dict[float, float]:
    """By the epochs done. Seeds that stopped early leave the mean to the others."""
    seeds = defaultdict(list)
    for run in group.runs:
        for point in run.result["curve"]:
            if measure in point:
                share = (point["checkpoint"] + 1) / run.result["schedule"]["checkpoints"]
                seeds[point["epoch"] - 1 + share].append(point[measure])
    return {done: fmean(values) for done, values in seeds.items()}
