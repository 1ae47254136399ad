"""`make results`: fill docs/results.md's marked blocks from the records that each names."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rel.reports.comparison import comparison_tables
from rel.reports.groups import Group, as_typed, group_runs, shared_flags, without
from rel.reports.table import NOTHING, Table, figure, to_markdown
from rel.reproduction import plots
from rel.reproduction.records import (
    ENSEMBLES,
    ensemble_name,
    read_recorded_run,
    record_ensemble,
    write_record,
)
from weights.errors import UserError
from weights.storage import read_json, write_text

PAGE = Path(__file__).resolve().parents[2] / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- (scores|gains): (.*?) -->\n).*?(?=<!-- end -->)", re.DOTALL)


def filled(page: Path, pictures: Path) -> str:
    """The page's text, brought up to date. Its plots are written to the folder `pictures`."""
    records = page.with_name("records")

    def fill(block: re.Match[str]) -> str:
        opening, kind, patterns = block.groups()
        paths = [path for name in patterns.split() for path in sorted(records.glob(f"{name}.json"))]
        if not paths:
            raise UserError(f"{page}: no record is named {patterns}")
        groups = group_runs(list(map(read_recorded_run, paths)))
        name = f"{groups[0].flags['data']}-{kind}.svg"
        if kind == "gains":
            plots.save(plots.gains(groups), pictures / name)
            tables = to_markdown(comparison_tables(groups)).replace("## ", "### ")
        else:
            plots.save(plots.scores(groups), pictures / name)
            _, tables = to_markdown([_scores(groups, records)]).split("\n\n", 1)
        return f"{opening}\n{tables}\n![The {kind} above, drawn]({name})\n\n"

    return BLOCK.sub(fill, page.read_text(encoding="utf-8"))


def _scores(groups: Sequence[Group], records: Path) -> Table:
    ensembles = read_json(records / ENSEMBLES) if (records / ENSEMBLES).exists() else {}
    rows = []
    for group in groups:
        together = ensembles.get(ensemble_name([run.folder for run in group.runs]))
        rows.append(
            [
                as_typed(without(group.flags, shared_flags(groups).keys() & {"data"})),
                group.path_name,
                figure(group.scores) + " †" * group.on_test,
                ", ".join(f"{score:.2f}" for score in group.scores),
                f"{together:.2f}" if together else NOTHING,
            ]
        )
    return Table("", ["Settings", "Parser", "Official score", "Each seed", "Their ensemble"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="run folders to record first")
    parser.add_argument("--ensemble", nargs="+", type=Path, help="run folders to score together")
    flags = parser.parse_args()
    try:
        for folder in flags.runs:
            write_record(folder, PAGE.with_name("records"))
        if flags.ensemble:
            record_ensemble(flags.ensemble, PAGE.with_name("records"))
        write_text(PAGE, filled(PAGE, PAGE.parent))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
