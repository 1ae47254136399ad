"""One run of `pretrain`, from its settings to its finished folder."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from rel.data.streaming import chunked
from rel.encoders import Subwords, load_encoder
from rel.outputs import Identity, claimed
from rel.parsers.textfile import display_name, numbered_lines
from rel.run_folder import CHECKPOINT, MODEL_FILES, RESULT
from rel.runtime import Runtime, process_group
from rel.schedule import Schedule
from rel.training.loop import fit
from rel.training.pretraining.objectives import LanguageModel
from rel.training.pretraining.settings import PretrainSettings
from rel.weights.architecture import starting_rate
from rel.weights.checkpoint import Checkpoint, encoder_identity
from rel.weights.errors import UserError
from rel.weights.storage import digest, read_json, write_json

HELD_OUT_EVERY, MAX_HELD_OUT = 20, 256  # sequences, for the loss before and after


def pretrain_encoder(settings: PretrainSettings) -> dict[str, Any]:
    """Write an encoder folder. A killed run resumes. Returns what its `result.json` holds."""
    out = Path(settings.out)
    with process_group(settings.device, settings.precision) as runtime, ExitStack() as held:
        runtime.seed(settings.seed)
        encoder, subwords = load_encoder(settings.plm, pretraining=True)
        encoder.gradient_checkpointing = settings.gradient_checkpointing
        length = min(settings.length, encoder.shape.max_pieces) - 2
        sequences = _sequences(Path(settings.text), subwords, length)
        rate = starting_rate(settings.plm, encoder.shape)
        schedule = Schedule(3, 32, rate, checkpoints=2).overridden(settings)
        if earlier := runtime.once(_open, settings, schedule, sequences, held):
            return earlier
        model = LanguageModel(encoder, subwords).to(runtime.device)
        result = _train(model, sequences, schedule, runtime, out)
        runtime.once(_save, model, result, out)
        return result


def _open(
    settings: PretrainSettings, schedule: Schedule, sequences: list[list[int]], held: ExitStack
) -> dict[str, Any] | None:
    """Claim the folder while `held` is open. Gives any earlier result."""
    out = Path(settings.out)
    contents = {"plm": encoder_identity(settings.plm), "text": digest(sequences)}
    identity = Identity.of("pretrain", settings, schedule, contents)
    held.enter_context(claimed(out, identity, (CHECKPOINT, *MODEL_FILES, RESULT)))
    if not (out / RESULT).exists():
        return None
    logging.getLogger("rel").info("This encoder is already there.")
    return read_json(out / RESULT)


def _train(
    model: LanguageModel,
    sequences: list[list[int]],
    schedule: Schedule,
    runtime: Runtime,
    out: Path,
) -> dict[str, Any]:
    held = set(range(HELD_OUT_EVERY - 1, len(sequences), HELD_OUT_EVERY)[:MAX_HELD_OUT])
    held_out = [sequences[index] for index in sorted(held)]
    train = [pieces for index, pieces in enumerate(sequences) if index not in held]

    def validate() -> dict[str, float]:
        return _held_out_loss(model, held_out, runtime)

    before = validate()
    history = fit(model, train, schedule, runtime, validate, out)
    return {
        "sequences": len(train),
        "held_out_loss_before": before.get("held_out_loss"),
        "held_out_loss_after": history.curve[-1].get("held_out_loss"),
        "curve": history.curve,
        "examples_per_second": history.examples / history.seconds,
        **runtime.environment(),
    }


def _save(model: LanguageModel, result: dict[str, Any], out: Path) -> None:
    encoder = model.encoder
    Checkpoint(encoder.shape, encoder.state_dict(), model.subwords.vocabulary).save(out)
    write_json(out / RESULT, result)
    (out / CHECKPOINT).unlink(missing_ok=True)


def _sequences(path: Path, subwords: Subwords, length: int) -> list[list[int]]:
    lines = (" " + line for _, line in numbered_lines(path))
    split = (pieces for chunk in chunked(lines, 4096) for pieces in subwords.split(chunk))
    sequences = [
        pieces[at : at + length] for pieces in split for at in range(0, len(pieces), length)
    ]
    if not sequences:
        raise UserError(f"{display_name(path)}: there is no text to train on")
    return sequences


def _held_out_loss(
    model: LanguageModel, held_out: list[list[int]], runtime: Runtime
) -> dict[str, float]:
    if not held_out:
        return {}
    runtime.seed(0)  # the same targets each time; the loop seeds each of its steps itself
    with torch.no_grad(), runtime.autocast():
        total = sum(model.loss(batch).item() for batch in chunked(held_out, 32))
    return {"held_out_loss": total / len(held_out)}
