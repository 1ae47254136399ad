"""The values that a search tries, and their coordinates for the Gaussian process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Candidate = dict[str, Any]  # a value for each setting of a space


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


Space = dict[str, Range | Choice]
