"""`report`: all the tables of some runs. It needs only their JSON files, and never torch."""

import re
from collections.abc import Sequence
from pathlib import Path

from rel.outputs import checked_output
from rel.reports.cnn_paper import cnn_tables
from rel.reports.comparison import comparison_tables
from rel.reports.curves import curve_figures
from rel.reports.groups import group_runs
from rel.reports.runs import read_runs
from rel.reports.table import PREAMBLE, Image, Section, to_latex, to_markdown
from rel.reports.thesis import semeval_tables, tacred_tables, thesis_groups
from rel.weights.storage import write_bytes

THESIS_TABLES = {"semeval2010": semeval_tables, "tacred": tacred_tables}
MARKDOWN_FORM = re.compile(rb"## (Test scores\n\n\| Settings |Thesis, Figure 5\.1: )")
LATEX_FORM = re.compile(re.escape(PREAMBLE.encode()))
ANY_FORM, NO_FORM = re.compile(b""), re.compile(b"(?!)")


def report_runs(folders: Sequence[Path], out: str | Path | None = None) -> str:
    """The tables as Markdown. With `out`, they also go there, with the thesis's curves."""
    groups = group_runs(read_runs(folders))
    sections: list[Section] = [*comparison_tables(groups), *cnn_tables(groups)]
    for data, tables in THESIS_TABLES.items():
        if thesis_groups(groups, data):
            sections += [*tables(groups), *(curve_figures(groups, data) if out else ())]
    if out:
        write_report(sections, Path(out))
    return to_markdown(sections)


def write_report(sections: Sequence[Section], out: Path) -> None:
    """Nothing is written unless all of it can be."""
    markdown = checked_output(out / "report.md", MARKDOWN_FORM)
    earlier = markdown.read_bytes() if markdown.is_file() else b""
    files = {
        checked_output(out / "report.tex", LATEX_FORM): to_latex(sections).encode(),
        markdown: to_markdown(sections).encode(),
    }
    for image in sections:
        if isinstance(image, Image) and image.file:  # known as ours by the report that shows it
            form = ANY_FORM if f"]({image.file})".encode() in earlier else NO_FORM
            files[checked_output(out / image.file, form)] = image.content
    for path, content in files.items():
        write_bytes(path, content)
