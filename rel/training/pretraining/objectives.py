"""The pretraining losses: masked words for BERT, and permutations for XLNet."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.encoders import Encoder, Packed, Subwords
from rel.encoders.xlnet import XLNet

MASKED_SHARE = 0.15  # BERT's
PERMUTED_SHARE = 1 / 6  # XLNet predicts only the end of each order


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
