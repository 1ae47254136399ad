"""The CNN's pretrained channel: a table, and which of its rows each word is the mean of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from rel.encoders import Subwords, load_subwords
from rel.parsers.vectors import read_vectors
from rel.weights.checkpoint import load_checkpoint

WIDTH = 300  # the paper's
MAX_WORDS = 200_000  # of a vector file, which lists frequent words first; the run folder holds them
LENGTH = 5.0  # of a typical row: twice the trained channel's, which did best in cross-validation


@dataclass(frozen=True)
class Lookup:
    """Whole words from a file, or else an encoder's word pieces, which spell any word."""

    words: dict[str, int]
    subwords: Subwords | None = None

    def rows(self, words: Sequence[str]) -> list[list[int]]:
        if self.subwords:
            return self.subwords.split([" " + word for word in words])
        found = (self.words.get(word, self.words.get(word.lower())) for word in words)
        return [[] if row is None else [row] for row in found]


@lru_cache(maxsize=1)  # folds and trials all start from the same table
def encoder_vectors(plm: str) -> tuple[Tensor, Lookup]:
    """An encoder's input embeddings, along their first principal components."""
    checkpoint = load_checkpoint(plm)
    table = checkpoint.tensors["words.weight"]
    table = table - table.mean(0)
    _, components = torch.linalg.eigh(table.T @ table)  # by rising variance
    table = F.normalize(table @ components[:, -WIDTH:]) * LENGTH
    return table, Lookup({}, load_subwords(checkpoint.vocabulary))


def file_vectors(path: Path, wanted: set[str]) -> tuple[Tensor, Lookup]:
    vectors = read_vectors(path, wanted, MAX_WORDS)
    table = torch.from_numpy(vectors.table)
    table *= LENGTH / table.norm(dim=1).median().clamp(min=1e-6)
    return table, Lookup({word: row for row, word in enumerate(vectors.words)})
