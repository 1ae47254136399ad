"""Hold-outs, folds and smaller training sets, which only `split_seed` decides.

A sentence stays on one side with its twins, and so does a document if there are enough of them.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rel.data.direction import in_text_order
from rel.data.fields import folded
from rel.example import Example, Passage
from rel.weights.errors import UserError

_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
_WIDE_SIGNS = re.compile("[\xa1-\xbf\u2000-\u206f\u3000-\u303f،؛؟۔।॥]")


class Split(NamedTuple):
    kept: list[Example]
    held_out: list[Example]
    unit: str  # what stayed on one side: document or sentence


class _Group(NamedTuple):
    order: tuple[int, str, bytes]  # by its rarest label, and at random within that
    members: list[int]
    labels: dict[str | None, int]  # their counts, rarest first


def hold_out(examples: Sequence[Example], fraction: float, split_seed: int) -> Split:
    """Hold out about `fraction` of each class, but never a class's last examples."""
    for unit in _units(examples):
        left, held, seen = Counter(example.label for example in examples), set[int](), 0
        for _, members, labels in _groups(examples, unit, split_seed):
            seen += len(members)
            due = len(held) + len(members) / 2 <= fraction * seen
            if due and all(left[label] > count for label, count in labels.items()):
                held.update(members)
                left.subtract(labels)
        if held and (unit == "sentence" or len(held) >= fraction * len(examples) / 2):
            return _divided(examples, held, unit)
    raise UserError(f"too few different sentences to hold out {fraction:.0%} of them")


def stratified_folds(examples: Sequence[Example], k: int, split_seed: int) -> list[Split]:
    """`k` splits whose held-out parts share out every class evenly and cover each example once."""
    for unit in _units(examples):
        groups = _groups(examples, unit, split_seed)
        if len(groups) >= k and max(len(g.members) for g in groups) * k <= 2 * len(examples):
            break
    if not 2 <= k <= len(groups):
        raise UserError(f"the folds must number from 2 to the {len(groups)} {unit}s, not {k}")
    folds: list[set[int]] = [set() for _ in range(k)]
    counts: list[Counter[str | None]] = [Counter() for _ in range(k)]
    for _, members, labels in groups:
        rarest = next(iter(labels))
        _, _, emptiest = min((counts[n][rarest], len(folds[n]), n) for n in range(k))
        folds[emptiest].update(members)
        counts[emptiest].update(labels)
    return [_divided(examples, fold, unit) for fold in folds]


def nested_part(examples: Sequence[Example], size: int, split_seed: int) -> list[Example]:
    """The first `size` of one order, which starts with every class and then keeps their shares."""
    classes = defaultdict(list)
    for index, x in enumerate(map(in_text_order, examples)):  # the labels as a model learns them
        if not x.skipped:
            classes[x.label].append(
                (shuffle_key(f"{x.e1.span}{x.e2.span}{x.text}", split_seed), index)
            )
    order = sorted(
        ((rank + 0.5) / len(members) if rank else 0, *member)
        for members in classes.values()
        for rank, member in enumerate(sorted(members))
    )
    if not len(classes) <= size <= len(order):
        raise UserError(
            f"--train-size {size}: give from {len(classes)}, one for each label, "
            f"to the {len(order):,} training examples"
        )
    return [examples[index] for index in sorted(index for _, _, index in order[:size])]


def sentences_beside(
    split: Split, sentences: Sequence[Passage], lot: tuple[float, float], split_seed: int
) -> tuple[list[Passage], list[Passage]]:
    """Whole sentences follow their pairs. One with none is held out if its draw is in `lot`."""
    if not sentences:
        return [], []

    def key(row: Example | Passage) -> object:
        return row.document if split.unit == "document" else sentence_letters(row.text)

    held, kept = ({key(example) for example in side} for side in (split.held_out, split.kept))
    sides: tuple[list[Passage], list[Passage]] = [], []
    for sentence in sentences:
        draw = int.from_bytes(shuffle_key(str(own := key(sentence)), split_seed)[:4]) / 2**32
        is_held = own in held or (own not in kept and lot[0] <= draw < lot[1])
        sides[is_held].append(sentence)
    return sides


@lru_cache(maxsize=16)  # a sentence's pairs come one after another
def sentence_letters(text: str) -> bytes:
    """The same for sentences that differ only in case, spacing and punctuation."""
    plain = text.lower() if text.isascii() else _WIDE_SIGNS.sub("", folded(text))
    return plain.encode().translate(None, _ASCII_SIGNS) or text.encode()


def sentence_key(text: str, run_format: int) -> str:
    """What a run folder remembers of a sentence. Format 1 told sentences apart by punctuation."""
    content = folded(text).encode() if run_format == 1 else sentence_letters(text)
    return hashlib.sha256(content).hexdigest()[:12]


def is_among(text: str, keys: Container[str], formats: Iterable[int]) -> bool:
    return any(sentence_key(text, run_format) in keys for run_format in formats)


def shuffle_key(text: str, split_seed: int) -> bytes:
    """A random order that depends on neither the rows' order nor Python's version."""
    return hashlib.sha256(f"{split_seed}:{text}".encode()).digest()


def _units(examples: Sequence[Example]) -> list[str]:
    has_documents = any(example.document for example in examples)
    return ["document", "sentence"] if has_documents else ["sentence"]


def _groups(examples: Sequence[Example], unit: str, split_seed: int) -> list[_Group]:
    totals = Counter(example.label for example in examples)
    rarity = {label: (count, label or "") for label, count in totals.items()}
    groups = []
    for members in _linked(examples, unit == "document"):
        labels: dict[str | None, int] = {}
        for label in sorted((examples[index].label for index in members), key=rarity.__getitem__):
            labels[label] = labels.get(label, 0) + 1
        name = min(map(folded, {examples[index].text for index in members}))
        order = (*rarity[next(iter(labels))], shuffle_key(name, split_seed))
        groups.append(_Group(order, members, labels))
    return sorted(groups)


def _linked(examples: Sequence[Example], by_document: bool) -> list[list[int]]:
    """The indices of the examples that a shared sentence or document ties together."""
    leader = list(range(len(examples)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]  # halves the way for the next search
            index = leader[index]
        return index

    first: dict[object, int] = {}
    for index, example in enumerate(examples):
        sentence = sentence_letters(example.text) or index  # a bad row has no text
        leader[index] = find(first.setdefault(sentence, index))
        if by_document and example.document:
            leader[find(index)] = find(first.setdefault(example.document, index))
    linked = defaultdict(list)
    for index in range(len(examples)):
        linked[find(index)].append(index)
    return list(linked.values())


def _divided(examples: Sequence[Example], held: set[int], unit: str) -> Split:
    kept = [example for index, example in enumerate(examples) if index not in held]
    return Split(kept, [examples[index] for index in sorted(held)], unit)
