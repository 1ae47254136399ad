"""From the rows given to `predict` to the pairs to classify, each with its tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from parsers.tokeniser import sentence_spans, word_spans
from rel.data.fields import check_sentence
from rel.data.pairs import expand
from rel.data.rows import Row
from rel.data.terms import read_terms
from rel.example import Entity, Example, Passage
from rel.labels import Labels
from rel.noun_phrases import noun_phrases
from rel.parsing import TreeSource, load_parser
from rel.paths import word_ends
from rel.runtime import Runtime
from rel.streaming import chunked
from weights.errors import located

NOUN_PHRASES = "noun-phrases"


class PairFinder:
    def __init__(
        self, labels: Labels, source: TreeSource, entities: str | None, runtime: Runtime
    ) -> None:
        self.labels, self.source = labels, source
        self.terms = read_terms(Path(entities)) if entities and entities != NOUN_PHRASES else None
        self.phrase_parser = None
        if entities == NOUN_PHRASES:
            self.phrase_parser = source.parser or load_parser(
                "arc-standard", device=str(runtime.device)
            )

    def pairs(self, rows: Sequence[Row], size: int) -> Iterator[list[Example]]:
        """In input order, about `size` at a time. A sentence's pairs stay together."""
        ready: list[Example] = []
        examples = (example for row in self._with_entities(rows) for example in self._expanded(row))
        for _, sentence in groupby(examples, lambda example: (example.where, example.offset)):
            ready += sentence
            if len(ready) >= size:
                yield self._with_trees(ready)
                ready = []
        if ready:
            yield self._with_trees(ready)

    def _with_trees(self, examples: list[Example]) -> list[Example]:
        if not self.source.parser:
            return self.source.attach(examples)
        parsed = iter(self.source.attach([example for example in examples if not example.tree]))
        return [example if example.tree else next(parsed) for example in examples]

    def _with_entities(self, rows: Sequence[Row]) -> Iterator[Row]:
        if self.source.parser:  # prediction uses the parser that training used
            rows = [replace(row, tree=None) if row.tree else row for row in rows]
        for unmarked, run in groupby(rows, _is_unmarked):
            if unmarked and self.phrase_parser:
                yield from self._phrase_pairs(run)
            elif unmarked and self.terms:
                for row in run:
                    found = self.terms.find(row.text, row.tokens)
                    yield Passage(row.id, row.text, found, None, row.where, row.tokens, row.tree)
            else:
                yield from run

    def _expanded(self, row: Row) -> Iterable[Example]:
        if isinstance(row, Example):
            return [row]
        both_orders, type_pairs = not self.labels.directed, self.labels.type_pairs
        row = replace(row, relations=None)
        return expand(row, both_orders=both_orders, type_pairs=type_pairs, negative=None)

    def _phrase_pairs(self, rows: Iterable[Row]) -> Iterator[Example]:
        """The parse that finds a sentence's entities also gives their paths."""
        assert self.phrase_parser
        for chunk in chunked((sentence for row in rows for sentence in _sentences(row)), 256):
            trees = self.phrase_parser.parse([words for _, _, words in chunk])
            for (sentence, offset, words), tree in zip(chunk, trees, strict=True):
                ends = word_ends(sentence.text, words)
                entities = [
                    Entity(ends[start] - len(words[start]), ends[end - 1])
                    for start, end in noun_phrases(tree)
                ]
                tree_kept = (
                    sentence.tree if self.source.collapse or not self.source.parser else tree
                )
                # As tokens, so that the sentence is not split again.
                found = replace(sentence, entities=entities, tree=tree_kept, tokens=words)
                for pair in self._expanded(found):
                    yield replace(pair, tokens=sentence.tokens, offset=offset)


def _is_unmarked(row: Row) -> bool:
    return isinstance(row, Passage) and row.entities is None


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
