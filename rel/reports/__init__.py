"""Tables and figures of finished runs. They need only the runs' JSON files, and never torch."""

from collections.abc import Sequence
from pathlib import Path

from rel.reports.cnn_paper import cnn_tables
from rel.reports.comparison import comparison_tables
from rel.reports.curves import curve_figures
from rel.reports.groups import group_runs
from rel.reports.runs import read_runs
from rel.reports.table import Section, to_latex, to_markdown
from rel.reports.thesis import semeval_tables, tacred_tables, thesis_groups
from rel.weights.storage import write_text

THESIS_TABLES = {"semeval2010": semeval_tables, "tacred": tacred_tables}


def report(folders: Sequence[Path], out: Path | None = None) -> str:
    """The tables as Markdown. With `out`, they also go there, with the thesis's curves."""
    groups = group_runs(read_runs(folders))
    sections: list[Section] = [*comparison_tables(groups), *cnn_tables(groups)]
    for data, tables in THESIS_TABLES.items():
        if thesis_groups(groups, data):
            sections += [*tables(groups), *(curve_figures(groups, data, out) if out else ())]
    if out:
        write_report(sections, out)
    return to_markdown(sections)


def write_report(sections: Sequence[Section], out: Path) -> None:
    write_text(out / "report.md", to_markdown(sections))
    write_text(out / "report.tex", to_latex(sections))
