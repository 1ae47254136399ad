"""A trained model, or an ensemble of several: the Python interface to run folders."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from rel.config import Config, PredictOptions
from rel.data.datasets import Dataset, load_test
from rel.data.labels import Answer
from rel.data.rows import parse_row
from rel.data.sources import NAMED_SETS
from rel.data.splits import sentence_key
from rel.data.streaming import CHUNK, chunked
from rel.example import Example
from rel.inference.output import Prediction, describe_answer
from rel.inference.pair_finding import PairFinder, Row
from rel.inference.saved_run import SavedRun
from rel.models.answers import label_texts, score_answers
from rel.options import from_keywords
from rel.parsing.tree_source import TreeSource
from rel.reports.error_page import render_report
from rel.run_folder import examples_hash
from rel.run_record import RESULT
from rel.runtime import Runtime
from rel.scoring import Scores, format_answers
from rel.training.classifier import run as experiment
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_text

StrPath = str | os.PathLike[str]
Sources = dict[object, TreeSource]  # by `SavedRun.trees_key`
Answered = tuple[list[Example], list[Answer]]  # with the first run's trees


class Model:
    """Several folders average their probabilities; `folder` and `result` are then the first's.

    `parser` and `scheme` replace those of training, but trees of another scheme are refused.
    """

    def __init__(
        self,
        folders: StrPath | Sequence[StrPath],
        parser: StrPath | None = None,
        scheme: str | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.runtime = Runtime.choose(device, precision).alone()
        many = [folders] if isinstance(folders, str | os.PathLike) else folders
        self.runs = [SavedRun(Path(folder), self.runtime) for folder in many]
        if not self.runs:
            raise UserError("name at least one run folder")
        self.folder, self.record = self.runs[0].folder, self.runs[0].record
        self._parser, self._scheme = os.fspath(parser) if parser else None, scheme
        for number, run in enumerate(self.runs):
            if any(run.folder.samefile(other.folder) for other in self.runs[:number]):
                raise UserError(f"{run.folder}: this run is given twice")
            if (run.record.labels.names, run.record.labels.negative) != (
                self.labels,
                self.record.labels.negative,
            ):
                raise UserError(f"{run.folder}: its labels are not those of {self.folder}")
            if run.record.test_hash != self.record.test_hash:
                raise UserError(f"{run.folder}: its test set is not that of {self.folder}")

    @property
    def labels(self) -> list[str]:
        return list(self.record.labels.names)

    @property
    def result(self) -> dict[str, Any]:
        """The scores and facts of training, as in `result.json`."""
        return read_json(self.folder / RESULT)

    @cached_property
    def sources(self) -> Sources:
        return self._sources([self._parser] * len(self.runs))

    def predict(self, rows: Iterable[str | Mapping[str, Any]], **options: Any) -> list[Prediction]:
        """Each row is a tagged text or a row object; `options` are those of `PredictOptions`."""
        return list(self.stream(rows, **options))

    def stream(
        self, rows: Iterable[str | Mapping[str, Any]], **options: Any
    ) -> Iterator[Prediction]:
        """`predict`, lazily and in constant memory."""
        if isinstance(rows, str | Mapping):
            rows = [rows]
        if not isinstance(rows, Iterable):
            raise UserError("predict takes rows; for a file, use the predict command")
        parsed = (parse_row(row, f"row {n}", str(n)) for n, row in enumerate(rows, 1))
        for predictions in self.predict_chunks(
            chunked(parsed, CHUNK), from_keywords(PredictOptions, options)
        ):
            yield from predictions

    def predict_chunks(
        self, chunks: Iterable[Sequence[Row]], options: PredictOptions
    ) -> Iterator[list[Prediction]]:
        labels, (source, *_) = self.record.labels, self.sources.values()
        finder = PairFinder(labels, source, options.entities, self.runtime)
        for rows in chunks:
            single = {row.where for row in rows if isinstance(row, Example)}
            for pairs in finder.pairs(rows, CHUNK):
                for examples, answers in self._answer_up_to_an_error(pairs):
                    sure = (answer.above(options.threshold, labels.negative) for answer in answers)
                    yield [
                        describe_answer(example, answer, options.probabilities)
                        for example, answer in zip(examples, sure, strict=True)
                        # A row of many entities gives only the relations that were found in it.
                        if example.where in single
                        or options.all_pairs
                        or answer.label not in (None, labels.negative)
                    ]

    def evaluate(
        self,
        data: StrPath,
        data_dir: StrPath | None = None,
        html: StrPath | None = None,
        predictions: StrPath | None = None,
    ) -> Scores:
        """Score the test split of `data`; perhaps write a page, and the official answer file."""
        for output in filter(None, (html, predictions)):
            if Path(output).resolve() == Path(data).resolve():
                raise UserError(f"{output}: this is the data, and would be overwritten")
        dataset, left_out, all_seen = self._test_set(
            os.fspath(data), Path(data_dir) if data_dir else None
        )
        sources = self.sources
        if not (self._parser or dataset.test[0].tree):  # ready parses are matched by text, so safe
            ready = [run.ready_parses for run in self.runs]
            sources = self._sources(ready) if any(ready) else sources
        examples, answers = self._answer(dataset.test, sources)
        selections = [run.record.selected_on for run in self.runs]
        scores = score_answers(examples, answers, dataset) | {
            "data": dataset.name,
            "parser": ", ".join(dict.fromkeys(s.record.description for s in sources.values())),
            "selected_on": "test" if "test" in selections else selections[0],
            "left_out": left_out,
            "training_data": all_seen,
            "same_test_set": examples_hash(examples) == self.record.test_hash,
        }
        if predictions:
            ids = [example.id for example in examples]
            write_text(
                Path(predictions),
                format_answers(ids, label_texts(answers, dataset.negative), dataset.metric),
            )
        if html:
            name = " + ".join(run.folder.resolve().name for run in self.runs)
            write_text(Path(html), render_report(name, scores, examples, answers))
        return scores

    def _sources(self, names: Sequence[str | None]) -> Sources:
        sources: Sources = {}
        for run, name in zip(self.runs, names, strict=True):
            if run.trees_key not in sources:
                sources[run.trees_key] = run.tree_source(name, self._scheme)
        return sources

    def _answer(self, examples: Sequence[Example], sources: Sources) -> Answered:
        labels = self.record.labels
        parsed = {key: source.attach(examples) for key, source in sources.items()}
        votes = [
            run.network.probabilities(
                run.network.encode(labels.as_read(parsed[run.trees_key])), self.runtime
            )
            for run in self.runs
        ]
        answers = list(map(labels.answer, examples, torch.stack(votes).mean(0).tolist()))
        return parsed[self.runs[0].trees_key], answers

    def _answer_up_to_an_error(self, examples: list[Example]) -> Iterator[Answered]:
        try:
            yield self._answer(examples, self.sources)
        except UserError:
            if half := len(examples) // 2:
                yield from self._answer_up_to_an_error(examples[:half])
                yield from self._answer_up_to_an_error(examples[half:])
            else:
                raise

    def _test_set(self, data: str, data_dir: Path | None) -> tuple[Dataset, int, bool]:
        """Without sentences seen in training; also their number, and whether all were seen."""
        labels = self.record.labels
        dataset = load_test(
            data,
            data_dir=data_dir,
            negative=labels.negative,
            type_pairs=labels.type_pairs,
            split_seed=self.record.config.split_seed,
        )
        labels.check_gold(dataset.test)
        if data in NAMED_SETS or examples_hash(dataset.test) == self.record.test_hash:
            return dataset, 0, False
        seen = set().union(*(run.seen for run in self.runs))
        if new := [example for example in dataset.test if sentence_key(example) not in seen]:
            return replace(dataset, test=new), len(dataset.test) - len(new), False
        return dataset, 0, True


def load(
    folders: StrPath | Sequence[StrPath],
    parser: StrPath | None = None,
    scheme: str | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Open a run folder, or several as an ensemble, ready to predict."""
    model = Model(folders, parser, scheme, device, precision)
    _ = [run.network for run in model.runs], model.sources  # damage shows now, not at a row
    return model


def train(data: StrPath, **settings: Any) -> Model:
    """Train, score and save. The settings are the command's flags, as fields of `Config`."""
    config = from_keywords(Config, {"data": data, **settings})
    folder = experiment.run(config)["folder"]
    return Model(folder, device=config.device, precision=config.precision)
