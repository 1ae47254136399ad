"""`model.encode`: what a model makes of a pair, before any rule turns that into an answer."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rel.data.direction import flipped, is_reversed
from rel.data.streaming import CHUNK, chunked
from rel.example import BadRow, Example, Row
from rel.inference.predictor import Predictor
from rel.weights.errors import UserError


class PairVectors(NamedTuple):
    vectors: np.ndarray  # [rows, width], the input of the model's last layer
    logits: np.ndarray  # [rows, labels]
    labels: list[str]


def encode_rows(predictor: Predictor, rows: Iterable[Row]) -> PairVectors:
    if len(predictor.runs) > 1:
        raise UserError("an ensemble has no one vector for a pair; load a single run")
    labels = predictor.labels.answerable
    width = predictor.first.network.classifier.in_features
    parts = [(np.empty((0, width), np.float32), np.empty((0, len(labels)), np.float32))]
    for pairs in chunked(map(_pair, rows), CHUNK):
        vectors, logits = _through_network(predictor, pairs)
        parts.append((vectors, _by_own_order(predictor, pairs, logits)))
    vectors, logits = map(np.concatenate, zip(*parts, strict=True))
    return PairVectors(vectors, logits, labels)


def _pair(row: Row) -> Example:
    if isinstance(row, Example):
        return row
    cause = row.cause if isinstance(row, BadRow) else "encode needs a row that marks e1 and e2"
    raise UserError(f"{row.where}: {cause}")


def _through_network(predictor: Predictor, pairs: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    network, (source,) = predictor.first.network, predictor.sources.values()
    inputs = network.encode(predictor.labels.as_read(source.attach(pairs)))
    batches, vectors, thread = list(network.batches(inputs)), [], threading.get_ident()

    def keep(_: nn.Module, arguments: tuple[Tensor]) -> None:
        if threading.get_ident() == thread:  # another may be predicting with the same model
            vectors.append(arguments[0])

    hook = network.classifier.register_forward_pre_hook(keep)
    with hook, torch.inference_mode(), predictor.runtime.autocast():
        logits = [network([inputs[index] for index in batch]) for batch in batches]
    order = np.argsort(np.concatenate(batches))
    first, second = (torch.cat(parts).float().cpu().numpy()[order] for parts in (vectors, logits))
    return first, second


def _by_own_order(predictor: Predictor, pairs: Sequence[Example], logits: np.ndarray) -> np.ndarray:
    """Labels that carry a direction are read in text order, and named by the row's e1 and e2."""
    labels = predictor.labels
    columns = labels.answerable
    straight = [columns.index(name) for name in labels.names]
    turned = [columns.index(flipped(name)) for name in labels.names]
    found = np.full((len(pairs), len(columns)), -np.inf, np.float32)
    for row, pair, scores in zip(found, pairs, logits, strict=True):
        row[turned if labels.directed and is_reversed(pair) else straight] = scores
    return found
