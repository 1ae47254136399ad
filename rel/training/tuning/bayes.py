"""Which settings to try next: a Gaussian process and expected improvement."""

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rel.models.space import Candidate, Space

RANDOM_TRIALS = 8  # before the process has enough to go on
CANDIDATES = 2000


class GaussianProcess:
    """A Matérn 5/2 kernel with a length for each coordinate, fitted by its marginal likelihood."""

    def __init__(self, points: Tensor, values: Tensor, steps: int = 60) -> None:
        self.points, self.values = points, values
        self.log_lengths = points.new_zeros(points.shape[1], requires_grad=True)
        self.log_noise = points.new_tensor(-3.0, requires_grad=True)
        for _ in range(steps):
            factor = self._factor()
            whitened = torch.linalg.solve_triangular(factor, values[:, None], upper=False)
            misfit = whitened.square().sum() / 2 + factor.diagonal().log().sum()
            prior = self.log_lengths.square().sum() / 2 + (self.log_noise + 3).square() / 8
            parameters = self.log_lengths, self.log_noise
            for parameter, slope in zip(
                parameters, torch.autograd.grad(misfit + prior, parameters), strict=True
            ):
                parameter.data -= 0.05 * slope.clamp(-2, 2)

    def kernel(self, left: Tensor, right: Tensor) -> Tensor:
        gaps = (left[:, None] - right) / self.log_lengths.exp()
        distance = (5 * gaps.square().sum(2) + 1e-12).sqrt()
        return (1 + distance + distance**2 / 3) * (-distance).exp()

    def _factor(self) -> Tensor:
        noise = (self.log_noise.exp() + 1e-6) * torch.eye(len(self.points))
        return torch.linalg.cholesky(self.kernel(self.points, self.points) + noise)

    @torch.no_grad()
    def predict(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation at each point."""
        cross = self.kernel(self.points, points)  # [known, new]
        weights = torch.cholesky_solve(cross, self._factor())
        return self.values @ weights, (1 - (cross * weights).sum(0)).clamp(min=1e-12).sqrt()


def expected_improvement(mean: Tensor, deviation: Tensor, best: Tensor) -> Tensor:
    z = (mean - best) / deviation
    return deviation * (z * torch.special.ndtr(z) + (-z * z / 2).exp() / math.sqrt(2 * math.pi))


def suggest(
    space: Space, tried: Sequence[Candidate], scores: Sequence[float], seed: int
) -> Candidate:
    """Depends only on its arguments, so a resumed search goes on as an unbroken one would."""
    chooser = random.Random(f"{seed}/{len(tried)}")

    def anywhere() -> Candidate:
        return {name: axis.value(chooser.random()) for name, axis in space.items()}

    def near(settings: Any) -> Candidate:
        moved = {
            name: axis.value(min(max(chooser.gauss(axis.unit(settings[name]), 0.1), 0), 1))
            for name, axis in space.items()
        }
        return moved | {name: v for name, v in anywhere().items() if chooser.random() < 0.1}

    def located(settings: Sequence[Any]) -> Tensor:
        rows = [
            [x for name, axis in space.items() for x in axis.coordinates(s[name])] for s in settings
        ]
        return torch.tensor(rows, dtype=torch.float64)

    if len(tried) < RANDOM_TRIALS:
        return anywhere()
    raw = torch.tensor(scores, dtype=torch.float64)
    floored = raw.clamp(min=raw.quantile(0.2))  # a few failures would flatten all the good trials
    process = GaussianProcess(located(tried), (floored - floored.mean()) / (floored.std() + 1e-9))
    leaders = [tried[index] for index in raw.argsort(descending=True, stable=True)[:3].tolist()]
    candidates = [near(chooser.choice(leaders)) if n % 2 else anywhere() for n in range(CANDIDATES)]
    candidates = [settings for settings in candidates if settings not in tried] or candidates
    best = process.predict(process.points)[0].max()
    return candidates[
        int(expected_improvement(*process.predict(located(candidates)), best).argmax())
    ]
