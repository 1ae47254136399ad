"""A result as the command prints it."""

from collections.abc import Mapping
from typing import Any

from rel.run_folder import DOUBTS, Overlap
from rel.scoring import format_scores
from rel.scoring.text import aligned_table
from rel.settings import flag_of

SELECTED_ON_TEST = "selected on test, so optimistic"
NO_SCORE = "There is no test score, as no test split was held out."
NOTHING_FOUND = (
    "The model never predicts a relation, so it has learnt nothing. If most examples are negative, "
    "try --negative-ratio 3; otherwise more --epochs, another --lr, or more labelled rows."
)
NOTHING_FOUND_HERE = (
    "The model predicts no relation in this data. Check its score in training, and with "
    "`predict --all-pairs` whether the entities' types and order are those that it knows."
)


def format_result(result: Mapping[str, Any]) -> str:
    """The scores, with what makes them optimistic beside the headline, then their origin."""
    if result["official"] is None:
        scores = [NO_SCORE]
    else:
        scores = [*headline_lines(result), *_tables(result)]
    facts = [f"Data: {result['data']}. Parser: {result['parser']}."]
    if "selected" in result:
        how = f"selected on {result['selected_on']}" if result["selected_on"] else "the last"
        micro = f" {_micro(result)}" if "micro" in result and "strict" not in result else ""
        facts.append(f"Checkpoint: {_place(result['selected'])}, {how}.{micro}")
    if early := result.get("early_stopping"):
        facts.append(f"With early stopping: {_place(early['selected'])}. {_micro(early)}")
    if folds := result.get("cross_validation"):
        facts.append(
            f"Cross-validation in {len(folds['folds'])} folds: mean {folds['mean']:.2f} "
            f"± {folds['deviation']:.2f}, best {folds['best']:.2f}."
        )
        if doubts := folds.get("doubts"):
            facts.append(f"The folds dispute {doubts:,} training labels, which {DOUBTS} lists.")
    if search := result.get("tuning"):
        facts.append(
            f"Tuned on those same folds in {search['trials']} trials, from "
            f"{search['default']['score']:.2f} at the default settings: {_flags(search['best'])}"
        )
    if "folder" in result:
        facts.append(
            f"Trained at {result['examples_per_second']:.1f} examples/s. Run: {result['folder']}"
        )
    if _finds_nothing(result):
        facts.append(NOTHING_FOUND if "selected" in result else NOTHING_FOUND_HERE)
    return "\n".join([*scores, "", *facts])


def headline_lines(result: Mapping[str, Any]) -> list[str]:
    """The score, and what must be said wherever it is shown."""
    headline = format_scores(dict(result)).partition("\n")[0]
    if "strict" in result:
        headline = f"Strict F1, with the model's own entities: {result['official']:.2f}"
    if result.get("threshold"):
        headline += f" (at the threshold {result['threshold']:g})"
    overlap = result.get("overlap")
    if result["selected_on"] == "test":
        headline += f" ({SELECTED_ON_TEST})"
    if overlap and 0 < overlap["seen"] == overlap["sentences"]:
        headline += " (on sentences seen in training, so optimistic)"
    if left_out := result.get("left_out"):
        headline += f" ({left_out:,} examples are left out, as training saw their sentences)"
    lines = [headline]
    if overlap:
        lines.append(overlap_sentence(overlap))
    if bad_rows := result.get("bad_rows"):
        lines.append(f"{bad_rows:,} bad test row(s) count as missed.")
    return lines


def _tables(result: Mapping[str, Any]) -> list[str]:
    if "strict" in result:
        figures = _figures({name: result[name] for name in ("entities", "boundaries", "strict")})
        given = format_scores({**result, "official": result["official_given_entities"]})
        tables = ["", figures, "", f"With the gold entities. {given}"]
    else:
        tables = [format_scores(dict(result)).partition("\n")[2]]
    if steps := result.get("by_threshold"):
        tables += ["", _figures({f"threshold {step['threshold']:g}": step for step in steps})]
    return tables


def _figures(rows: Mapping[str, Mapping[str, float]]) -> str:
    cells = [[name, *(f"{row[key]:.2f}" for key in ("p", "r", "f1"))] for name, row in rows.items()]
    return aligned_table([["", "precision", "recall", "F1"], *cells])


def overlap_sentence(overlap: Overlap) -> str:
    text = (
        f"{overlap['seen']:,} of the {overlap['sentences']:,} test sentences were seen in training"
    )
    unseen = overlap["official_unseen"]
    return f"{text}." if unseen is None else f"{text}; without them the score is {unseen:.2f}."


def _finds_nothing(result: Mapping[str, Any]) -> bool:
    predicted = {label for row in result.get("confusion", {}).values() for label in row}
    return predicted == {result["negative"]}


def _flags(trial: dict[str, Any]) -> str:
    return " ".join(f"{flag_of(name)} {value}" for name, value in trial["settings"].items())


def _place(point: dict[str, float]) -> str:
    return f"epoch {point['epoch']} ({point['checkpoint']})"


def _micro(scores: Mapping[str, Any]) -> str:
    return "Micro P {p:.2f}, R {r:.2f}, F1 {f1:.2f}.".format(**scores["micro"])
