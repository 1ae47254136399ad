"""A data set, checked and split, as training and evaluation take it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rel.data.bad_rows import BadRows
from rel.data.candidates import TypePairs, labelled_pairs, within_types
from rel.data.direction import carries_direction, in_text_order, is_reversed
from rel.data.gold import BAD_ROW, check_symmetric, choose_negative, read_gold
from rel.data.settings import TEST_FRACTION, DataSettings
from rel.data.sources import SPLITS, Source, find_source
from rel.data.splits import hold_out, nested_part, sentences_beside, shuffle_key
from rel.example import Example, Passage
from rel.scoring.matching import Judgement
from rel.scoring.metrics import score_judgements
from rel.weights.errors import UserError, located
from rel.weights.storage import digest

log = logging.getLogger("rel")

RARE_ORDER = 0.1  # a share of the training examples
NO_LABEL = "it has no label, and there is no negative class"


@dataclass(frozen=True)
class Dataset:
    """Any split may hold gold that no model reads. It is `skipped`, and counts as missed."""

    name: str
    train: list[Example]
    dev: list[Example]
    test: list[Example]
    metric: str
    negative: str | None
    type_pairs: TypePairs | None  # those that held a relation in training; None if untyped
    symmetric: tuple[str, ...] = ()
    is_named: bool = False  # a published set, which is always scored whole
    bad_rows: Counter[str] = field(default_factory=Counter)  # by the split of their file
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)  # by split and reason
    origins: dict[str, str] = field(default_factory=dict)  # how a held-out split was made
    # For a model that finds entities: each split's sentences, those without a pair too.
    sentences: dict[str, list[Passage]] = field(default_factory=lambda: {s: [] for s in SPLITS})
    earlier_types: TypePairs | None = None  # those of the run that training starts from
    obstacle: str | None = None  # why it cannot be trained on, though it can be inspected


def load_dataset(data: str, **settings: Any) -> Dataset:
    """For training, by the names of the flags."""
    given = DataSettings.given(data=data, **settings)
    return trainable(build_dataset(find_source(given.data, given.data_dir), given))


def load_test(data: str, **settings: Any) -> Dataset:
    given = DataSettings.given(data=data, **settings)
    return build_test(find_source(given.data, given.data_dir), given)


def build_dataset(
    source: Source,
    settings: DataSettings,
    earlier_types: TypePairs | None = None,
    earlier_labels: Sequence[str] = (),
) -> Dataset:
    """Read and check every row, and hold out the splits that the data lacks.

    The earlier types and labels are those of `--start-from`.
    """
    gold = read_gold(source, list(source.splits), settings)
    splits, origins = {split: gold.splits.get(split, []) for split in SPLITS}, {}
    splits["train"] = _readable(splits["train"])
    sentences = {split: gold.sentences.get(split, []) for split in SPLITS}
    lots = {"test": (0.0, settings.test_fraction), "dev": (1 - settings.dev_fraction, 1.0)}
    with located(settings.data):
        check_symmetric(gold, settings, earlier_labels)
        negative = choose_negative(gold, source, settings)
        if "test" in gold.splits and not splits["test"]:
            raise UserError("the test file has no pairs; remove it to have a test part held out")
    obstacle = None if splits["train"] else "there are no pairs to train on"
    for split, fraction in ("test", settings.test_fraction), ("dev", settings.dev_fraction):
        if splits[split] and fraction != DataSettings.defaults()[f"{split}_fraction"]:
            log.warning(
                "%s has its own %s split, so --%s-fraction is not used.", source.name, split, split
            )
        elif fraction and not splits[split] and not obstacle:
            try:
                parts = hold_out(splits["train"], fraction, settings.split_seed)
                splits["train"], splits[split], unit = parts
                sentences["train"], sentences[split] = sentences_beside(
                    parts, sentences["train"], lots[split], settings.split_seed
                )
                origins[split] = f"held out by {unit}, with --{split}-fraction {fraction:g}"
            except UserError as error:
                obstacle = str(error)
    dataset = Dataset(
        name=source.name,
        train=splits["train"],
        dev=splits["dev"],
        test=splits["test"],
        metric=settings.metric or source.metric,
        negative=negative,
        type_pairs=None,
        symmetric=gold.symmetric,
        is_named=source.is_named,
        bad_rows=gold.bad_rows,
        left_out=Counter(
            {(s, "it repeats a relation of its row"): n for s, n in gold.repeats.items()}
        ),
        origins=origins,
        earlier_types=earlier_types,
        sentences=sentences,
    )
    dataset = with_own_types(dataset)
    if settings.train_size and not obstacle:  # after the types, so that all sizes share a test set
        part = nested_part(dataset.train, settings.train_size, settings.split_seed)
        dataset = replace(dataset, train=part)
    _check_metric(dataset)
    if settings.finds_entities and not all(x.of_passage or x.skipped for x in dataset.train):
        obstacle = "--model joint needs rows that list all their `entities`, not one pair each"
    obstacle = obstacle or _class_problem(dataset)
    return replace(dataset, obstacle=obstacle and f"{settings.data}: {obstacle}")


def build_test(
    source: Source,
    settings: DataSettings,
    type_pairs: TypePairs | None = None,
    directed: bool | None = None,
) -> Dataset:
    """The test split alone, or all of a single file, paired as by the model of these settings."""
    split = "test" if "test" in source.splits else "train"
    if split not in source.splits:
        raise UserError(f"{settings.data}: the folder has no test file")
    gold = read_gold(source, [split], settings, directed)
    test, sentences, bad_rows = gold.splits[split], gold.sentences[split], gold.bad_rows[split]
    with located(settings.data):
        negative = settings.negative or choose_negative(gold, source, settings)
        if test and split == "train" and not source.single_file:
            fraction = settings.test_fraction or TEST_FRACTION
            parts = hold_out(_readable(test), fraction, settings.split_seed)
            test, bad_rows = parts.held_out, 0
            _, sentences = sentences_beside(parts, sentences, (0, fraction), settings.split_seed)
        metric = settings.metric or source.metric
        dataset = Dataset(source.name, [], [], test, metric, negative, None, gold.symmetric)
        dataset = _with_types(replace(dataset, is_named=source.is_named), type_pairs)
        if not dataset.test:
            raise UserError("there are no pairs to evaluate")
    _check_metric(dataset)
    return replace(
        dataset,
        bad_rows=Counter(test=bad_rows),
        sentences=dataset.sentences | {"test": sentences},
    )


def trainable(dataset: Dataset) -> Dataset:
    if dataset.obstacle:
        raise UserError(dataset.obstacle)
    return dataset


def with_own_types(dataset: Dataset) -> Dataset:
    """Skip the pairs whose types hold no relation in its training split, which may be a fold's."""
    directed = carries_direction({str(example.label) for example in dataset.train})
    pairs = set(dataset.earlier_types or ())
    for x in dataset.train:
        if x.label not in (None, dataset.negative) and x.e1.type and x.e2.type and not x.skipped:
            pairs.add((x.e1.type, x.e2.type))
            if directed or x.label in dataset.symmetric:  # either may then come first
                pairs.add((x.e2.type, x.e1.type))
    return _with_types(dataset, frozenset(pairs) or None)


