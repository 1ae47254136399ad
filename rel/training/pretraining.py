"""Continued pretraining on plain text: masked words for BERT, permutations for XLNet."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.config import PretrainConfig
from rel.data.streaming import chunked
from rel.encoders import Encoder, Packed, Subwords, load_encoder
from rel.encoders.xlnet import XLNet
from rel.environment import describe_environment
from rel.parsers.textfile import display_name, numbered_lines
from rel.recipes import overridden, starting_rate
from rel.run_folder import INCIDENTAL, digest
from rel.runtime import Runtime, process_group
from rel.training import Schedule, fit
from rel.weights.checkpoint import Checkpoint, check_vacant, encoder_identity
from rel.weights.errors import UserError
from rel.weights.storage import write_json

MASKED_SHARE = 0.15  # BERT's
PERMUTED_SHARE = 1 / 6  # XLNet predicts only the end of each order
HELD_OUT_EVERY, MAX_HELD_OUT = 20, 256  # sequences, for the loss before and after


class LanguageModel(nn.Module):
    def __init__(self, encoder: Encoder, subwords: Subwords) -> None:
        super().__init__()
        self.encoder, self.subwords = encoder, subwords
        encoder.summary.requires_grad_(False)

    def loss(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The mean loss of a predicted piece, times the number of sequences."""
        packed = self.encoder.pack([self.subwords.frame(pieces) for pieces in sequences])
        permutes = isinstance(self.encoder, XLNet)
        lead = 0 if self.subwords.cls_last else 1
        share = PERMUTED_SHARE if permutes else MASKED_SHARE
        targets = torch.cat(
            [  # in a random order, which for XLNet is the order of prediction
                start + lead + torch.randperm(len(pieces))[: max(1, round(share * len(pieces)))]
                for start, pieces in zip(packed.starts, sequences, strict=True)
            ]
        ).to(packed.ids.device)
        states = self._permuted(packed, targets) if permutes else self._masked(packed, targets)
        assert self.encoder.lm_head
        logits = self.encoder.lm_head(states, self.encoder.words.weight)
        return F.cross_entropy(logits.float(), packed.ids[targets]) * len(sequences)

    def _masked(self, packed: Packed, targets: Tensor) -> Tensor:
        """Of the targets, 80% become the mask, 10% a random piece, and 10% stay."""
        draws, ids = torch.rand(len(targets), device=targets.device), packed.ids.clone()
        others = torch.randint_like(targets, self.encoder.shape.vocabulary)
        unmasked = torch.where(draws < 0.9, others, ids[targets])
        ids[targets] = torch.where(draws < 0.8, self.subwords.mask, unmasked)
        return self.encoder(replace(packed, ids=ids), targets)

    def _permuted(self, packed: Packed, targets: Tensor) -> Tensor:
        assert isinstance(self.encoder, XLNet)
        query = self.encoder.streams(packed, permutation_mask(packed, targets), targets).query
        assert query is not None
        return query


def permutation_mask(packed: Packed, targets: Tensor) -> Tensor:
    """[R, L, L]. Every piece sees the non-targets; a target is seen only by later targets."""
    turns = torch.arange(1, len(targets) + 1, device=targets.device)
    turn = packed.to_grid(torch.zeros_like(packed.ids).index_copy(0, targets, turns))  # [R, L]
    return (turn[:, None, :] > 0) & (turn[:, None, :] >= turn[:, :, None])


def pretrain(config: PretrainConfig) -> dict[str, Any]:
    """Write an encoder folder. A killed run resumes. Returns what its `result.json` holds."""
    out = Path(config.out)
    check_vacant(out)
    with process_group(config.device, config.precision) as runtime:
        torch.manual_seed(config.seed)
        encoder, subwords = load_encoder(config.plm, pretraining=True)
        encoder.gradient_checkpointing = config.gradient_checkpointing
        length = min(config.length, encoder.shape.max_pieces) - 2
        sequences = _sequences(Path(config.text), subwords, length)
        held = set(range(HELD_OUT_EVERY - 1, len(sequences), HELD_OUT_EVERY)[:MAX_HELD_OUT])
        held_out = [sequences[index] for index in sorted(held)]
        train = [pieces for index, pieces in enumerate(sequences) if index not in held]

        model = LanguageModel(encoder, subwords).to(runtime.device)
        schedule = overridden(
            Schedule(3, 32, starting_rate(config.plm, encoder.shape), checkpoints=2), config
        )
        settings = {name: value for name, value in vars(config).items() if name not in INCIDENTAL}
        # Only the same settings and text find this checkpoint again.
        progress = (
            out / f"progress-{digest([settings, encoder_identity(config.plm), sequences])[:12]}"
        )
        before = _held_out_loss(model, held_out, runtime)
        history = fit(
            model,
            train,
            schedule,
            runtime,
            lambda: _held_out_loss(model, held_out, runtime),
            progress,
        )
        result = {
            "sequences": len(train),
            "held_out_loss_before": before.get("held_out_loss"),
            "held_out_loss_after": history.curve[-1].get("held_out_loss"),
            "curve": history.curve,
            "examples_per_second": history.examples / history.seconds,
            **describe_environment(runtime),
        }

        def save() -> None:
            write_json(out / "result.json", result)
            Checkpoint(encoder.shape, encoder.state_dict(), subwords.vocabulary).save(out)
            shutil.rmtree(progress, ignore_errors=True)

        runtime.once(save)
        return result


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
    torch.manual_seed(0)  # the same targets each time; the loop seeds each of its steps itself
    with torch.no_grad(), runtime.autocast():
        total = sum(model.loss(batch).item() for batch in chunked(held_out, 32))
    return {"held_out_loss": total / len(held_out)}
