"""Dropout that draws one number a call on a CPU, where drawing is most of its cost."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

OFFSETS = 2**20  # the different masks of each size


class Dropout(nn.Dropout):
    """The mask is a window, at a random offset, on a long mask that is drawn once."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and values.is_cpu):
            return F.dropout(values, self.p, self.training)
        count, offset = values.numel(), int(torch.randint(OFFSETS, ()))
        mask = _long_mask(max(count, OFFSETS).bit_length(), self.p, values.dtype)
        return values * mask[offset : offset + count].view(values.shape)


@lru_cache(maxsize=16)
def _long_mask(bits: int, p: float, dtype: torch.dtype) -> Tensor:
    """Its own seed makes it the same in a resumed run. The mean is 1 despite rounding."""
    scale = torch.tensor(1 / (1 - p), dtype=dtype)
    draws = torch.rand(2**bits + OFFSETS, generator=torch.Generator().manual_seed(bits))
    return (draws < 1 / scale.item()) * scale
