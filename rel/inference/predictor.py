"""Trained runs at work, alone or as an ensemble: rows in, and predictions out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path

import torch

from rel.data.bad_rows import BadRows, as_bad_row
from rel.data.direction import in_text_order
from rel.data.labels import Answer
from rel.example import BadRow, Example, Row
from rel.inference.output import Failure, Prediction, describe_answer
from rel.inference.pair_finding import PairFinder
from rel.inference.saved_run import SavedRun
from rel.inference.settings import PredictSettings
from rel.inference.sharing import in_shares, leaders_chunks
from rel.parsing.tree_source import TreeSource
from rel.runtime import NotFinite, Runtime
from rel.weights.errors import UserError

TreeSources = dict[object, TreeSource]  # by `SavedRun.trees_key`
Pairs = list[tuple[Example, Answer]]  # the examples have the first run's trees


def describe_pairs(pairs: Pairs, settings: PredictSettings) -> list[Prediction]:
    return [describe_answer(example, answer, settings.probabilities) for example, answer in pairs]


class Predictor:
    """`parser` and `scheme` replace those of training, but trees of another scheme are refused."""

    def __init__(
        self, folders: Sequence[Path], runtime: Runtime, parser: str | None, scheme: str | None
    ) -> None:
        if not folders:
            raise UserError("name at least one run folder")
        self.runtime, self.parser, self.scheme = runtime, parser, scheme
        self.runs = [SavedRun(folder, runtime) for folder in folders]
        self.first, self.labels = self.runs[0], self.runs[0].labels
        for number, run in enumerate(self.runs):
            if any(run.folder.samefile(other.folder) for other in self.runs[:number]):
                raise UserError(f"{run.folder}: this run is given twice")
            if (run.labels.names, run.labels.negative) != (self.labels.names, self.labels.negative):
                raise UserError(f"{run.folder}: its labels are not those of {self.first.folder}")
            if run.record.test_hash != self.first.record.test_hash:
                raise UserError(f"{run.folder}: its test set is not that of {self.first.folder}")

    @cached_property
    def sources(self) -> TreeSources:
        return self.sources_named([self.parser] * len(self.runs))

    def sources_named(self, names: Sequence[str | None]) -> TreeSources:
        """With a parser's name for each run, or None for that of its training."""
        sources: TreeSources = {}
        for run, name in zip(self.runs, names, strict=True):
            if run.trees_key not in sources:
                sources[run.trees_key] = run.tree_source(name, self.scheme)
        return sources

    def answer(self, examples: Sequence[Example], sources: TreeSources) -> Pairs:
        parsed = {key: source.attach(examples) for key, source in sources.items()}
        votes = [
            run.network.probabilities(
                run.network.encode(self.labels.as_read(parsed[run.trees_key])), self.runtime
            )
            for run in self.runs
        ]
        rules = not self.first.settings.as_published
        answers = self.labels.answers(examples, torch.stack(votes).mean(0).tolist(), rules)
        return list(zip(parsed[self.first.trees_key], answers, strict=True))

    def predict_chunks(
        self,
        chunks: Iterable[Sequence[Row]],
        settings: PredictSettings,
        ends: bool = False,
        team: Runtime | None = None,
        describe: Callable[[Pairs, PredictSettings], Sequence[Prediction]] = describe_pairs,
    ) -> Iterator[Sequence[Prediction | Failure]]:
        """The rows before a bad one are answered. If the input `ends`, the rest is checked.

        team: processes that all make this call. The leader's chunks are shared out among them,
        and the leader alone yields the answers.
        """
        source, own = next(iter(self.sources.values())), self.first.entity_finder
        finder = PairFinder(self.labels, source, settings, self.runtime, own)

        def outcomes(rows: Sequence[Row]) -> Iterator[Sequence[Prediction | Failure] | BadRow]:
            for found in (part for pairs in finder.pairs(rows) for part in self._answered(pairs)):
                yield (
                    found
                    if isinstance(found, BadRow)
                    else describe(self._kept(found, settings), settings)
                )

        team = team or self.runtime
        bad, chunks = BadRows(settings.skip_bad_rows), leaders_chunks(chunks, team)
        for rows in chunks:
            for found in in_shares(outcomes, rows, team):
                if isinstance(found, BadRow):
                    bad.add(found)
                    if not bad.skip:
                        for row in chain(rows, chain.from_iterable(chunks) if ends else ()):
                            if isinstance(row, BadRow) and row != found:
                                bad.add(row)
                        team.meet()  # the leader has written the earlier answers
                        bad.settle()
                    found = [Failure(id=found.id, error=f"{found.where}: {found.cause}")]
                if team.leads:
                    yield found
        finder.finish(team)
        bad.settle()

    def _answered(self, pairs: list[Example] | BadRow) -> Iterator[Pairs | BadRow]:
        """A row that fails, as for want of heads, is found by halving."""
        if isinstance(pairs, BadRow):
            yield pairs
            return
        try:
            answered = self.answer(pairs, self.sources)
        except NotFinite:
            raise
        except UserError as error:
            rows = [list(own) for _, own in groupby(pairs, lambda pair: pair.where)]
            if half := len(rows) // 2:
                yield from self._answered(list(chain(*rows[:half])))
                yield from self._answered(list(chain(*rows[half:])))
            elif str(error).startswith(f"{pairs[0].where}: "):
                row_id = pairs[0].id.rpartition(":")[0] if pairs[0].of_passage else pairs[0].id
                yield as_bad_row(row_id, pairs[0].where, error)
            else:
                raise
        else:
            yield answered

    def _kept(self, pairs: Pairs, settings: PredictSettings) -> Pairs:
        """A row of many entities gives only the relations found in it, and a symmetric one once."""
        negative, given = self.labels.negative, set()
        kept = []
        for example, unsure in pairs:
            answer = unsure.above(settings.threshold, negative)
            if example.of_passage and answer.label in (None, negative) and not settings.all_pairs:
                continue
            if example.of_passage and answer.label in self.labels.symmetric:
                x = in_text_order(example)
                if (relation := (x.where, x.offset, x.e1, x.e2, answer.label)) in given:
                    continue
                given.add(relation)
            kept.append((example, answer))
        return kept