def for_training(dataset: Dataset, settings: DataSettings) -> Dataset:
    """With a training split of what the model learns from, and of nothing else."""
    train = [example for example in dataset.train if not example.skipped]
    if dataset.symmetric and not carries_direction({str(example.label) for example in train}):
        train = _in_both_orders(train, dataset)
    if settings.negative_ratio is not None:
        train = _thinned(train, dataset.negative, settings.negative_ratio, settings.split_seed)
    return replace(dataset, train=train)


def examples_hash(examples: Iterable[Example]) -> str:
    """Of the ids, texts, entities and labels, in order."""
    return digest(
        [
            (x.id, x.text, x.label, [(e.start, e.end, e.type) for e in (x.e1, x.e2)])
            for x in examples
        ]
    )


def all_examples(source: Source, skip_bad_rows: bool = False) -> Iterator[Example]:
    """Every row in input order. A passage gives its listed relations, or else all its pairs."""
    rows = (row for read in source.splits.values() for row in read())
    for row in BadRows(skip_bad_rows or source.skips_bad_rows).good(rows):
        is_listed = isinstance(row, Passage) and row.relations
        for pair in labelled_pairs(row, both_orders=True) if isinstance(row, Passage) else [row]:
            if pair.skipped and pair.label:
                log.warning("%s: %s has no path, as %s.", pair.where, pair.id, pair.skipped)
            elif not pair.skipped and (pair.label or not is_listed):
                yield pair


