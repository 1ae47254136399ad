"""Batches that are sized in tokens, for every network in the project."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def token_batches(
    items: Iterable[T], size_of: Callable[[T], int], budget: int, padded: bool = False
) -> Iterator[list[T]]:
    """Cut the items, in their order, before each one that would take a batch past the budget.

    padded: every item of a batch costs as much as its largest.
    """
    batch: list[T] = []
    total = largest = 0
    for item in items:
        size = size_of(item)
        cost = (len(batch) + 1) * max(largest, size) if padded else total + size
        if batch and size and cost > budget:
            yield batch
            batch, total, largest = [], 0, 0
        batch.append(item)
        total, largest = total + size, max(largest, size)
    if batch:
        yield batch
