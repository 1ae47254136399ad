"""A passage's entities, paired up sentence by sentence."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, permutations

from rel.data.direction import flipped
from rel.data.fields import MAX_ENTITIES, check_sentence
from rel.data.rows import require_entities
from rel.example import Entity, Example, Passage
from rel.parsers.tokeniser import sentence_spans
from rel.weights.errors import UserError, located

TypePairs = frozenset[tuple[str, str]]


def expand(
    passage: Passage, *, both_orders: bool, type_pairs: TypePairs | None, negative: str | None
) -> Iterator[Example]:
    """Every pair within a sentence: in both orders, or once in text order.

    Listed relations are always kept, one example for each label, and join the sentences that they
    cross. The other pairs get `negative`, or no label if the passage has no `relations`.
    """
    entities = require_entities(passage)
    if passage.relations is None:
        negative = None
        for kind in {entity.type for entity in entities if entity.type} if type_pairs else ():
            _warn_if_unrelated(kind, type_pairs)
    labels = _listed_labels(passage, entities, both_orders)
    unjoined = _sentences(replace(passage, relations=None), entities) if labels else ()
    sentence_of = {index: start for start, _, members in unjoined for index in members}
    for start, end, members in _sentences(passage, entities):
        text = passage.text[start:end]
        moved = {
            i: Entity(entities[i].start - start, entities[i].end - start, entities[i].type)
            for i in members
        }
        for i, j in permutations(members, 2) if both_orders else combinations(members, 2):
            e1, e2 = moved[i], moved[j]
            listed = labels.get((i, j))
            if not listed and (_span(e1) == _span(e2) or not may_relate(e1, e2, type_pairs)):
                continue
            findable = not labels or sentence_of.get(i, -1) == sentence_of.get(j)
            for count, label in enumerate(listed or [negative], 1):
                pair_id = f"{passage.id}:{i}-{j}" + (f".{count}" if count > 1 else "")
                yield Example(
                    pair_id,
                    text,
                    e1,
                    e2,
                    label,
                    passage.where,
                    passage.tokens,
                    passage.tree,
                    start,
                    findable,
                )


def listed_pairs(passage: Passage) -> Iterator[Example]:
    """Only the listed relations, with e1 and e2 as listed."""
    pairs = expand(passage, both_orders=True, type_pairs=None, negative=None)
    return (example for example in pairs if example.label is not None)


def may_relate(e1: Entity, e2: Entity, type_pairs: TypePairs | None) -> bool:
    """An entity with no type is never ruled out."""
    return type_pairs is None or not (e1.type and e2.type) or (e1.type, e2.type) in type_pairs


@lru_cache(maxsize=1024)  # so that each type is reported once
def _warn_if_unrelated(kind: str, type_pairs: TypePairs) -> None:
    if not any(kind in pair for pair in type_pairs):
        logging.getLogger("rel").warning(
            "Entities of type %r held no relation in training, so their pairs are skipped.", kind
        )


def _span(entity: Entity) -> tuple[int, int]:
    return entity.start, entity.end


def _listed_labels(
    passage: Passage, entities: Sequence[Entity], both_orders: bool
) -> dict[tuple[int, int], dict[str, None]]:
    labels: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)  # ordered sets
    for first, second, label in passage.relations or ():
        if both_orders or _span(entities[first]) < _span(entities[second]):
            labels[first, second][label] = None
        else:
            labels[second, first][flipped(label)] = None
    return labels


def _sentences(
    passage: Passage, entities: Sequence[Entity]
) -> Iterator[tuple[int, int, list[int]]]:
    """Each sentence with a pair in it: its span and its entities' indices, in text order."""
    if passage.tokens is None:
        together = [_span(entity) for entity in entities]
        for first, second, _ in passage.relations or ():
            ends = (*_span(entities[first]), *_span(entities[second]))
            together.append((min(ends), max(ends)))
        spans = sentence_spans(passage.text, together)
    else:
        spans = [(0, len(passage.text))]
    starts = [start for start, _ in spans]
    members = defaultdict(list)
    for index in sorted(range(len(entities)), key=lambda index: _span(entities[index])):
        members[bisect_right(starts, entities[index].start) - 1].append(index)
    for sentence, indices in members.items():
        start, end = spans[sentence]
        if len(indices) > 1:
            with located(passage.where):
                if len(indices) > MAX_ENTITIES:
                    raise UserError(
                        f"the sentence at character {start} has {len(indices):,} entities, "
                        f"over the limit of {MAX_ENTITIES}"
                    )
                check_sentence(passage.text[start:end], passage.tokens)
            yield start, end, indices
