"""The one training loop, which serves the classifiers, the parsers and pretraining."""

from rel.training.history import History
from rel.training.loop import fit
from rel.training.schedule import Schedule

__all__ = ["History", "Schedule", "fit"]
