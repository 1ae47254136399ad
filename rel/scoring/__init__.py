"""Scores of predicted labels: one counting core, with the official rules of each task on top."""

from rel.scoring.counting import Scores
from rel.scoring.files import format_answers, score_files
from rel.scoring.metrics import METRICS, score
from rel.scoring.negative import find_negative
from rel.scoring.text import format_scores

__all__ = [
    "METRICS",
    "Scores",
    "find_negative",
    "format_answers",
    "format_scores",
    "score",
    "score_files",
]
