"""Each command: from its flags to calls, and from their results to standard output.

Imports wait until a command needs them, so that `--help` and `score` answer at once.
"""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rel.config import Config, PredictOptions, PretrainConfig
from rel.reports.summary import format_result
from rel.scoring import format_scores, score_files
from rel.training.parser.settings import ParserConfig
from rel.weights.errors import UserError

T = TypeVar("T")
MAX_PICTURES = 200


def train(flags: Namespace) -> None:
    """Train, score and save a classifier (the default command)."""
    config = _settings(Config, flags)
    from rel.training.classifier.run import run

    result = run(config)
    if leads():
        print(_json(result) if flags.json else format_result(result))


def tune(flags: Namespace) -> None:
    """Search for a classifier's best settings by cross-validation, then train with them."""
    config = _settings(Config, flags)
    from rel.training.tuning import search

    result = search.tune(config, flags.iterations)
    print(_json(result) if flags.json else format_result(result))


def predict(flags: Namespace) -> None:
    """Name the relations in a file's rows."""
    options = _settings(PredictOptions, flags)
    from rel.api import load
    from rel.data.files import read_rows
    from rel.data.record_rows import good_rows
    from rel.inference.output import write_csv, write_json_lines
    from rel.run_record import WEIGHTS

    if Path(flags.input, WEIGHTS).is_file():
        raise UserError(f"{flags.input}: this is a run folder; name the input after it")
    model = load(flags.model, flags.parser, flags.scheme, flags.device, flags.precision)
    rows = good_rows(read_rows(Path(flags.input), gold=False))
    chunks = model.predict_chunks(_progress(rows, flags.input), options)
    if flags.format == "csv":
        write_csv(
            chunks, sys.stdout, model.record.labels.answerable if options.probabilities else []
        )
    else:
        write_json_lines(chunks, sys.stdout)


def evaluate(flags: Namespace) -> None:
    """Score a saved model on a data set's test split."""
    from rel.api import load

    model = load(flags.model, flags.parser, flags.scheme, flags.device, flags.precision)
    scores = model.evaluate(flags.data, flags.data_dir, flags.html, flags.predictions)
    print(_json(scores) if flags.json else format_result(scores))


def score(flags: Namespace) -> None:
    """Score a file of answers against a key, by a task's official rules."""
    scores = score_files(Path(flags.gold), Path(flags.predicted), flags.metric, flags.negative)
    print(_json(scores) if flags.json else format_scores(scores))


def report(flags: Namespace) -> None:
    """Compare finished runs in tables, beside the published figures."""
    from rel import reports

    print(reports.report(list(map(Path, flags.runs)), flags.out and Path(flags.out)), end="")


def paths(flags: Namespace) -> None:
    """Print each row's shortest dependency path, or draw it."""
    from rel.data.datasets import all_examples
    from rel.inference.output import write_json_lines
    from rel.parsing.pictures import draw_examples
    from rel.parsing.tree_source import TreeSource
    from rel.paths import find_path
    from rel.weights.storage import write_text

    names = flags.parser or ["lal"]
    if "none" in names or (len(names) > 1 and not flags.svg):
        raise UserError("--parser: paths needs one source of trees, or with --svg several")
    sources = [
        TreeSource(
            n, flags.scheme, flags.lang, flags.device, flags.precision, flags.collapse_entities
        )
        for n in names
    ]
    examples = all_examples(flags.data, data_dir=flags.data_dir)
    if flags.id:
        chosen = [example for example in examples if example.id in flags.id]
        if missing := set(flags.id) - {example.id for example in chosen}:
            raise UserError(f"{flags.data}: no row has the id {min(missing)}")
        examples = iter(chosen)
    if not flags.svg:
        parsed = map(sources[0].attach, _progress(examples, flags.data))
        found = (map(find_path, chunk) for chunk in parsed)
        rows = (
            [{"id": p.example.id, "path": p.words, "labelled": p.labelled} for p in chunk]
            for chunk in found
        )
        return write_json_lines(rows, sys.stdout)
    drawn = list(islice(examples, MAX_PICTURES + 1))
    if len(drawn) > MAX_PICTURES:
        raise UserError(f"--svg draws at most {MAX_PICTURES} rows; choose some with --id")
    svg = draw_examples(drawn, sources).svg
    return print(svg, end="") if flags.svg == "-" else write_text(Path(flags.svg), svg)


def parse(flags: Namespace) -> None:
    """Parse text, or the words of a CoNLL-U file, into CoNLL-U."""
    from rel.data.sentences import read_sentences
    from rel.parsers.conllu import format_conllu
    from rel.parsing.text_parser import load_parser

    parser = load_parser(flags.parser, flags.scheme, flags.lang, flags.device, flags.precision)
    for chunk in _progress(read_sentences(Path(flags.input)), flags.input):
        for sentence, tree in zip(chunk, parser.parse([s.words for s in chunk]), strict=True):
            if not flags.trees:
                print(format_conllu(tree, sentence.id, sentence.text, sentence.multiwords), end="")
            elif tree.brackets:
                print(tree.brackets)
            else:
                raise UserError(f"--trees: {flags.parser} gives no constituency trees")
        sys.stdout.flush()


def train_parser(flags: Namespace) -> None:
    """Train a parser on CoNLL-U treebanks."""
    config = _settings(ParserConfig, flags)
    from rel.training.parser import run as parser_training

    _print_without_curve(parser_training.train_parser(config))


def pretrain(flags: Namespace) -> None:
    """Continue an encoder's pretraining on plain text."""
    config = _settings(PretrainConfig, flags)
    from rel.training import pretraining

    _print_without_curve(pretraining.pretrain(config))


def convert(flags: Namespace) -> None:
    """Convert an encoder, or one of the authors' HPSG and LAL checkpoints, into a folder."""
    source = Path(flags.source)
    if source.is_file() or (source.suffix in (".pt", ".pth") and not source.is_dir()):
        from rel.parsing.importing import import_authors

        import_authors(source, Path(flags.out), flags.plm)
    else:
        from rel.encoders import convert_encoder

        convert_encoder(flags.source, Path(flags.out))
    print(flags.out)


def leads() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


def _settings(kind: Any, flags: Namespace) -> Any:
    return kind(**{setting.name: getattr(flags, setting.name) for setting in fields(kind)})


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


def _print_without_curve(result: dict[str, Any]) -> None:
    if leads():
        print(_json({name: value for name, value in result.items() if name != "curve"}))


def _progress(rows: Iterable[T], source: str) -> Iterator[list[T]]:
    """Chunks of rows, counted on a bar unless the output itself goes to the terminal."""
    from tqdm import tqdm

    from rel.data.streaming import CHUNK, chunked

    live = source == "-" or Path(source).is_fifo()
    with tqdm(unit=" rows", leave=False, disable=sys.stdout.isatty() or None) as bar:
        for chunk in chunked(rows, CHUNK, live):
            yield chunk
            bar.update(len(chunk))