def _readable(train: list[Example]) -> list[Example]:
    """A bad training row is skipped before any part is held out."""
    return [example for example in train if example.skipped != BAD_ROW]


def _with_types(dataset: Dataset, type_pairs: TypePairs | None) -> Dataset:
    """Unlisted pairs become negatives, but are left out if prediction would skip them."""
    negative, left_out = dataset.negative, Counter(dataset.left_out)
    splits: dict[str, Any] = {split: [] for split in SPLITS}
    for split, kept in splits.items():
        for example in getattr(dataset, split):
            pair = within_types(example, type_pairs) if example.of_passage else example
            if pair.label is None and negative is None:
                left_out[split, NO_LABEL] += 1
            elif pair.of_passage and pair.skipped and pair.label in (None, negative):
                left_out[split, pair.skipped] += 1
            else:
                kept.append(pair if pair.label else replace(pair, label=negative))
    return replace(dataset, **splits, type_pairs=type_pairs, left_out=left_out)


def _in_both_orders(train: list[Example], dataset: Dataset) -> list[Example]:
    """A symmetric relation is listed once, but holds for the reversed pair too.

    If one order is rare, it alone would then give that label away. So the other rows are
    reversed as well, as negatives; with no negative class, nothing is.
    """

    def place(x: Example) -> tuple[object, ...]:
        return x.text, x.e1, x.e2

    def mirror(x: Example, label: str | None) -> Example:
        return replace(x, id=f"{x.id} reversed", e1=x.e2, e2=x.e1, label=label)

    mirrors = [mirror(x, x.label) for x in train if x.label in dataset.symmetric]
    taken = set(map(place, mirrors))
    kept = [x for x in train if x.label != dataset.negative or place(x) not in taken]
    if min(count := sum(map(is_reversed, train)), len(train) - count) < RARE_ORDER * len(train):
        if dataset.negative is None:
            return train
        taken.update(map(place, train))
        others = (mirror(x, dataset.negative) for x in kept if not x.of_passage)
        mirrors += [x for x in others if place(x) not in taken]
    return kept + mirrors


def _thinned(train: list[Example], negative: str | None, ratio: float, seed: int) -> list[Example]:
    """With at most `ratio` negatives for each positive."""
    if not ratio > 0:
        raise UserError(f"--negative-ratio must be above 0, not {ratio}")
    if negative is None:
        raise UserError("--negative-ratio needs a negative class; name it with --negative")
    negatives = [example.id for example in train if example.label == negative]
    negatives.sort(key=lambda example_id: shuffle_key(example_id, seed))
    wanted = min(len(negatives), ratio * (len(train) - len(negatives)))
    dropped = set(negatives[max(1, round(wanted)) :])
    return [example for example in train if example.id not in dropped]


def _check_metric(dataset: Dataset) -> None:
    """A task's metric takes only its own labels, which should not show after the training."""
    places = {x.label: x.where for split in SPLITS for x in reversed(getattr(dataset, split))}
    if labels := [Judgement("", label, where) for label, where in places.items()]:
        score_judgements(labels, labels, dataset.metric, dataset.negative)


def _class_problem(dataset: Dataset) -> str | None:
    train: Sequence[Example] = [example for example in dataset.train if not example.skipped]
    held_out = [example for example in dataset.dev + dataset.test if not example.skipped]
    places = {str(example.label): example.where for example in reversed(train)}
    if carries_direction(places):
        train, held_out = list(map(in_text_order, train)), list(map(in_text_order, held_out))
        for label, where in places.items():
            if label not in (dataset.negative, *dataset.symmetric) and not carries_direction(
                [label]
            ):
                return (
                    f"{where}: the label {label!r} has no direction, though others have; end it "
                    "in (e1,e2) or (e2,e1), or name it with --negative or --symmetric"
                )
    known = {example.label for example in train}
    if len(known) < 2:
        return f"training needs two or more labels, but found {sorted(map(str, known))}"
    unseen = [example for example in held_out if example.label not in known]
    first = {example.label: example.where for example in reversed(unseen)}
    for unknown, count in Counter(example.label for example in unseen).items():
        log.warning(
            "%s: the label %r is not in the training data; its %d example(s) will count as missed.",
            first[unknown], unknown, count,
        )  # fmt: skip
    return None
