"""Packed sequences in one of a few fixed shapes, as a CUDA graph needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from rel.encoders.packing import Packed, pack, same_owner

SHORTEST_ROW = 64


class FixedGrid(NamedTuple):
    """Every cell is a piece. What a row has to spare is one more sequence, which nobody reads."""

    ids: Tensor  # [R, L]
    positions: Tensor  # [R, L]
    bounds: Tensor  # [most + R + 1], where sequences begin; those at the end are empty

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], most: int) -> tuple["FixedGrid", list[int]]:
        """For at most `most` sequences. Also gives where each begins in the flattened grid."""
        length = max(SHORTEST_ROW, 1 << (max(map(len, sequences)) - 1).bit_length())
        packed = pack(sequences, row_multiple=length)
        used = len(packed.visible)
        step = max(2, (1 << used.bit_length()) // 8)  # at most four sizes an octave
        rows = used + -used % step
        ids, positions = (
            F.pad(packed.to_grid(values), (0, 0, 0, rows - used))
            for values in (packed.ids, packed.positions)
        )
        starts = packed.cells[packed.starts].tolist()
        ends = [start + len(sequence) for start, sequence in zip(starts, sequences, strict=True)]
        bounds = sorted({*ends, *range(0, ids.numel() + 1, length)})
        bounds += bounds[-1:] * (most + rows + 1 - len(bounds))
        return cls(ids, positions, torch.tensor(bounds, dtype=torch.int32)), starts

    def packed(self) -> Packed:
        cells = torch.arange(self.ids.numel(), device=self.ids.device)
        owners = (cells[:, None] >= self.bounds).sum(1).view_as(self.ids)
        ids, positions = self.ids.flatten(), self.positions.flatten()
        return Packed(ids, positions, cells, same_owner(owners), starts=[], bounds=self.bounds)
