"""The tables for any runs: each configuration's score, and its gain over a baseline."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from rel.reports.groups import Group, as_typed, baseline_of, shared_flags
from rel.reports.interval import Gain, paired_gain
from rel.reports.runs import Outcome
from rel.reports.summary import SELECTED_ON_TEST, overlap_sentence
from rel.reports.table import NOT_RUN, NOTHING, Table, figure
from rel.run_folder import Overlap

BREAKDOWNS = {
    "words": "sentence length, in words",
    "distance": "the number of words between the entities",
}
INTERVAL = "The interval covers the luck of training and that of the test set."
OWN_ENTITIES = (
    "A model that finds its own entities is scored by strict F1. Every gain is of the score with "
    "the gold entities."
)
ONE_SEED = (
    "With one seed on either side, no interval can be given for the method, as the luck of "
    "training is unknown. Train three seeds or more of each."
)


def comparison_tables(groups: Sequence[Group], chosen: Group | None = None) -> list[Table]:
    """With no baseline `chosen` for all, a group's is the same without the path."""
    first = groups[0].runs[0]
    shared = shared_flags(groups)
    names = {group: [group.settings_name(shared) or NOTHING, group.path_name] for group in groups}
    if chosen:
        baselines = {group: chosen for group in groups if group is not chosen}
        unmatched, rule, subject = {chosen: "baseline"}, "", "Gain"
    else:
        baselines = {group: base for group in groups if (base := baseline_of(group, groups))}
        unmatched = {group: f"baseline {NOT_RUN}" for group in groups if group.has_path}
        rule, subject = "The baseline has the same settings and --parser none. ", "The path's gain"
    rows = [
        [
            *names[group],
            str(len(group.runs)),
            figure(group.scores) + _mark(group) + _given(group) + _unseen(group),
            _gain(group, baselines[group], range(len(first.answers)))
            if group in baselines
            else unmatched.get(group, NOTHING),
        ]
        for group in groups
    ]
    marked = [f"† Checkpoint {SELECTED_ON_TEST}."] if any(g.on_test for g in groups) else []
    marked += [OWN_ENTITIES] if any(map(_given, groups)) else []
    overlaps = [_without_score(run.result.get("overlap")) for group in groups for run in group.runs]
    notes = [
        f"{len(first.answers):,} test examples, scored by the {first.result['metric']} metric; "
        "± is the standard deviation over seeds.",
        *sorted({overlap_sentence(seen) for seen in overlaps if seen}),
        *([f"Every run: {as_typed(shared)}"] if shared else []),
        *([rule + INTERVAL] if unmatched else []),
        *([ONE_SEED] if any(len(g.runs) == 1 for pair in baselines.items() for g in pair) else []),
        *marked,
    ]
    header = ["Settings", "Parser", "Seeds", "Official score", "Gain (95% interval)"]
    tables = [Table("Test scores", header, rows, notes)]
    for measure, title in BREAKDOWNS.items() if baselines else ():
        parts = quartiles(first.answers, measure)
        rows = [
            [*names[group], *(_gain(group, baseline, part) for part in parts.values())]
            for group, baseline in baselines.items()
        ]
        notes = ["Quartiles of the test set, each scored alone, with 95% intervals.", *marked]
        tables.append(Table(f"{subject} by {title}", [*header[:2], *parts], rows, notes))
    return tables


def _without_score(overlap: Overlap | None) -> Overlap | None:
    return overlap and {**overlap, "official_unseen": None}


def _given(group: Group) -> str:
    if not group.runs[0].settings.finds_entities:
        return ""
    results: list[Any] = [run.result for run in group.runs]
    return f"; with the gold entities {figure([r['official_given_entities'] for r in results])}"


def _unseen(group: Group) -> str:
    scores = [
        run.result["overlap"]["official_unseen"] for run in group.runs if "overlap" in run.result
    ]
    known = [score for score in scores if score is not None]
    return f"; on unseen sentences {figure(known)}" if len(known) == len(group.runs) else ""


def _mark(group: Group) -> str:
    return " †" if group.on_test else ""


def gain_over(group: Group, baseline: Group, part: Sequence[int]) -> Gain | None:
    ours, theirs = ([[r.answers[i] for i in part] for r in g.runs] for g in (group, baseline))
    result = group.runs[0].result
    return paired_gain(ours, theirs, result["metric"], result["negative"])


def _gain(group: Group, baseline: Group, part: Sequence[int]) -> str:
    gain = gain_over(group, baseline, part)
    if gain is None:
        return NOTHING
    points, margin = gain
    span = "one seed" if margin is None else f"{points - margin:+z.2f} to {points + margin:+z.2f}"
    return f"{points:+z.2f} ({span}){_mark(group)}"


def quartiles(items: Sequence[Outcome], measure: str) -> dict[str, list[int]]:
    """Each part's heading and its examples' indices. Equal values stay together."""
    values = [getattr(item, measure) for item in items]
    ordered = sorted(values)
    limits = [ordered[(len(ordered) - 1) * quarter // 4] for quarter in (1, 2, 3)]
    parts: list[list[int]] = [[], [], [], []]
    for index, value in enumerate(values):
        parts[bisect_left(limits, value)].append(index)
    headed = {}
    for part in filter(None, parts):
        low, high = min(values[i] for i in part), max(values[i] for i in part)
        headed[f"{low}{f'–{high}' if high > low else ''} (n = {len(part):,})"] = part
    return headed
