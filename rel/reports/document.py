"""`report`: all the tables of some runs. It needs only their JSON files, and never torch."""

import re
from collections.abc import Sequence
from pathlib import Path

from rel.outputs import checked_output
from rel.reports.cnn_paper import cnn_tables
from rel.reports.comparison import comparison_tables
from rel.reports.curves import curve_figures
from rel.reports.groups import group_runs
from rel.reports.run_curves import run_figures
from rel.reports.runs import read_runs, run_folders
from rel.reports.table import PREAMBLE, Image, Section, to_latex, to_markdown
from rel.reports.thesis import semeval_tables, tacred_tables, thesis_groups
from rel.weights.errors import UserError
from rel.weights.storage import write_bytes

THESIS_TABLES = {"semeval2010": semeval_tables, "tacred": tacred_tables}
MARKDOWN_FORM = re.compile(rb"## (Test scores\n\n\| Settings |Thesis, Figure 5\.1: )")
LATEX_FORM = re.compile(re.escape(PREAMBLE.encode()))
ANY_FORM, NO_FORM = re.compile(b""), re.compile(b"(?!)")


def report_runs(
    folders: Sequence[Path], out: str | Path | None = None, baseline: Sequence[Path] = ()
) -> str:
    """The tables as Markdown. With `out`, they also go there, with the figures."""
    chosen = {folder.resolve() for folder in run_folders(baseline)}
    others = [folder for folder in run_folders(folders) if folder.resolve() not in chosen]
    groups = group_runs(read_runs([*baseline, *others]))
    bases = [g for g in groups if any(run.folder.resolve() in chosen for run in g.runs)]
    if len(bases) > 1:
        raise UserError(
            f"--baseline: {bases[0].runs[0].folder} and {bases[1].runs[0].folder} differ in more "
            "than their seed; give the runs of one configuration"
        )
    sections: list[Section] = [*comparison_tables(groups, *bases)]
    sections += [*(run_figures(groups) if out else ()), *cnn_tables(groups)]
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
