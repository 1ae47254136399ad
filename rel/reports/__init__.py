"""Tables from finished runs. They need only the runs' JSON files, and never import torch."""

from collections.abc import Sequence
from pathlib import Path

from rel.reports.cnn_paper import cnn_tables
from rel.reports.comparison import comparison_tables
from rel.reports.groups import group_runs
from rel.reports.runs import read_runs
from rel.reports.table import to_latex, to_markdown
from rel.reports.thesis import thesis_tables
from weights.storage import write_text


def report(folders: Sequence[Path], out: Path | None = None) -> str:
    """The tables as Markdown. With `out`, they also go to report.md and report.tex there."""
    groups = group_runs(read_runs(folders))
    tables = [*comparison_tables(groups), *cnn_tables(groups), *thesis_tables(groups)]
    markdown = to_markdown(tables)
    if out:
        write_text(out / "report.md", markdown)
        write_text(out / "report.tex", to_latex(tables))
    return markdown
