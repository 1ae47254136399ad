"""Sequences laid end to end, so that matrix products spend nothing on padding.

Shapes in this package: T pieces in all, H width, A heads of width D, and for attention a grid of
R rows by L cells. Several short sequences share a row of the grid, and a mask keeps them apart.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from rel.runtime import to_device


@dataclass(frozen=True)
class Packed:
    ids: Tensor  # [T]
    positions: Tensor  # [T], from 0 in each sequence
    cells: Tensor  # [T], each piece's place in the flattened grid
    visible: Tensor  # [R, 1, L, L], whether two cells hold the same sequence
    starts: list[int]  # where each sequence begins in T
    segments: Tensor | None = None  # [T], for XLNet
    bounds: Tensor | None = None  # of a `FixedGrid`, for flash attention
    reach: int = 0  # if `positions` skip pieces that were pruned away: the longest whole sequence

    def to_grid(self, values: Tensor, pieces: Tensor | None = None) -> Tensor:
        """[T, ...] -> [R, L, ...]; other cells repeat the first. `values` may be only `pieces`."""
        sources = self._all_sources if pieces is None else self._sources(self.cells[pieces])
        return values.index_select(0, sources).unflatten(0, (len(self.visible), -1))

    def from_grid(self, grid: Tensor, pieces: Tensor | None = None) -> Tensor:
        """[R, A, L, D] -> [T, H], or only the rows of `pieces`."""
        flat = grid.transpose(1, 2).flatten(2).flatten(0, 1)  # [R * L, H]
        return flat.index_select(0, self.cells if pieces is None else self.cells[pieces])

    @cached_property
    def _all_sources(self) -> Tensor:
        return self._sources(self.cells)

    def _sources(self, cells: Tensor) -> Tensor:
        """[R * L], the row that each cell copies: gathering rows is faster than scattering."""
        rows, _, length, _ = self.visible.shape
        numbers = torch.arange(len(cells), device=cells.device)
        return cells.new_zeros(rows * length).index_copy_(0, cells, numbers)


def pack(
    sequences: Sequence[Sequence[int]],
    device: torch.device | str = "cpu",
    share_rows: bool = True,
    row_multiple: int = 8,  # fewer shapes, so fewer kernels to compile
) -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences])
    starts = lengths.cumsum() - lengths
    row_length = -(-int(lengths.max()) // row_multiple) * row_multiple
    if share_rows:
        first_cells = np.array(_fill_rows(lengths.tolist(), row_length))
    else:
        first_cells = np.arange(len(lengths)) * row_length
    positions = np.arange(lengths.sum()) - starts.repeat(lengths)
    cells = first_cells.repeat(lengths) + positions
    # Empty cells see one another, so that no softmax is over nothing.
    owners = np.full((cells.max() // row_length + 1, row_length), -1)
    owners.flat[cells] = np.arange(len(lengths)).repeat(lengths)
    ids = np.fromiter(chain.from_iterable(sequences), np.int64, len(cells))
    return Packed(
        ids=to_device(ids, device),
        positions=to_device(positions, device),
        cells=to_device(cells, device),
        visible=same_owner(to_device(owners, device)),
        starts=starts.tolist(),
    )


def same_owner(owners: Tensor) -> Tensor:
    """[R, L] -> [R, 1, L, L]."""
    return owners[:, None, :, None] == owners[:, None, None, :]


def _fill_rows(lengths: list[int], row_length: int) -> list[int]:
    """Each sequence's first cell: longest first, each into the fullest row that has room."""
    first_cells = [0] * len(lengths)
    gaps: list[tuple[int, int]] = []  # (free cells, row), sorted
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        place = bisect_left(gaps, (lengths[index], 0))
        free, row = gaps.pop(place) if place < len(gaps) else (row_length, len(gaps))
        first_cells[index] = (row + 1) * row_length - free
        insort(gaps, (free - lengths[index], row))
    return first_cells
