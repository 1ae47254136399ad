"""An example as R-BERT reads it: the sentence's pieces with markers, and its path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from string import ascii_lowercase

import numpy as np

from rel.data.streaming import chunked
from rel.encoders import Subwords
from rel.example import Entity, Example
from rel.paths import find_path, word_ends
from rel.weights.errors import UserError

Pieces = Sequence[int]
CHUNK = 16_384  # examples whose distinct words are tokenised together
# Our own signs, each with its usual stand-in. XLNet's vocabulary lacks the last four.
SIGNS = {"@": "$", "#": "%", "*": "+", "^": "~", "←": "<", "→": ">", "↔": "="}


def stand_ins(subwords: Subwords) -> dict[str, str]:
    """Other characters for those of our signs that have no known piece of their own."""
    characters = [*SIGNS, *SIGNS.values(), *ascii_lowercase]
    split = zip(characters, subwords.split([" " + c for c in characters]), strict=True)
    known = {c: pieces[-1] for c, pieces in split if pieces and subwords.unknown not in pieces}
    chosen, taken = {}, set()
    for sign, usual in SIGNS.items():
        options = (c for c in (sign, usual, *ascii_lowercase) if c in known)
        chosen[sign] = next((c for c in options if known[c] not in taken), sign)
        taken.add(known.get(chosen[sign]))
    return {sign: character for sign, character in chosen.items() if character != sign}


@dataclass(frozen=True, slots=True)
class Marked:
    sentence: tuple[int, ...]
    e1: Sequence[int]  # places in `sentence`, markers included
    e2: Sequence[int]
    path: tuple[int, ...] = ()  # the path's own sequence
    pooled: Sequence[int] = ()  # or the places of its words in `sentence`


@dataclass(frozen=True)
class Marker:
    subwords: Subwords
    markers: str  # plain, typed or none
    marker_ids: Sequence[int]  # [E11], [E12], [E21] and [E22], for plain markers
    path: str | None  # words, labelled, pooled, or None for the baseline
    max_pieces: int
    signs: Mapping[str, str] = field(default_factory=dict)  # `stand_ins`, as training found them

    def mark(self, examples: Sequence[Example]) -> list[Marked]:
        return [marked for chunk in chunked(examples, CHUNK) for marked in self._mark(chunk)]

    def _mark(self, examples: Sequence[Example]) -> list[Marked]:
        """Text is cut at the entities' ends and split by parts, so markers go in by position."""
        cuts = [self._cuts(example) for example in examples]
        texts = [self._texts(example, at) for example, at in zip(examples, cuts, strict=True)]
        pieces = iter(self.subwords.split(list(chain.from_iterable(texts))))
        return [
            self._assemble(example, at, list(islice(pieces, len(parts))))
            for example, at, parts in zip(examples, cuts, texts, strict=True)
        ]

    def _cuts(self, example: Example) -> list[int]:
        e1, e2 = example.e1, example.e2
        words = self._pooled_ends(example)
        # A cut goes before any spaces, which belong to the word that follows them.
        starts = (len(example.text[: entity.start].rstrip()) for entity in (e1, e2))
        return sorted({0, *starts, e1.end, e2.end, *words, len(example.text)})

    def _pooled_ends(self, example: Example) -> Sequence[int]:
        tree = example.tree if self.path == "pooled" else None
        return word_ends(example.text, tree.words) if tree else []

    def _texts(self, example: Example, cuts: list[int]) -> list[str]:
        """The sentence's parts; then any typed markers; then any path."""
        texts = [example.text[start:end] for start, end in pairwise(cuts)]
        texts[0] = " " + texts[0]
        if self.markers == "typed":
            first, second = (_type_words(example, entity) for entity in (example.e1, example.e2))
            at, star, sharp, hat = (self.signs.get(sign, sign) for sign in "@*#^")
            texts += f" {at} {star} {first} {star}", f" {at}"
            texts += f" {sharp} {hat} {second} {hat}", f" {sharp}"
        if self.path == "words":
            texts.append(" " + find_path(example).words)
        elif self.path == "labelled":
            steps = find_path(example).steps()
            spelt = (part if is_text else self.signs.get(part, part) for part, is_text in steps)
            texts.append(" " + " ".join(spelt))
        return texts

    def _assemble(self, example: Example, cuts: list[int], split: list[list[int]]) -> Marked:
        path = split.pop() if self.path in ("words", "labelled") else None
        markers: Sequence[Pieces]  # before e1, after it, before e2 and after it
        if self.markers == "typed":
            markers = split[-4:]
        elif self.markers == "plain":
            markers = [[piece] for piece in self.marker_ids]
        else:
            markers = [[], [], [], []]
        # Each entity as a range of parts. The longer one opens first and closes last.
        parts = [_parts(example, entity, cuts) for entity in (example.e1, example.e2)]
        outer_first = (0, 1) if len(parts[0]) >= len(parts[1]) else (1, 0)

        pieces: list[int] = []
        starts, ends, places = [0, 0], [0, 0], {}
        for index, cut in enumerate(cuts[1:]):
            for entity in outer_first:
                if parts[entity][0] == index:
                    starts[entity] = len(pieces)
                    pieces += markers[2 * entity]
            # The tokeniser drops some characters, and an entity of those alone must keep a piece.
            begins_entity = index in (parts[0][0], parts[1][0])
            text = [self.subwords.unknown] if begins_entity and not split[index] else split[index]
            places[cut] = range(len(pieces), len(pieces) + len(text))
            pieces += text
            for entity in reversed(outer_first):
                if parts[entity][-1] == index:
                    pieces += markers[2 * entity + 1]
                    ends[entity] = len(pieces)

        e1, e2 = map(range, starts, ends)
        pooled: list[int] = []
        if self.path == "pooled":
            word_end = self._pooled_ends(example)
            inner = (places[word_end[word]] for word in find_path(example).indices[1:-1])
            pooled = sorted({*e1, *e2, *chain.from_iterable(inner)})
        return self._framed(pieces, [e1, e2, pooled], path)

    def _framed(self, pieces: list[int], groups: list[Pieces], path: list[int] | None) -> Marked:
        room, frame = self.max_pieces - 2, self.subwords.frame
        lead = 0 if self.subwords.cls_last else 1
        if len(pieces) > room:
            kept = crop(len(pieces), groups[0], groups[1], room)
            pieces, moved = [pieces[at] for at in kept], {at: to for to, at in enumerate(kept)}
            groups = [[moved[at] for at in group if at in moved] for group in groups]
        e1, e2, pooled = ([at + lead for at in group] for group in groups)
        if path and len(path) > room:
            path = path[: room // 2] + path[-(room // 2) :]
        return Marked(frame(pieces), e1, e2, () if path is None else frame(path), pooled)


def crop(length: int, e1: Pieces, e2: Pieces, room: int) -> list[int]:
    """The `room` places to keep: the entities, all between them if it fits, then the nearest."""
    places = np.arange(length)
    anchors = np.array([e1[0], e1[-1], e2[0], e2[-1]])
    distance = np.abs(places[:, None] - anchors).min(1)
    needed = np.isin(places, [*e1, *e2])
    if anchors.max() - anchors.min() < room:
        needed[anchors.min() : anchors.max()] = True
    return sorted(np.lexsort((distance, ~needed))[:room].tolist())


def _parts(example: Example, entity: Entity, cuts: list[int]) -> range:
    return range(cuts.index(len(example.text[: entity.start].rstrip())), cuts.index(entity.end))


def _type_words(example: Example, entity: Entity) -> str:
    if not entity.type:
        raise UserError(f"{example.where}: --markers typed needs a `type` for each entity")
    return entity.type.lower().replace("_", " ")
