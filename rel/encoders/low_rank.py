"""Low-rank changes to frozen linear maps (Hu et al. 2021): cheap to train and small to store."""

import torch
from torch import Tensor, nn


class LowRankLinear(nn.Module):
    """A frozen linear map plus `up @ down`, which starts at zero."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, base.in_features) * base.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(self.base.weight.dtype)  # once, where autocast would do it for each use
        narrow = nn.functional.linear(rows, self.down)
        changed: Tensor = self.base(rows)
        return changed.addmm_(narrow.to(changed), self.up.to(changed).T)

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        self.base.weight += self.up @ self.down
        return self.base


def add_low_rank(module: nn.Module, rank: int) -> None:
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.Linear):
            module.set_submodule(name, LowRankLinear(child, rank))


def merge_low_rank(module: nn.Module) -> None:
    """Fold the changes into plain linear maps, so that they cost nothing to run."""
    for name, child in list(module.named_modules()):
        if isinstance(child, LowRankLinear):
            module.set_submodule(name, child.merged())
