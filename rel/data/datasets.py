"""A data set, checked and split, as training and evaluation take it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from rel.data.direction import carries_direction, in_text_order
from rel.data.fields import folded
from rel.data.pairs import TypePairs, expand, listed_pairs, may_relate
from rel.data.record_rows import good_rows
from rel.data.rows import require_entities
from rel.data.sources import find_source
from rel.data.splits import hold_out, shuffle_key
from rel.example import Example, Passage
from rel.scoring import find_negative
from rel.weights.errors import UserError, located

TEST_FRACTION = 0.2  # of data that has no test split
UNLISTED = "no_relation"  # for a passage's unlisted pairs, if the labels have no negative class

log = logging.getLogger("rel")


@dataclass(frozen=True)
class Dataset:
    name: str
    train: list[Example]
    dev: list[Example]
    test: list[Example]
    metric: str  # semeval2010, semeval2018, tacred or micro
    negative: str | None
    type_pairs: TypePairs | None  # those that held a relation in training; None if untyped


def load_dataset(
    data: str,
    *,
    data_dir: Path | None = None,
    negative: str | None = None,
    dev_fraction: float = 0,
    split_seed: int = 0,
) -> Dataset:
    """Read and check every row."""
    if not 0 <= dev_fraction < 1:
        raise UserError(f"--dev-fraction must be at least 0 and under 1, not {dev_fraction}")
    source = find_source(data, data_dir)
    rows = {split: list(good_rows(read())) for split, read in source.splits.items()}
    labels = _checked_labels(chain(*rows.values()))
    directed = carries_direction(labels)
    train, dev, test = (_pairs(rows.get(split, []), directed) for split in ("train", "dev", "test"))

    with located(data):
        if not train:
            raise UserError("there are no pairs to train on")
        if "test" in rows and not test:
            raise UserError("the test file has no pairs; remove it to have a test part held out")
        negative = _negative(labels, negative, chain(train, dev, test))
        if not test:
            train, test = hold_out(train, TEST_FRACTION, split_seed)
        if dev_fraction and dev:
            log.warning("%s has its own dev split, so --dev-fraction is not used.", data)
        elif dev_fraction:
            train, dev = hold_out(train, dev_fraction, split_seed)
        type_pairs = _type_pairs(train, negative, directed)
        train, dev, test = (_with_negatives(x, negative, type_pairs) for x in (train, dev, test))
        _check_classes(train, dev + test, directed, negative)
    return Dataset(source.name, train, dev, test, source.metric, negative, type_pairs)


def load_test(
    data: str,
    *,
    data_dir: Path | None = None,
    negative: str | None = None,
    type_pairs: TypePairs | None = None,
    split_seed: int = 0,
) -> Dataset:
    """The test split alone, or all of a single file. Pass the model's own settings."""
    source = find_source(data, data_dir)
    held_out = not source.single_file and "test" not in source.splits
    read = source.splits.get("test") or source.splits.get("train")
    if read is None:
        raise UserError(f"{data}: the folder has no test file")
    rows = list(good_rows(read()))
    labels = _checked_labels(rows)
    test = _pairs(rows, carries_direction(labels))
    with located(data):
        if not test:
            raise UserError("there are no pairs to evaluate")
        negative = negative or _negative(labels, None, test)
        if held_out:
            _, test = hold_out(test, TEST_FRACTION, split_seed)
    test = _with_negatives(test, negative, type_pairs)
    return Dataset(source.name, [], [], test, source.metric, negative, type_pairs)


def thinned(dataset: Dataset, ratio: float | None, split_seed: int) -> Dataset:
    """With at most `ratio` negatives for each positive, in the training split alone."""
    if ratio is None:
        return dataset
    if not ratio > 0:
        raise UserError(f"--negative-ratio must be above 0, not {ratio}")
    if dataset.negative is None:
        raise UserError("--negative-ratio needs a negative class; name it with --negative")
    negatives = [example.id for example in dataset.train if example.label == dataset.negative]
    negatives.sort(key=lambda example_id: shuffle_key(example_id, split_seed))
    wanted = min(len(negatives), ratio * (len(dataset.train) - len(negatives)))
    dropped = set(negatives[max(1, round(wanted)) :])
    return replace(
        dataset, train=[example for example in dataset.train if example.id not in dropped]
    )


