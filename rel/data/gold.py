"""Labelled rows, checked and turned into examples, with the facts about their labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from rel.data.bad_rows import BadRows, as_bad_row
from rel.data.candidates import bare_sentences, labelled_pairs
from rel.data.direction import carries_direction
from rel.data.fields import folded
from rel.data.rows import require_entities
from rel.data.settings import DataSettings
from rel.data.sources import Source
from rel.example import BadRow, Entity, Example, Passage, Row
from rel.scoring.counting import UNREADABLE
from rel.scoring.directed import relation_of
from rel.scoring.negative import MAJORITY, find_negative, listed, refuse_unnamed_negative
from rel.weights.errors import UserError

UNLISTED = "no_relation"  # for a passage's unlisted pairs, if the labels have no negative class
BAD_ROW = "its row could not be read"


@dataclass(frozen=True)
class Gold:
    splits: dict[str, list[Example]]  # a passage's unlisted pairs have no label yet
    sentences: dict[str, list[Passage]]  # for a model that finds entities
    labels: list[str]
    symmetric: tuple[str, ...]
    bad_rows: Counter[str]  # by split
    repeats: Counter[str]  # relations that their row lists twice, by split


def read_gold(
    source: Source, splits: Sequence[str], settings: DataSettings, directed: bool | None = None
) -> Gold:
    """Every row is checked before any stops the command. `directed` is a trained model's."""
    rows = {split: list(_checked(source.splits[split]())) for split in splits}
    good = [row for row in chain(*rows.values()) if not isinstance(row, BadRow)]
    places = _label_places(good)
    symmetric = {*source.symmetric, *map(relation_of, settings.symmetric), *_declared(good)}
    renamed = {label: relation_of(label) for label in places if relation_of(label) in symmetric}
    labels = sorted({renamed.get(label, label) for label in places})
    both_orders = not (carries_direction(labels) if directed is None else directed)

    bad, counts = BadRows(settings.skip_bad_rows or source.skips_bad_rows), Counter[str]()
    repeats = Counter[str]()
    sentences: dict[str, list[Passage]] = {split: [] for split in splits}
    examples: dict[str, list[Example]] = {split: [] for split in splits}
    for split in splits:
        for row in rows[split]:
            found = _examples(row, both_orders, symmetric, renamed)
            if isinstance(found, BadRow):
                bad.add(found)
                counts[split] += 1
                lost = [UNREADABLE] if found.labels is None else found.labels
                found = [
                    _stand_in(found, renamed.get(x, x) if x in places else UNREADABLE) for x in lost
                ]
            elif isinstance(row, Passage):
                sentences[split] += bare_sentences(row) if settings.finds_entities else []
                repeats[split] += max(
                    0, len(row.relations or ()) - sum(bool(x.label) for x in found)
                )
            examples[split] += found
    bad.settle()
    return Gold(examples, sentences, labels, tuple(sorted(symmetric)), counts, +repeats)


def choose_negative(gold: Gold, source: Source, settings: DataSettings) -> str | None:
    if settings.no_negative:
        return None
    examples, asked = list(chain(*gold.splits.values())), settings.negative or source.negative
    has_unlisted = any(example.label is None for example in examples)
    if has_unlisted and asked and asked not in gold.labels and not find_negative(gold.labels):
        return asked  # a name for the unlisted pairs
    if negative := find_negative(gold.labels, asked):
        return negative
    if not source.is_named:
        counts = Counter(example.label for example in examples if example.label)
        refuse_unnamed_negative(counts, 1 if has_unlisted else MAJORITY)
    return UNLISTED if has_unlisted else None


def check_symmetric(gold: Gold, settings: DataSettings, earlier: Collection[str]) -> None:
    for label in settings.symmetric:
        if relation_of(label) not in (*gold.labels, *earlier):
            raise UserError(f"--symmetric {label!r} is not among the labels: {listed(gold.labels)}")


def _checked(rows: Iterable[Row]) -> Iterator[Row]:
    """A row without its gold, or with another's id, is a bad row too."""
    places: dict[str, str] = {}
    for row in rows:
        if not isinstance(row, BadRow):
            try:
                _check_row(row, places)
            except UserError as error:
                row = as_bad_row(row.id, row.where, error, _labels_of(row))
        yield row


def _check_row(row: Example | Passage, places: dict[str, str]) -> None:
    if isinstance(row, Passage):
        require_entities(row)
        if row.relations is None:
            raise UserError("the row has no `relations`; give [] if none holds")
    elif row.label is None:
        raise UserError("the row has no label (in a field or column `label`)")
    if row.id in places:
        raise UserError(f"the id {row.id!r} is already used at {places[row.id]}")
    places[row.id] = row.where


def _labels_of(row: Example | Passage) -> tuple[str, ...] | None:
    if isinstance(row, Passage):
        return None if row.relations is None else tuple(label for _, _, label in row.relations)
    return (row.label,) if row.label else None


def _label_places(rows: Iterable[Example | Passage]) -> dict[str, str]:
    """Where each label first occurs. Two that are surely one misspelt are refused."""
    places: dict[str, str] = {}
    for row in rows:
        for label in _labels_of(row) or ():
            places.setdefault(label, row.where)
    spellings: dict[str, str] = {}
    for label, where in places.items():
        if (first := spellings.setdefault(folded(label), label)) != label:
            raise UserError(
                f"{where}: the label {label!r} differs from {first!r} ({places[first]}) only in "
                "case, spacing or Unicode form; spell them alike"
            )
    return places


def _declared(rows: Iterable[Example | Passage]) -> set[str]:
    """The labels that every passage which uses them declares symmetric."""
    passages = [row for row in rows if isinstance(row, Passage)]
    used = {(label, label in row.symmetric) for row in passages for label in _labels_of(row) or ()}
    return {label for label, _ in used if (label, False) not in used}


def _examples(
    row: Row, both_orders: bool, symmetric: set[str], renamed: Mapping[str, str]
) -> list[Example] | BadRow:
    if isinstance(row, BadRow):
        return row
    if isinstance(row, Example):
        return [replace(row, label=renamed[str(row.label)]) if row.label in renamed else row]
    relations = [(i, j, renamed.get(label, label)) for i, j, label in row.relations or ()]
    # A label with a direction elsewhere holds both ways here.
    relations += [(j, i, label) for i, j, label in relations if label in row.symmetric]
    try:
        return list(labelled_pairs(replace(row, relations=relations), both_orders, symmetric))
    except UserError as error:
        return as_bad_row(row.id, row.where, error, _labels_of(row))


def _stand_in(row: BadRow, label: str) -> Example:
    """So that a skipped row of a test split counts as missed."""
    return Example(row.id, "", Entity(0, 0), Entity(0, 0), label, row.where, skipped=BAD_ROW)
