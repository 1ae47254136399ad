"""The Python interface. Like the command, it only turns its arguments into calls."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

from rel.data.memory import memory_rows
from rel.data.settings import DataSettings
from rel.data.sources import find_source
from rel.data.streaming import CHUNK, chunked
from rel.inference.documents import memory_documents
from rel.inference.evaluation import evaluate_on
from rel.inference.extraction import Extractor
from rel.inference.output import Extraction, Prediction
from rel.inference.pair_vectors import PairVectors, encode_rows
from rel.inference.predictor import Predictor
from rel.inference.settings import PredictSettings
from rel.models.registry import run_settings
from rel.outputs import checked_output
from rel.parsing.settings import PARSERS
from rel.reports.error_page import PAGE_FORM, render_error_page
from rel.run_folder import RESULT, Evaluation, Result
from rel.runtime import Runtime
from rel.scoring.files import ANSWERS_FORM
from rel.training.classifier.run import train_classifier
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_text

StrPath = str | os.PathLike[str]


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
        many = [folders] if isinstance(folders, str | os.PathLike) else folders
        paths = [Path(folder).expanduser() for folder in many]
        name = None if parser is None else os.path.expanduser(parser)  # noqa: PTH111 (keeps ./)
        self.predictor = Predictor(paths, Runtime.choose(device, precision).alone(), name, scheme)
        self.folder = paths[0]
        if name and name not in (*PARSERS, "given", "none"):
            name = str(Path(name).absolute())
        self._arguments = [path.absolute() for path in paths], name, scheme, device, precision

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle refers to the folders, and its weights are read when they are first needed."""
        return Model, self._arguments

    @property
    def labels(self) -> list[str]:
        return list(self.predictor.labels.names)

    @property
    def result(self) -> Result:
        """The scores and facts of training, as in `result.json`."""
        return read_json(self.folder / RESULT)

    def predict(self, rows: Any, **options: Any) -> list[Prediction]:
        """`rows` are in memory or in a file; `options` are the flags of the command."""
        return list(self.stream(rows, **options))

    def stream(self, rows: Any, **options: Any) -> Iterator[Prediction]:
        """`predict`, lazily and in constant memory."""
        chunks = chunked(memory_rows(rows, gold=False), CHUNK)
        settings, ends = PredictSettings.given(**options), not isinstance(rows, Iterator)
        for predictions in self.predictor.predict_chunks(chunks, settings, ends):
            yield from cast(list[Prediction], predictions)  # only `skip_bad_rows` gives failures

    def extract(self, texts: Any, **options: Any) -> list[Extraction]:
        """The relations in documents: strings, paths of files and folders, or a tagger's rows."""
        chunks, settings = chunked(memory_documents(texts), CHUNK), PredictSettings.given(**options)
        describe = Extractor(self.predictor).describe
        found = self.predictor.predict_chunks(chunks, settings, describe=describe)
        return [cast(Extraction, row) for rows in found for row in rows]

    def encode(self, rows: Any) -> PairVectors:
        """A vector and logits for each row, which must mark one pair."""
        return encode_rows(self.predictor, memory_rows(rows, gold=False))

    def evaluate(
        self,
        data: Any,
        data_dir: StrPath | None = None,
        html: StrPath | None = None,
        predictions: StrPath | None = None,
        metric: str | None = None,
        skip_bad_rows: bool = False,
        threshold: float = 0.0,
    ) -> Evaluation:
        """Score the test split of `data`; perhaps write a page, and the official answer file."""
        settings = DataSettings.given(
            data=_name_of(data), data_dir=data_dir, metric=metric, skip_bad_rows=skip_bad_rows
        )
        source = find_source(data, settings.data_dir)
        page = checked_output(html, PAGE_FORM, source.files) if html else None
        answers = checked_output(predictions, ANSWERS_FORM, source.files) if predictions else None
        if page and answers and page.resolve() == answers.resolve():
            raise UserError(f"{page}: the page and the predictions need a file each")
        scores, answered = evaluate_on(
            self.predictor, source, settings, PredictSettings.given(threshold=threshold).threshold
        )
        if answers:
            if answers.is_file() and not answered.may_replace(
                answers.read_text("utf-8", "replace")
            ):
                raise UserError(
                    f"{answers}: this is a gold key, or answers to other examples, and would be "
                    "overwritten; move it, or choose another place"
                )
            write_text(answers, answered.answer_file())
        if page:
            name = " + ".join(run.folder.resolve().name for run in self.predictor.runs)
            write_text(page, render_error_page(name, scores, answered))
        return scores


def load(
    folders: StrPath | Sequence[StrPath],
    parser: StrPath | None = None,
    scheme: str | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Open a run folder, or several as an ensemble, ready to predict."""
    model = Model(folders, parser, scheme, device, precision)
    _ = [run.network for run in model.predictor.runs], model.predictor.sources  # damage shows now
    return model


def train(data: Any, **settings: Any) -> Model:
    """Train, score and save. The settings are the command's flags, with `_` for `-`."""
    given = run_settings(data=_name_of(data), **settings)
    folder = train_classifier(given, data)["folder"]
    return Model(folder, device=given.device, precision=given.precision)


def _name_of(data: object) -> StrPath:
    return data if isinstance(data, str | os.PathLike) else "rows"
