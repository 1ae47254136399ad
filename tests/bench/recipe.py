"""The wall time of the default command on SemEval-2010, and the score that it reaches."""

from rel.weights.storage import read_json
from tests.bench import training
from tests.bench.timed_command import timed_command

PUBLISHED_EPOCHS = 5  # R-BERT's, at batch 16


def compare(folder, rounds):
    """The peer's rate is taken before and after, and the better one counts."""
    before = training.tuned_rate("bert-base", rounds)
    command = timed_command("--data", "semeval2010", "--out", folder / "run")
    rate = max(before, training.tuned_rate("bert-base", rounds))
    result = read_json(folder / "run" / "result.json")
    peer = PUBLISHED_EPOCHS * result["examples"]["train"] / rate
    print(
        f"\n### Time to a score\n\nThe defaults reach {result['official']:.2f} macro-F1 in "
        f"{command['seconds']:.0f} s: {command['parsing']:.0f} s of parsing and "
        f"{result['training_seconds']:.0f} s of training. Tuned transformers, at {rate:.1f} "
        f"examples/s, needs {peer:.0f} s for {PUBLISHED_EPOCHS} epochs: "
        f"{peer / command['seconds']:.2f}× as long."
    )
