"""The settings to search, and their coordinates for the Gaussian process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Settings = dict[str, Any]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def value(self, unit: float) -> float:
        """From a point in [0, 1]."""
        value = (
            self.low * (self.high / self.low) ** unit
            if self.log
            else self.low + (self.high - self.low) * unit
        )
        return round(value) if self.whole else float(f"{value:.3g}")

    def unit(self, value: float) -> float:
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def coordinates(self, value: float) -> list[float]:
        return [self.unit(value)]


@dataclass(frozen=True)
class Choice:
    values: Sequence[str]

    def value(self, unit: float) -> str:
        return self.values[min(int(unit * len(self.values)), len(self.values) - 1)]

    def unit(self, value: str) -> float:
        return (self.values.index(value) + 0.5) / len(self.values)

    def coordinates(self, value: str) -> list[float]:
        return [0.7 * (value == other) for other in self.values]  # any two lie about 1 apart


class Filters(Choice):
    def coordinates(self, value: str) -> list[float]:
        """Similar sets of sizes lie close together."""
        sizes = [int(size) for size in value.split("-")]
        return [(sum(sizes) / len(sizes) - 3) / 6, (len(sizes) - 1) / 2]


Space = dict[str, Range | Choice]

FILTERS = ["-".join(map(str, range(low, low + n))) for n in (1, 2, 3) for low in range(3, 11 - n)]
SPACES: dict[str, Space] = {
    "cnn": {  # section 4.2 of the paper
        "filters": Filters(FILTERS),
        "feature_maps": Range(10, 1000, log=True, whole=True),
        "activation": Choice(("sigmoid", "relu", "tanh", "softplus", "identity")),
        "pooling": Choice(("max", "avg")),
        "max_norm": Range(1e-4, 1e2, log=True),
        "lr": Range(1e-6, 1e-2, log=True),
        "keep": Range(0.1, 1),
    },
    "rbert": {
        "lr": Range(1e-5, 1e-3, log=True),
        "epochs": Range(2, 10, whole=True),
        "batch_size": Range(8, 64, log=True, whole=True),
    },
}
