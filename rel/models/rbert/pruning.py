"""An example as the pruned model reads it: its sentence's pieces, and which of them go on up."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from rel.data.direction import in_text_order, is_reversed
from rel.data.streaming import chunked
from rel.encoders import Subwords
from rel.example import Example, Passage
from rel.models.rbert.marking import CHUNK, crop
from rel.parsers.tokeniser import word_spans
from rel.paths import find_path, word_ends

# The arcs by which a function word hangs on another word, in lower case and without subtypes.
FUNCTION_ARCS = {
    *("neg", "aux", "auxpass", "cop", "prt", "case", "mark", "possessive", "prep", "advmod", "cc"),
    *("compound:prt", "agent"),  # what UD and ClearNLP add to those of Stanford Basic
    *("adv", "coord", "suffix", "tmp", "lgs", "loc", "dir", "mnr", "prp"),  # CoNLL-2008
}
NEGATIONS = {
    *("no", "not", "n't", "n’t", "never", "neither", "nor", "none", "nobody", "nothing"),
    *("without", "cannot"),
}


class Reading(NamedTuple):
    """One pass of the upper layers. Its entities are in text order, so it serves both orders."""

    sentence: tuple[int, ...]  # all its pieces, with the two special ones
    kept: tuple[int, ...]  # places in `sentence`
    first: range  # places in `kept`
    second: range
    types: tuple[str | None, str | None]


class Pruned(NamedTuple):
    reading: Reading
    is_reversed: bool  # whether e1 is the second entity


class Window(NamedTuple):
    """As many whole words of a sentence as the encoder takes."""

    pieces: tuple[int, ...]  # with the two special ones
    words: list[tuple[int, int]]  # their characters in the sentence
    places: list[range]  # and their pieces


class _Cut(NamedTuple):
    """A sentence in parts, which are mostly its words."""

    text: str
    ends: tuple[int, ...]


def prune(examples: Iterable[Example], subwords: Subwords, max_pieces: int) -> list[Pruned]:
    return [x for chunk in chunked(examples, CHUNK) for x in _prune(chunk, subwords, max_pieces)]


def windows_of(
    sentences: Sequence[Passage], subwords: Subwords, max_pieces: int
) -> list[list[Window]]:
    """Whole sentences, in the same pieces as their pairs have."""
    worded = [_words(sentence) for sentence in sentences]
    cuts = [
        _Cut(s.text, tuple(sorted(own))) for s, (_, _, own) in zip(sentences, worded, strict=True)
    ]
    parts, room, lead = _pieces(set(cuts), subwords), max_pieces - 2, 0 if subwords.cls_last else 1
    found = []
    for cut, (_, ends, _) in zip(cuts, worded, strict=True):
        pieces, before = list(chain(*parts[cut])), [0, *accumulate(map(len, parts[cut]))]
        spans = [
            (end - len(cut.text[last:end].lstrip()), end) for last, end in pairwise([0, *ends])
        ]
        words = [(span, _places(cut, before, span[1] - 1, span[1])[:room]) for span in spans]
        windows = []
        while words:
            start = words[0][1].start
            count = bisect_right(words, start + room, key=lambda word: word[1].stop)
            own, words = words[:count], words[count:]
            places = [range(at.start - start + lead, at.stop - start + lead) for _, at in own]
            framed = subwords.frame(pieces[start : own[-1][1].stop])
            windows.append(Window(framed, [span for span, _ in own], places))
        found.append(windows)
    return found


def kept_words(example: Example, words: Sequence[str], ends: Sequence[int]) -> set[int]:
    """The path with its function words, or with no tree the words between; and any negation."""
    kept = {index for index, word in enumerate(words) if word.lower() in NEGATIONS}
    if example.tree is None:
        inner = range(bisect_left(ends, example.e1.end), bisect_left(ends, example.e2.start + 1))
        return kept.union(inner)
    path = find_path(example)
    core = {*path.indices, *range(*path.e1), *range(*path.e2)}
    for index, (head, arc) in enumerate(zip(example.tree.heads, example.tree.deprels, strict=True)):
        if arc == "neg" or (head - 1 in core and _is_function_arc(arc.lower())):
            kept.add(index)
    return kept | core


def _is_function_arc(arc: str) -> bool:
    return arc in FUNCTION_ARCS or arc.partition(":")[0] in FUNCTION_ARCS


def _prune(examples: Sequence[Example], subwords: Subwords, max_pieces: int) -> Iterable[Pruned]:
    """Each distinct sentence is tokenised once, and each unordered pair is pruned once."""
    ordered = list(map(in_text_order, examples))
    keys = [(x.text, id(x.tree), x.e1, x.e2) for x in ordered]
    sentences: dict[object, tuple[Sequence[str], Sequence[int], set[int]]] = {}
    plans = {}
    for key, example in dict(zip(keys, ordered, strict=True)).items():
        if key[:2] not in sentences:
            sentences[key[:2]] = _words(example)
        words, ends, cuts = sentences[key[:2]]
        cut = _Cut(example.text, tuple(sorted(cuts.union(*_entity_cuts(example)) - {0})))
        plans[key] = example, cut, [ends[word] for word in kept_words(example, words, ends)]
    pieces = _pieces({cut for _, cut, _ in plans.values()}, subwords)
    readings = {
        key: _reading(example, cut, pieces[cut], kept, subwords, max_pieces - 2)
        for key, (example, cut, kept) in plans.items()
    }
    return (Pruned(readings[key], is_reversed(x)) for key, x in zip(keys, examples, strict=True))


def _words(example: Example | Passage) -> tuple[Sequence[str], Sequence[int], set[int]]:
    """The words, their ends, and those ends at which a cut leaves the encoder's pieces alone."""
    text, words = example.text, example.tree.words if example.tree else example.tokens
    if words:
        ends = word_ends(text, words)
    else:
        spans = word_spans(text)
        words, ends = [text[start:end] for start, end in spans], [end for _, end in spans]
    around = ((end, text[end - 1 : end + 1]) for end in ends)
    cuts = {end for end, pair in around if not (pair.isascii() and pair.isalpha())}  # do|n't
    return words, ends, cuts | {len(text)}