def all_examples(data: str, *, data_dir: Path | None = None) -> Iterator[Example]:
    """Every row in input order. A passage gives its listed relations, or else all its pairs."""
    for read in find_source(data, data_dir).splits.values():
        for row in good_rows(read()):
            if isinstance(row, Example):
                yield row
            elif row.relations:
                yield from listed_pairs(row)
            else:
                yield from expand(row, both_orders=True, type_pairs=None, negative=None)


def _checked_labels(rows: Iterable[Example | Passage]) -> list[str]:
    """Refuse rows with no label, and two labels that are surely one misspelt."""
    places: dict[str, str] = {}
    for row in rows:
        if isinstance(row, Passage):
            require_entities(row)
            if row.relations is None:
                raise UserError(f"{row.where}: the row has no `relations`; give [] if none holds")
            for _, _, label in row.relations:
                places.setdefault(label, row.where)
        elif row.label is None:
            raise UserError(f"{row.where}: the row has no label (in a field or column `label`)")
        else:
            places.setdefault(row.label, row.where)
    spellings: dict[str, str] = {}
    for label, where in places.items():
        if (first := spellings.setdefault(folded(label), label)) != label:
            raise UserError(
                f"{where}: the label {label!r} differs from {first!r} ({places[first]}) only in "
                "case, spacing or Unicode form; spell them alike"
            )
    return sorted(places)


def _pairs(rows: list[Example | Passage], directed: bool) -> list[Example]:
    """A split's examples. Unlisted pairs have no label until `_with_negatives` gives them one."""
    _check_ids(rows)
    examples: list[Example] = []
    for row in rows:
        if isinstance(row, Example):
            examples.append(row)
        else:
            examples += expand(row, both_orders=not directed, type_pairs=None, negative=None)
    _check_ids(examples)
    return examples


def _check_ids(rows: Iterable[Example | Passage]) -> None:
    seen: dict[str, Example | Passage] = {}
    for row in rows:
        if (first := seen.setdefault(row.id, row)) is not row:
            raise UserError(f"{row.where}: the id {row.id!r} is already used at {first.where}")


def _negative(labels: list[str], asked: str | None, examples: Iterable[Example]) -> str | None:
    if any(example.label is None for example in examples):
        if asked and asked not in labels and not find_negative(labels):
            return asked  # a name for the unlisted pairs
        return find_negative(labels, asked) or UNLISTED
    return find_negative(labels, asked)


def _type_pairs(train: list[Example], negative: str | None, directed: bool) -> TypePairs | None:
    pairs = {
        (example.e1.type, example.e2.type)
        for example in train
        if example.label not in (None, negative) and example.e1.type and example.e2.type
    }
    if directed:  # such pairs are read in text order, whichever argument comes first
        pairs |= {(second, first) for first, second in pairs}
    return frozenset(pairs) or None


def _with_negatives(
    examples: list[Example], negative: str | None, type_pairs: TypePairs | None
) -> list[Example]:
    kept = []
    for example in examples:
        possible = may_relate(example.e1, example.e2, type_pairs)
        if not example.label:
            kept += [replace(example, label=negative)] * possible
        else:
            kept.append(
                replace(example, findable=False) if example.findable and not possible else example
            )
    return kept


def _check_classes(
    train: list[Example], held_out: list[Example], directed: bool, negative: str | None
) -> None:
    if directed:
        train, held_out = list(map(in_text_order, train)), list(map(in_text_order, held_out))
        for example in train:
            if example.label != negative and not carries_direction([str(example.label)]):
                raise UserError(
                    f"{example.where}: the label {example.label!r} has no direction, though others "
                    "have; end it in (e1,e2) or (e2,e1), or name it with --negative"
                )
    known = {example.label for example in train}
    if len(known) < 2:
        raise UserError(f"training needs two or more labels, but found {sorted(map(str, known))}")
    unseen = [example for example in held_out if example.label not in known]
    places = {example.label: example.where for example in reversed(unseen)}
    for label, count in Counter(example.label for example in unseen).items():
        log.warning(
            "%s: the label %r is not in the training data; its %d example(s) will count as missed.",
            places[label],
            label,
            count,
        )
