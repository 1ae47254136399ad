"""The thesis's Tables 5.1 to 5.3, with our runs of `--recipe thesis` beside its figures."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from rel.parsing.text_parser import THESIS_SCHEMES
from rel.reports import published
from rel.reports.groups import Group, without
from rel.reports.summary import SELECTED_ON_TEST
from rel.reports.table import NOT_RUN, Table, figure
from rel.scoring import Scores

Columns = Mapping[str, Callable[[Scores], float]]

SEMEVAL: Columns = {"Micro-F1": itemgetter("accuracy"), "Official F1": itemgetter("official")}
TACRED: Columns = {
    "P": lambda scores: scores["micro"]["p"],
    "R": lambda scores: scores["micro"]["r"],
    "F1": itemgetter("official"),
}
HARMLESS = ("precision", "folds")  # any other flag makes it another model than the thesis's


def thesis_groups(groups: Sequence[Group], data: str) -> list[Group]:
    return [g for g in groups if (g.flags["data"], g.flags.get("recipe")) == (data, "thesis")]


def semeval_tables(groups: Sequence[Group]) -> list[Table]:
    return [
        _table(
            "Thesis, Table 5.1: SemEval-2010 Task 8",
            _rows(groups, "semeval2010", published.TABLE_5_1, SEMEVAL),
            SEMEVAL,
            "Micro-F1 is over all 19 classes. Here and in the thesis, every checkpoint is "
            f"{SELECTED_ON_TEST}.",
        )
    ]


def tacred_tables(groups: Sequence[Group]) -> list[Table]:
    return [
        _table(
            "Thesis, Table 5.2: TACRED, the best of 10 epochs",
            _rows(groups, "tacred", published.TABLE_5_2, TACRED),
            TACRED,
            "Checkpoints are selected by accuracy on dev.",
        ),
        _table(
            "Thesis, Table 5.3: TACRED, with early stopping",
            _rows(groups, "tacred", published.TABLE_5_3, TACRED, itemgetter("early_stopping")),
            TACRED,
            "The same runs, as if stopped after five checkpoints with no gain on dev.",
        ),
    ]


def _table(title: str, rows: list[list[str]], columns: Columns, note: str) -> Table:
    paired = [f"{name}, {side}" for name in (*columns, "Epoch") for side in ("thesis", "ours")]
    rule = (
        "An epoch has its checkpoint in brackets, and ours has one for each seed. A run counts "
        "only if it has the row's data, encoder and parser, and no flag overrides the recipe."
    )
    return Table(title, ["Encoder", "Parser", *paired], rows, [f"{note} {rule}"])


def _rows(
    groups: Sequence[Group],
    data: str,
    printed: Mapping[tuple[str, str], Sequence[Any]],
    columns: Columns,
    scores_of: Callable[[Any], Scores] = dict,
) -> list[list[str]]:
    """A row repeats if several groups fit it, as the shipped and the authors' weights do."""
    rows = []
    for (plm, parser), (*figures, epoch) in printed.items():
        fitting = [(g.parser_name, g.runs) for g in groups if fits(g, data, plm, parser)]
        for name, runs in fitting or [(parser, [])]:
            results = [scores_of(run.result) for run in runs]
            row = [plm, name]
            for theirs, read in zip(figures, columns.values(), strict=True):
                row += [f"{theirs:.2f}", figure(list(map(read, results)))]
            places = ("{epoch} ({checkpoint})".format(**result["selected"]) for result in results)
            rows.append([*row, epoch, ", ".join(places) or NOT_RUN])
    return rows


def fits(group: Group, data: str, plm: str, parser: str) -> bool:
    return (
        without(group.flags, HARMLESS) == {"data": data, "plm": plm, "recipe": "thesis"}
        and group.parser.description.split()[0] == parser  # a folder's starts with its kind too
        and group.parser.scheme == THESIS_SCHEMES.get(parser, group.parser.native_scheme)
    )
