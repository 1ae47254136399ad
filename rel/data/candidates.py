"""A passage's pairs. Training, scoring and prediction all get theirs from `candidate_pairs`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

from rel.data.direction import flipped
from rel.data.fields import MAX_ENTITIES, check_sentence
from rel.data.rows import require_entities
from rel.example import Entity, Example, Passage
from rel.parsers.tokeniser import sentence_spans
from rel.weights.errors import UserError, located

TypePairs = frozenset[tuple[str, str]]

# Why no model reads a pair.
ACROSS_SENTENCES = "its entities are in different sentences"
SAME_SPAN = "its entities are the same span"
UNRELATED_TYPES = "its entities' types held no relation in training"


def candidate_pairs(passage: Passage, both_orders: bool) -> Iterator[tuple[int, int, Example]]:
    """Every pair within a sentence, with its entities' indices: in both orders, or in text order.

    Gold relations are never looked at, so they cannot shape what a model reads.
    """
    entities = require_entities(passage)
    for start, end, members in _sentences(passage, entities):
        text = passage.text[start:end]
        moved = {
            i: Entity(
                entities[i].start - start, entities[i].end - start, entities[i].type, entities[i].id
            )
            for i in members
        }
        for i, j in permutations(members, 2) if both_orders else combinations(members, 2):
            skipped = SAME_SPAN if moved[i].span == moved[j].span else None
            yield i, j, _pair(passage, f"{i}-{j}", text, start, moved[i], moved[j], skipped)


def labelled_pairs(
    passage: Passage, both_orders: bool, symmetric: Collection[str] = ()
) -> Iterator[Example]:
    """The candidates, once for each gold label or once with none; then the gold that they miss."""
    entities = require_entities(passage)
    gold: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)  # ordered sets
    for i, j, label in passage.relations or ():
        is_in_order = (entities[i].span, i) <= (entities[j].span, j)
        if is_in_order or (both_orders and label not in symmetric):
            gold[i, j][label] = None
        else:
            gold[j, i][flipped(label)] = None
    for i, j, pair in candidate_pairs(passage, both_orders):
        yield from _with_labels(pair, gold.pop((i, j))) if (i, j) in gold else [pair]
    for (i, j), labels in gold.items():
        e1, e2 = entities[i], entities[j]
        start, end = min(e1.start, e2.start), max(e1.end, e2.end)
        e1, e2 = (Entity(e.start - start, e.end - start, e.type) for e in (e1, e2))
        reason = SAME_SPAN if e1.span == e2.span else ACROSS_SENTENCES
        # For messages only, so a few characters will do, however far apart the two are.
        text = passage.text[start : min(end, start + 200)]
        yield from _with_labels(_pair(passage, f"{i}-{j}", text, start, e1, e2, reason), labels)


def bare_sentences(passage: Passage) -> list[Passage]:
    """As a model that finds entities cuts a text. Each has any entities that begin in it."""
    spans = [(0, len(passage.text))] if passage.tokens else sentence_spans(passage.text)
    starts, own = [start for start, _ in spans], defaultdict(list)
    for entity in passage.entities or ():
        start = starts[bisect_right(starts, entity.start) - 1]
        own[start].append(replace(entity, start=entity.start - start, end=entity.end - start))
    return [
        replace(
            passage,
            id=f"{passage.id}.{number}",
            text=passage.text[start:end],
            entities=own[start],
            relations=None,
            offset=passage.offset + start,
            document=passage.document or passage.where,
        )
        for number, (start, end) in enumerate(spans, 1)
    ]


def within_types(pair: Example, type_pairs: TypePairs | None) -> Example:
    """A passage's pair is skipped if its types never held a relation. No type rules out nothing."""
    types = pair.e1.type, pair.e2.type
    if (
        pair.of_passage
        and not pair.skipped
        and type_pairs
        and all(types)
        and types not in type_pairs
    ):
        return replace(pair, skipped=UNRELATED_TYPES)
    return pair


def _pair(
    passage: Passage, name: str, text: str, start: int, e1: Entity, e2: Entity, skipped: str | None
) -> Example:
    return Example(
        id=f"{passage.id}:{name}",
        text=text,
        e1=e1,
        e2=e2,
        where=passage.where,
        tokens=passage.tokens,
        tree=passage.tree,
        offset=passage.offset + start,
        document=passage.document or passage.where,
        of_passage=True,
        skipped=skipped,
    )


def _with_labels(pair: Example, labels: Collection[str]) -> Iterator[Example]:
    for count, label in enumerate(labels, 1):
        yield replace(pair, id=pair.id if count == 1 else f"{pair.id}.{count}", label=label)


def _sentences(passage: Passage, entities: Sequence[Entity]) -> list[tuple[int, int, list[int]]]:
    """Each sentence with a pair in it: its span and its entities' indices, in text order."""
    spans = [(0, len(passage.text))]
    if passage.tokens is None:
        spans = sentence_spans(passage.text, [entity.span for entity in entities])
    starts = [start for start, _ in spans]
    members = defaultdict(list)
    for index in sorted(range(len(entities)), key=lambda index: entities[index].span):
        members[bisect_right(starts, entities[index].start) - 1].append(index)
    sentences = [(*spans[at], indices) for at, indices in members.items() if len(indices) > 1]
    with located(passage.where):
        for start, end, indices in sentences:
            if len(indices) > MAX_ENTITIES:
                raise UserError(
                    f"the sentence at character {start} has {len(indices):,} entities, "
                    f"over the limit of {MAX_ENTITIES}"
                )
            check_sentence(passage.text[start:end], passage.tokens)
    return sentences
