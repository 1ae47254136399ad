"""From the rows given to `predict` to the pairs to classify."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from rel.data.bad_rows import as_bad_row
from rel.data.candidates import bare_sentences, candidate_pairs, within_types
from rel.data.fields import check_sentence
from rel.data.labels import Labels
from rel.data.streaming import CHUNK, chunked
from rel.data.terms import read_terms
from rel.example import BadRow, Entity, Example, Passage, Row
from rel.inference.noun_phrases import noun_phrases
from rel.inference.settings import PredictSettings
from rel.models.end_to_end import SENTENCES_AT_ONCE, EntityFinder
from rel.parsers.tokeniser import word_spans
from rel.parsing.text_parser import load_parser
from rel.parsing.tree_source import TreeSource
from rel.paths import word_ends
from rel.runtime import Runtime
from rel.weights.errors import UserError

NOUN_PHRASES = "noun-phrases"


class PairFinder:
    def __init__(
        self,
        labels: Labels,
        source: TreeSource,
        settings: PredictSettings,
        runtime: Runtime,
        own: EntityFinder | None,
    ) -> None:
        """`own` is the model's way to find entities, which `--entities` replaces."""
        self.find = None if settings.entities else own
        self.labels, self.all_pairs, entities = labels, settings.all_pairs, settings.entities
        self.terms = read_terms(Path(entities)) if entities and entities != NOUN_PHRASES else None
        self.parser, self._searched, self._matched = None, False, False
        self._types_met = {kind for pair in labels.types or () for kind in pair}
        if entities == NOUN_PHRASES:
            if source.record.name == "given":
                raise UserError(f"--entities {NOUN_PHRASES}: this model needs a --parser for text")
            self.parser = source.parser or load_parser("arc-standard", device=str(runtime.device))
            self.find = self._noun_phrases

    def pairs(self, rows: Sequence[Row]) -> Iterator[list[Example] | BadRow]:
        """In input order, in chunks. A sentence's pairs stay together."""
        for unmarked, run in groupby(rows, _is_unmarked):
            if unmarked and self.find:
                yield from self._found_pairs(run, self.find)
            else:
                yield from _in_chunks(pair for row in run for pair in self._row_pairs(row))

    def finish(self, team: Runtime) -> None:
        """Warn of what any of the processes found."""
        met = team.gather((self._searched, self._matched, self._types_met))
        searched, matched, types = zip(*met, strict=True)
        self._warn_of_new_types(sorted(set().union(*types)))
        if any(searched) and not any(matched):
            logging.getLogger("rel").warning("No term of --entities occurs in any of the texts.")

    def _row_pairs(self, row: Row) -> Iterator[Example | BadRow]:
        if not isinstance(row, Passage):
            yield row
            return
        if row.entities is None and self.terms:
            row = replace(row, entities=self.terms.find(row.text, row.tokens))
            self._searched = True
            self._matched |= bool(row.entities)
        if row.entities and self.labels.negative is None and not self.all_pairs:
            raise UserError(
                f"{row.where}: this model has no negative class, so it would call every pair of "
                "entities a relation; mark one pair in each row, or ask for --all-pairs"
            )
        self._warn_of_new_types(entity.type for entity in row.entities or ())
        try:
            for _, _, candidate in candidate_pairs(row, both_orders=not self.labels.directed):
                pair = within_types(candidate, self.labels.type_pairs)
                if self.all_pairs or not pair.skipped:
                    yield pair
        except UserError as error:
            yield as_bad_row(row.id, row.where, error)

    def _warn_of_new_types(self, types: Iterable[str | None]) -> None:
        for kind in types if self.labels.types else ():
            if kind and kind not in self._types_met:
                self._types_met.add(kind)
                logging.getLogger("rel").warning(
                    "Entities of type %r held no relation in training, so their pairs are skipped.",
                    kind,
                )

    def _found_pairs(
        self, rows: Iterable[Row], find: EntityFinder
    ) -> Iterator[list[Example] | BadRow]:
        sentences = (one for row in rows if isinstance(row, Passage) for one in _sentences(row))
        for chunk in chunked(sentences, SENTENCES_AT_ONCE):
            found = iter(find([one for one in chunk if isinstance(one, Passage)]))
            tagged = [
                x if isinstance(x, BadRow) else replace(x, entities=next(found)) for x in chunk
            ]
            yield from _in_chunks(pair for row in tagged for pair in self._row_pairs(row))

    def _noun_phrases(self, sentences: Sequence[Passage]) -> list[list[Entity]]:
        """The parser keeps these trees, as they also give the paths."""
        assert self.parser
        words = [tuple(s.tokens or (s.text[a:b] for a, b in word_spans(s.text))) for s in sentences]
        self.parser.known = {}
        trees, found = self.parser.parse(words), []
        self.parser.known = dict(zip(words, trees, strict=True))
        for sentence, tree in zip(sentences, trees, strict=True):
            ends, spans = word_ends(sentence.text, tree.words), noun_phrases(tree)
            found.append([Entity(ends[a] - len(tree.words[a]), ends[b - 1]) for a, b in spans])
        return found


def _is_unmarked(row: Row) -> bool:
    return isinstance(row, Passage) and row.entities is None


def _in_chunks(found: Iterable[Example | BadRow]) -> Iterator[list[Example] | BadRow]:
    for is_bad, run in groupby(found, lambda one: isinstance(one, BadRow)):
        if is_bad:
            yield from (one for one in run if isinstance(one, BadRow))
        else:
            pairs = (one for one in run if isinstance(one, Example))
            yield from chunked(pairs, CHUNK, together=lambda pair: (pair.where, pair.offset))


def _sentences(row: Passage) -> Iterator[Passage | BadRow]:
    for sentence in bare_sentences(row):
        try:
            check_sentence(sentence.text, row.tokens)
        except UserError as error:
            yield as_bad_row(sentence.id, row.where, error)
        else:
            yield sentence
