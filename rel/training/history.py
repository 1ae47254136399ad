"""What a training run has done so far, and which of its checkpoints it would choose."""

from dataclasses import dataclass, field

from torch import Tensor

Point = dict[str, float]  # step, epoch, checkpoint, loss, and the validation figures


@dataclass
class History:
    step: int = 0
    examples: int = 0
    seconds: float = 0.0  # in training steps, without validation and saving
    curve: list[Point] = field(default_factory=list)
    kept: dict[int, dict[str, Tensor]] = field(default_factory=dict)  # chosen weights, by step

    def choose(self, select: str | None, patience: int = 0) -> tuple[Point, bool]:
        """The first best point before patience runs out, and whether it has run out."""
        if select is None:
            return self.curve[-1], False
        best = 0
        for index, point in enumerate(self.curve):
            if point[select] > self.curve[best][select]:
                best = index
            elif patience and index - best >= patience:
                return self.curve[best], True
        return self.curve[best], False
