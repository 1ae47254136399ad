"""The one training loop, which serves the classifiers, the parsers and pretraining."""

from rel.schedule import Schedule
from rel.training.history import History
from rel.training.loop import fit

__all__ = ["History", "Schedule", "fit"]
