"""A trained model: the Python interface to a run folder."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rel import experiment, run_folder
from rel.config import PARSERS, Config, PredictOptions
from rel.data.datasets import Dataset, load_dataset, load_test
from rel.data.rows import Row, parse_row
from rel.evaluation import answer_all, label_texts, score_answers
from rel.example import Example
from rel.html_report import render_report
from rel.labels import Answer
from rel.models.classifier import Classifier
from rel.pair_finding import PairFinder
from rel.parsing import TreeSource
from rel.prediction import Prediction, describe_answer
from rel.runtime import Runtime
from rel.scoring import Scores, format_answers
from rel.streaming import CHUNK, chunked
from weights.errors import UserError
from weights.storage import file_hash, read_json, write_text

log = logging.getLogger("rel")
StrPath = str | os.PathLike[str]


class Model:
    """`parser` and `scheme` replace those of training; another scheme is refused."""

    def __init__(
        self,
        folder: StrPath,
        parser: StrPath | None = None,
        scheme: str | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.folder = Path(folder)
        self.record = run_folder.read_record(self.folder)
        self.runtime = Runtime.choose(device, precision).alone()
        self._parser, self._scheme = os.fspath(parser) if parser else None, scheme

    @property
    def labels(self) -> list[str]:
        return list(self.record.labels.names)

    @property
    def result(self) -> dict[str, Any]:
        """The scores and facts of training, as in `result.json`."""
        return read_json(self.folder / run_folder.RESULT)

    @cached_property
    def network(self) -> Classifier:
        network = run_folder.read_network(self.folder, self.record)
        network.freeze(self.runtime)
        return network

    @cached_property
    def source(self) -> TreeSource:
        return self._tree_source(self._parser)

    def predict(self, rows: Iterable[str | Mapping[str, Any]], **options: Any) -> list[Prediction]:
        """Each row is a tagged text or a row object; `options` are those of `PredictOptions`."""
        return list(self.stream(rows, **options))

    def stream(
        self, rows: Iterable[str | Mapping[str, Any]], **options: Any
    ) -> Iterator[Prediction]:
        """`predict`, lazily and in constant memory."""
        if isinstance(rows, str | Mapping):
            rows = [rows]
        parsed = (parse_row(row, f"row {n}", str(n)) for n, row in enumerate(rows, 1))
        for predictions in self.predict_chunks(chunked(parsed, CHUNK), PredictOptions(**options)):
            yield from predictions

    def predict_chunks(
        self, chunks: Iterable[Sequence[Row]], options: PredictOptions
    ) -> Iterator[list[Prediction]]:
        labels = self.record.labels
        finder = PairFinder(labels, self.source, options.entities, self.runtime)
        for rows in chunks:
            # A row of many entities gives only the relations that were found in it.
            single = {row.where for row in rows if isinstance(row, Example)}
            for examples in finder.pairs(rows, CHUNK):
                answers = (
                    answer.above(options.threshold, labels.negative)
                    for answer in self._answers(examples)
                )
                yield [
                    describe_answer(example, answer, options.probabilities)
                    for example, answer in zip(examples, answers, strict=True)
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
        dataset = self._test_set(os.fspath(data), Path(data_dir) if data_dir else None)
        source, trained_on = self.source, self.record.config.parser
        reuses = self.record.parser.name == "ready" and not (self._parser or dataset.test[0].tree)
        if reuses and Path(trained_on).exists():  # safe, as parses are matched by their text
            source = self._tree_source(trained_on)
        examples = source.attach(dataset.test)
        answers = self._answers(examples)
        same_test = run_folder.examples_hash(examples) == self.record.test_hash
        scores = score_answers(examples, answers, dataset) | {
            "data": dataset.name,
            "parser": source.record.description,
            "selected_on": self.record.selected_on,
            "same_test_set": same_test,
        }
        if predictions:
            ids = [example.id for example in examples]
            write_text(Path(predictions), format_answers(ids, label_texts(answers), dataset.metric))
        if html:
            write_text(
                Path(html), render_report(self.folder.resolve().name, scores, examples, answers)
            )
        return scores

    def _answers(self, examples: Sequence[Example]) -> list[Answer]:
        labels = self.record.labels
        inputs = self.network.encode(labels.as_read(examples))
        return answer_all(self.network, labels, examples, inputs, self.runtime)

    def _test_set(self, data: str, data_dir: Path | None) -> Dataset:
        config, labels = self.record.config, self.record.labels
        if Path(data).is_file() and file_hash(Path(data)) == self.record.file_hash:
            log.info("The model was trained on this file, so only its held-out part is scored.")
            return load_dataset(
                data,
                negative=config.negative,
                dev_fraction=config.dev_fraction,
                split_seed=config.split_seed,
            )
        dataset = load_test(
            data,
            data_dir=data_dir,
            negative=labels.negative,
            type_pairs=labels.type_pairs,
            split_seed=config.split_seed,
        )
        labels.check_gold(dataset.test)
        return dataset

    def _tree_source(self, name: str | None) -> TreeSource:
        trained, config, scheme = self.record.parser, self.record.config, self._scheme
        if trained.name == "none":
            return TreeSource("none")
        if name in (None, config.parser):
            scheme = scheme or (trained.scheme if trained.scheme != trained.native_scheme else None)
        if name is None:
            copy = str(self.folder / run_folder.PARSER)
            name = {"ready": "given", "folder": copy}.get(trained.name, trained.name)
        if name == trained.name and name in PARSERS:
            scheme = scheme or trained.scheme
        device, precision = str(self.runtime.device), self.runtime.precision
        source = TreeSource(name, scheme, config.lang, device, precision, config.collapse_entities)
        source.hold_to(trained, needs_labels=config.path == "labelled")
        return source


def load(
    folder: StrPath,
    parser: StrPath | None = None,
    scheme: str | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Open a run folder, ready to predict."""
    model = Model(folder, parser, scheme, device, precision)
    _ = model.network, model.source  # a damaged folder fails here, not at the first row
    return model


def train(data: StrPath, **settings: Any) -> Model:
    """Train, score and save. The settings are the command's flags, as fields of `Config`."""
    if not isinstance(data, str | os.PathLike):
        raise UserError("data must be a data set's name, a file or a folder")
    config = Config(data=os.fspath(data), **settings)
    folder = experiment.run(config)["folder"]
    return Model(folder, device=config.device, precision=config.precision)
