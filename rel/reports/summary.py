"""A result as the command prints it."""

from typing import Any

from rel.options import flag_of
from rel.scoring import format_scores

SELECTED_ON_TEST = "selected on test, so optimistic"


def format_result(result: dict[str, Any]) -> str:
    """The scores, with the mark of selection on test beside the headline, then their origin."""
    headline, _, tables = format_scores(result).partition("\n")
    if result["selected_on"] == "test":
        headline += f" ({SELECTED_ON_TEST})"
    if result.get("training_data"):
        headline += " (on sentences seen in training, so optimistic)"
    if left_out := result.get("left_out"):
        headline += f" ({left_out:,} examples are left out, as training saw their sentences)"
    facts = [f"Data: {result['data']}. Parser: {result['parser']}."]
    if "selected" in result:
        how = f"selected on {result['selected_on']}" if result["selected_on"] else "the last"
        facts.append(f"Checkpoint: {_place(result['selected'])}, {how}. {_micro(result)}")
    if early := result.get("early_stopping"):
        facts.append(f"With early stopping: {_place(early['selected'])}. {_micro(early)}")
    if folds := result.get("cross_validation"):
        facts.append(
            f"Cross-validation in {len(folds['folds'])} folds: mean {folds['mean']:.2f} "
            f"± {folds['deviation']:.2f}, best {folds['best']:.2f}."
        )
    if search := result.get("tuning"):
        facts.append(
            f"Tuned on those same folds in {search['trials']} trials, from "
            f"{search['default']['score']:.2f} at the default settings: {_flags(search['best'])}"
        )
    if "folder" in result:
        facts.append(
            f"Trained at {result['examples_per_second']:.1f} examples/s. Run: {result['folder']}"
        )
    return "\n".join([headline, tables, "", *facts])


def _flags(trial: dict[str, Any]) -> str:
    return " ".join(f"{flag_of(name)} {value}" for name, value in trial["settings"].items())


def _place(point: dict[str, float]) -> str:
    return f"epoch {point['epoch']} ({point['checkpoint']})"


def _micro(scores: dict[str, Any]) -> str:
    return "Micro P {p:.2f}, R {r:.2f}, F1 {f1:.2f}.".format(**scores["micro"])