def _entity_cuts(example: Example) -> list[tuple[int, int]]:
    """A cut goes before any spaces, which belong to the word that follows them."""
    return [(len(example.text[: e.start].rstrip()), e.end) for e in (example.e1, example.e2)]


def _pieces(cuts: set[_Cut], subwords: Subwords) -> dict[_Cut, list[list[int]]]:
    texts = []
    for text, ends in cuts:
        texts += [" " + text[: ends[0]], *(text[start:end] for start, end in pairwise(ends))]
    # The tokeniser drops some characters, and an entity of those alone must keep a piece.
    split = zip(texts, subwords.split(texts), strict=True)
    parts = (ids if ids or text.isspace() else [subwords.unknown] for text, ids in split)
    return {cut: list(islice(parts, len(cut.ends))) for cut in cuts}


def _places(cut: _Cut, before: Sequence[int], start: int, end: int) -> range:
    """The pieces of the parts that hold some characters. `before` counts those before each part."""
    return range(before[bisect_left(cut.ends, start + 1)], before[bisect_left(cut.ends, end) + 1])


def _reading(
    example: Example,
    cut: _Cut,
    parts: list[list[int]],
    word_ends: Iterable[int],
    subwords: Subwords,
    room: int,
) -> Reading:
    before = [0, *accumulate(map(len, parts))]
    first, second = (_places(cut, before, *span) for span in _entity_cuts(example))
    kept = sorted(
        {*first, *second}.union(*(_places(cut, before, end - 1, end) for end in word_ends))
    )
    pieces, moved = list(chain.from_iterable(parts)), kept
    if len(pieces) > room:
        window = {at: to for to, at in enumerate(crop(len(pieces), first, second, room))}
        pieces, kept = [pieces[at] for at in window], [at for at in kept if at in window]
        moved = [window[at] for at in kept]
    lead, count = 0 if subwords.cls_last else 1, len(pieces)
    framed = (
        (*moved, count, count + 1)
        if subwords.cls_last
        else (0, *(at + 1 for at in moved), count + 1)
    )
    first, second = (
        range(lead + bisect_left(kept, span.start), lead + bisect_left(kept, span.stop))
        for span in (first, second)
    )
    return Reading(
        subwords.frame(pieces), framed, first, second, (example.e1.type, example.e2.type)
    )
