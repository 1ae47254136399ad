"""One report of the whole grid: every table and figure, and why any run is missing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rel.data.datasets import load_test
from rel.parsing.pictures import draw_examples
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.reports.cnn_paper import BOTH_SUBTASKS, cnn_tables
from rel.reports.comparison import comparison_tables
from rel.reports.curves import curve_figures
from rel.reports.document import THESIS_TABLES, write_report
from rel.reports.groups import group_runs
from rel.reports.reproduction.grid import Job
from rel.reports.runs import read_runs
from rel.reports.table import Image, Section
from rel.weights.errors import UserError

LEFT_OUT = "Not run (the rest): left out by DATA, ENCODERS or PARSERS."
QUICK = "QUICK=1 trains only minilm, briefly, and leaves out TACRED and tuning."


def write_document(jobs: Sequence[Job], reasons: Mapping[Job, str], out: Path, quick: bool) -> None:
    """`jobs` is the grid before narrowing, so that earlier runs keep their cells."""
    sections: list[Section] = []
    for data in (*THESIS_TABLES, BOTH_SUBTASKS):
        ours = [job for job in jobs if job.data == data]
        done = [job for job in ours if job.finished]
        groups = group_runs(read_runs([job.folder for job in done])) if done else []
        papers: list[Section] = [_trees(done)] if data == "semeval2010" else []
        if data in THESIS_TABLES:
            papers += [*THESIS_TABLES[data](groups), *curve_figures(groups, data)]
        else:
            papers += cnn_tables(groups, even_empty=True)
        why = _why([job for job in ours if job not in done], reasons) + ([QUICK] if quick else [])
        sections += [replace(section, notes=[*section.notes, *why]) for section in papers]
        if groups:
            sections += [replace(t, title=f"{t.title} ({data})") for t in comparison_tables(groups)]
    write_report(sections, out)


def _why(missing: Sequence[Job], reasons: Mapping[Job, str]) -> list[str]:
    names = defaultdict(list)
    for job in missing:
        names[reasons.get(job) or job.intruder].append(job.name)
    notes = [f"Not run ({', '.join(jobs)}): {reason}" for reason, jobs in names.items() if reason]
    return notes + ([LEFT_OUT] if None in names else [])


def _trees(done: Sequence[Job]) -> Image:
    title = "Thesis, Figure 5.1: a sentence's tree and path"
    parsers = {str(j.flags["parser"]): j.flags.get("scheme") for j in done if j.parser != "none"}
    if not parsers:
        return Image(title, None)
    try:
        sources = [TreeSource(TreeSettings(parser=n, scheme=s)) for n, s in parsers.items()]
        picture = draw_examples(load_test("semeval2010").test[:1], sources)
    except UserError as error:  # the runs may have been made on another machine
        return Image(title, None, [str(error)])
    note = "The first test sentence of SemEval-2010, from each parser with a finished run."
    return Image(title, "figure-5.1.svg", [note], picture.svg.encode())
