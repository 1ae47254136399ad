"""The CNN paper's four tables and two ablations, with our runs beside its figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from rel.reports import published
from rel.reports.groups import Flags, Group, as_typed, without
from rel.reports.published import MACRO, SCHEMES, TUNED_FLAGS
from rel.reports.runs import Run
from rel.reports.table import NOT_RUN, NOTHING, Table, figure
from rel.scoring import Scores

BOTH_SUBTASKS, ONE_SUBTASK = "semeval2018", "semeval2018-1.1"
FOLDS = 5
EXAMPLES_SHOWN = 3
VARIED = ("model", "data", "channels", "folds", *TUNED_FLAGS)  # within one set of tables


@dataclass(frozen=True)
class Study:
    """The groups that fill one set of tables: those with one parser and the same other flags."""

    parser: str
    flags: Flags
    groups: Sequence[Group]

    def runs(
        self, scheme: str | None, tuned: bool = False, data: str = BOTH_SUBTASKS, channels: int = 2
    ) -> Sequence[Run]:
        """No scheme means no path. Of several searches, the best on the folds counts."""
        fitting = [
            group.runs
            for group in self.groups
            if (group.parser.scheme, group.tuned, group.flags["data"]) == (scheme, tuned, data)
            and group.runs[0].record.config["channels"] == channels
            and (tuned or group.flags.keys().isdisjoint(TUNED_FLAGS))
        ]
        return max(fitting, key=lambda runs: fmean(_fold_mean(runs) or [-1]), default=[])


def cnn_tables(groups: Sequence[Group], even_empty: bool = False) -> list[Table]:
    studies = _studies(groups) or ([Study("", {}, [])] if even_empty else [])
    return [
        replace(table, title=f"CNN paper, {table.title}", notes=[*table.notes, _origin(study)])
        for study in studies
        for table in (
            _path(study),
            _tuning(study),
            _schemes(study),
            _errors(study),
            _ablated(study),
        )
    ]


def _studies(groups: Sequence[Group]) -> list[Study]:
    cnns = {
        group: without(group.flags, VARIED)
        for group in groups
        if group.flags.get("model") == "cnn" and group.flags["data"] in (BOTH_SUBTASKS, ONE_SUBTASK)
    }
    studies: list[Study] = []
    for group in sorted(cnns, key=lambda group: not group.has_path):
        if not any(group in study.groups for study in studies):
            name, flags = group.parser_name, cnns[group]
            kinds = [(name, flags), ("none", without(group.pathless_flags, VARIED))]
            studies.append(
                Study(name, flags, [g for g in cnns if (g.parser_name, cnns[g]) in kinds])
            )
    return studies


def _origin(study: Study) -> str:
    if not study.groups:
        return "We have no finished run."
    native = study.groups[0].parser.native_scheme
    ours = "convert one UD 2 parse" if native in ("ud", None) else f"use one {native} parse"
    return (
        f"Ours: parser {study.parser}, {as_typed(study.flags)}. "
        f"The paper trains a parser per scheme and uses UD 1.3, where we {ours}."
    )


def _path(study: Study) -> Table:
    rows = []
    for relation, (before, after) in published.TABLE_1.items():
        rows.append([relation, "paper, best fold", *_compared([before], [after])])
        for kind, read in (("best fold", _best_fold), ("mean of folds", _fold_mean)):
            scores = (read(study.runs(scheme), relation) for scheme in (None, "sb"))
            rows.append(["", f"ours, {kind}", *_compared(*scores)])
    note = (
        "F1 in five folds, with default settings and Stanford Basic paths. The best fold is the "
        "one with the highest macro-F1, so it is optimistic."
    )
    header = ["Relation", "Source", "Without", "With", "Difference"]
    return Table("Table 1: with and without the path", header, rows, [note])


def _tuning(study: Study) -> Table:
    rows = []
    for scheme, (settings, before, after) in published.TABLE_2.items():
        theirs = [figure([before]), figure([after]), NOTHING, NOTHING, str(published.TRIALS)]
        rows.append([scheme, "paper", *theirs, _listed(settings)])
        default, tuned = study.runs(scheme), study.runs(scheme, tuned=True)
        scores = [figure(read(runs)) for read in (_fold_mean, _test) for runs in (default, tuned)]
        search = [NOT_RUN, NOT_RUN]
        if tuned:
            config = tuned[0].record.config | {"lr": tuned[0].result["schedule"]["lr"]}
            trials = ", ".join(str(run.trials) for run in tuned)
            search = [trials, _listed([config[name] for name in TUNED_FLAGS])]
        rows.append(["", "ours", *scores, *search])
    note = (
        "Macro-F1: the mean of five folds, then the subtask 1.1 test set. The tuned figures, the "
        "paper's and ours, come from the folds that they were tuned on, so they are optimistic; "
        "the test scores are not. The settings are the filter sizes, feature maps, activation, "
        "pooling, L2 (max-norm), learning rate and dropout's keep probability."
    )
    figures = ["Default", "Tuned", "Test, default", "Test, tuned"]
    header = ["Scheme", "Source", *figures, "Trials", "Tuned settings"]
    return Table("Table 2: default and tuned settings", header, rows, [note])


def _schemes(study: Study) -> Table:
    rows = []
    for relation, printed in published.TABLE_3.items():
        rows.append([relation, "paper", *(figure([score]) for score in printed)])
        for kind, tuned in (("default", False), ("tuned", True)):
            ours = (_best_fold(study.runs(scheme, tuned), relation) for scheme in SCHEMES)
            rows.append(["", f"ours, {kind}", *map(figure, ours)])
    note = "F1 in the best of five folds. The paper does not say which settings it uses here."
    return Table(
        "Table 3: each relation and scheme", ["Relation", "Source", *SCHEMES], rows, [note]
    )


def _errors(study: Study) -> Table:
    title = "Table 4: examples that conll08 and sb get right and ud gets wrong"
    header = ["Relation", "Scheme", "Answer", "Sentence and paths"]
    for kind, tuned in (("tuned", True), ("default", False)):
        runs = [study.runs(scheme, tuned) for scheme in SCHEMES]
        if not all(map(_fold_mean, runs)):
            continue
        # One study has one split, so its folds hold the same examples in the same order.
        answers = list(zip(*(seeds[0].held_out_answers() for seeds in runs), strict=True))
        found = [
            row for row in answers if [x.predicted == x.gold for x in row] == [True, True, False]
        ]
        rows = []
        for row in found[:EXAMPLES_SHOWN]:
            rows.append([row[0].gold, "", "", row[0].text])
            rows += [["", s, x.predicted, str(x.path)] for s, x in zip(SCHEMES, row, strict=True)]
        note = (
            f"{len(found):,} of the {len(answers):,} held-out examples in five folds, with {kind} "
            f"settings and each scheme's first seed; the first {len(rows) // 4} are shown. "
            "The paper shows three and gives no count."
        )
        return Table(title, header, rows, [note])
    note = "This needs all three schemes in five folds, all tuned or all with default settings."
    return Table(title, header, [[NOT_RUN] * len(header)], [note])


def _ablated(study: Study) -> Table:
    variants = {
        "the full model": (study.runs("sb"), NOTHING),
        "subtask 1.1 alone": (
            study.runs("sb", data=ONE_SUBTASK),
            f"{-published.GAIN_FROM_SUBTASK_1_2:+.2f}",
        ),
        "one channel": (study.runs("sb", channels=1), "worse; no figure"),
    }
    rows: list[list[str]] = []
    for name, (runs, printed) in variants.items():
        row = [name]
        for read in (_fold_mean, _test):
            _, score, change = _compared(read(study.runs("sb")), read(runs))
            row += [score, change if rows else NOTHING]
        rows.append([*row, printed])
    note = (
        "Macro-F1 with default settings and Stanford Basic paths. The folds of subtask 1.1 alone "
        "hold other examples than the full model's; the test set is the same."
    )
    header = ["Model", "Mean of folds", "Change", "Test", "Change", "Change in the paper"]
    return Table("ablations", header, rows, [note])


def _compared(before: Sequence[float], after: Sequence[float]) -> list[str]:
    change = f"{fmean(after) - fmean(before):+z.2f}" if before and after else NOT_RUN
    return [figure(before), figure(after), change]


def _listed(settings: Sequence[object]) -> str:
    return ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in settings)


def _test(runs: Sequence[Run]) -> list[float]:
    return [run.official for run in runs]


def _fold_mean(runs: Sequence[Run], relation: str = MACRO) -> list[float]:
    """A figure for each seed, as `_best_fold` and `_test` give."""
    return [fmean(_f1(f, relation) for f in run.folds) for run in runs if len(run.folds) == FOLDS]


def _best_fold(runs: Sequence[Run], relation: str) -> list[float]:
    return [_f1(max(run.folds, key=_f1), relation) for run in runs if len(run.folds) == FOLDS]


def _f1(fold: Scores, relation: str = MACRO) -> float:
    return fold["official"] if relation == MACRO else fold["per_class"][relation]["f1"]
