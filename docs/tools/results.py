"""`make results`: fill docs/results.md's marked blocks from the records that each names."""

import argparse
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from docs.tools import plots
from docs.tools.records import (
    ENSEMBLES,
    ensemble_name,
    read_recorded_run,
    record_ensemble,
    write_record,
)
from rel.reports.comparison import comparison_tables
from rel.reports.groups import Group, as_typed, group_runs, shared_flags, without
from rel.reports.runs import run_folders
from rel.reports.table import NOT_RUN, NOTHING, Table, figure, to_markdown
from rel.reports.thesis import semeval_tables
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_text

PAGE = Path(__file__).resolve().parents[2] / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- (scores|gains|thesis): (.*?) -->\n).*?(?=<!-- end -->)", re.DOTALL)


def update(page: Path, runs: Sequence[Path], ensemble: Sequence[Path]) -> None:
    """Work on a copy, so that a refused run leaves no record behind."""
    with TemporaryDirectory() as scratch:
        records = Path(scratch, "records")
        shutil.copytree(page.with_name("records"), records)
        for folder in run_folders(runs):
            write_record(folder, records)
        if ensemble:
            record_ensemble(run_folders(ensemble), records)
        text = filled(page, records, page.parent)
        shutil.copytree(records, page.with_name("records"), dirs_exist_ok=True)
    write_text(page, text)


def filled(page: Path, records: Path, pictures: Path) -> str:
    """The page's text, brought up to date. Its plots are written to the folder `pictures`."""

    def fill(block: re.Match[str]) -> str:
        opening, kind, patterns = block.groups()
        paths = [path for name in patterns.split() for path in sorted(records.glob(f"{name}.json"))]
        if not paths:
            raise UserError(f"{page}: no record is named {patterns}")
        groups = group_runs(list(map(read_recorded_run, paths)))
        name = f"{groups[0].flags['data']}-{kind}.svg"
        if kind == "gains":
            plot, tables = plots.gains(groups), comparison_tables(groups)
        elif kind == "thesis":
            plot, tables = plots.curves(groups), _thesis_rows(groups)
        else:
            plot, tables = plots.scores(groups), [_scores(groups, records)]
        plots.save(plot, pictures / name)
        text = to_markdown(tables).replace("## \n\n", "").replace("## ", "### ")
        return f"{opening}\n{text}\n![A plot of the results above]({name})\n\n"

    return BLOCK.sub(fill, page.read_text(encoding="utf-8"))


def _scores(groups: Sequence[Group], records: Path) -> Table:
    ensembles = read_json(records / ENSEMBLES) if (records / ENSEMBLES).exists() else {}
    rows = []
    for group in groups:
        together = ensembles.get(ensemble_name(group.runs))
        rows.append(
            [
                as_typed(without(group.flags, shared_flags(groups).keys() & {"data"})),
                group.path_name,
                figure(group.scores) + " †" * group.on_test,
                ", ".join(f"{score:.2f}" for score in group.scores),
                f"{together:.2f}" if together else NOTHING,
            ]
        )
    header = ["Settings", "Parser", "Official score", "Each seed", "Their ensemble"]
    shown = len(header) if any(len(group.runs) > 1 for group in groups) else 3
    return Table("", header[:shown], [row[:shown] for row in rows])


def _thesis_rows(groups: Sequence[Group]) -> list[Table]:
    """The rows of Table 5.1 that were run, and the path's gain in them."""
    (table,) = semeval_tables(groups)
    ours = replace(table, rows=[row for row in table.rows if NOT_RUN not in row])
    return [ours, replace(comparison_tables(groups)[0], title="The path's gain in those rows")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="run folders to record first")
    parser.add_argument("--ensemble", nargs="+", type=Path, help="run folders to score together")
    flags = parser.parse_args()
    try:
        update(PAGE, flags.runs, flags.ensemble or [])
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
