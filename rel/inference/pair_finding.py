"""From the rows given to `predict` to the pairs to classify."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from rel.data.fields import check_sentence
from rel.data.labels import Labels
from rel.data.pairs import expand
from rel.data.streaming import chunked
from rel.data.terms import read_terms
from rel.example import Entity, Example, Passage
from rel.inference.noun_phrases import noun_phrases
from rel.parsers.tokeniser import sentence_spans, word_spans
from rel.parsing.text_parser import load_parser
from rel.parsing.tree_source import TreeSource
from rel.paths import word_ends
from rel.runtime import Runtime
from rel.weights.errors import UserError, located

Row = Example | Passage
NOUN_PHRASES = "noun-phrases"


class PairFinder:
    def __init__(
        self, labels: Labels, source: TreeSource, entities: str | None, runtime: Runtime
    ) -> None:
        self.labels = labels
        self.terms = read_terms(Path(entities)) if entities and entities != NOUN_PHRASES else None
        self.parser = None
        if entities == NOUN_PHRASES:
            if source.record.name == "given":
                raise UserError(f"--entities {NOUN_PHRASES}: this model needs a --parser for text")
            self.parser = source.parser or load_parser("arc-standard", device=str(runtime.device))

    def pairs(self, rows: Sequence[Row], size: int) -> Iterator[list[Example]]:
        """In input order, about `size` at a time. A sentence's pairs stay together."""
        for unmarked, run in groupby(rows, _is_unmarked):
            if unmarked and self.parser:
                yield from self._phrase_pairs(run, size)
            else:
                yield from _by_sentence((pair for row in run for pair in self._expanded(row)), size)

    def _expanded(self, row: Row) -> Iterable[Example]:
        if isinstance(row, Example):
            return [row]
        if row.entities is None and self.terms:
            row = replace(row, entities=self.terms.find(row.text, row.tokens))
        both_orders, type_pairs = not self.labels.directed, self.labels.type_pairs
        row = replace(row, relations=None)
        return expand(row, both_orders=both_orders, type_pairs=type_pairs, negative=None)

    def _phrase_pairs(self, rows: Iterable[Row], size: int) -> Iterator[list[Example]]:
        """The parse that finds a sentence's entities also gives their paths."""
        assert self.parser
        for chunk in chunked((sentence for row in rows for sentence in _sentences(row)), 256):
            words = [tuple(words) for _, _, words in chunk]
            self.parser.known = dict(zip(words, self.parser.parse(words), strict=True))
            pairs = (pair for sentence in chunk for pair in self._sentence_pairs(*sentence))
            yield from _by_sentence(pairs, size)
            self.parser.known = {}

    def _sentence_pairs(
        self, sentence: Passage, offset: int, words: Sequence[str]
    ) -> Iterator[Example]:
        assert self.parser
        ends, spans = word_ends(sentence.text, words), noun_phrases(self.parser.parse([words])[0])
        entities = [Entity(ends[start] - len(words[start]), ends[end - 1]) for start, end in spans]
        # As tokens, so that the sentence is not split again.
        for pair in self._expanded(replace(sentence, entities=entities, tokens=words)):
            yield replace(pair, tokens=sentence.tokens, offset=offset)


def _is_unmarked(row: Row) -> bool:
    return isinstance(row, Passage) and row.entities is None


def _by_sentence(pairs: Iterable[Example], size: int) -> Iterator[list[Example]]:
    return chunked(pairs, size, together=lambda pair: (pair.where, pair.offset))


def _sentences(row: Row) -> Iterator[tuple[Passage, int, Sequence[str]]]:
    """Each sentence as a passage, with its offset in the row and its words."""
    spans = [(0, len(row.text))] if row.tokens else sentence_spans(row.text)
    for number, (start, end) in enumerate(spans, 1):
        text = row.text[start:end]
        with located(row.where):
            check_sentence(text, row.tokens)
        words = row.tokens or [text[left:right] for left, right in word_spans(text)]
        yield (
            Passage(f"{row.id}.{number}", text, None, None, row.where, row.tokens, row.tree),
            start,
            words,
        )
