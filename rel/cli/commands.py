"""Each command: from its flags to calls, and from their results to standard output.

Imports wait until a command needs them, so that `--help` and `score` answer at once.
"""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rel.cli.flags import typed
from rel.cli.seeds import format_seeds, train_seeds
from rel.data.settings import DataSettings
from rel.data.streaming import CHUNK, chunked, is_live
from rel.inference.settings import PredictSettings
from rel.models.registry import MODELS, run_settings
from rel.parsing.settings import TreeSettings
from rel.reports.summary import format_result
from rel.run_folder import WEIGHTS
from rel.scoring import format_scores, score_files
from rel.settings import RuntimeSettings
from rel.training.parser.settings import ParserSettings
from rel.training.pretraining.settings import PretrainSettings
from rel.weights.errors import UserError

T = TypeVar("T")
MAX_PICTURES = 200


def train(flags: Namespace) -> None:
    """Train, score and save a classifier (the default command)."""
    if flags.seeds:
        summary = train_seeds(typed(flags, *MODELS.values()), flags.seeds)
        return print(_json(summary) if flags.json else format_seeds(summary)) if leads() else None
    settings = run_settings(**typed(flags, *MODELS.values()))
    from rel.training.classifier.run import train_classifier

    result = train_classifier(settings)
    if leads():
        print(_json(result) if flags.json else format_result(result))


def inspect(flags: Namespace) -> None:
    """Show what would be loaded for training: splits, labels, types and skipped pairs."""
    settings = DataSettings.given(**typed(flags, DataSettings))
    from rel.data.datasets import build_dataset
    from rel.data.description import describe_dataset, long_description
    from rel.data.sources import find_source

    facts = describe_dataset(build_dataset(find_source(settings.data, settings.data_dir), settings))
    print(_json(facts) if flags.json else long_description(facts))


def tune(flags: Namespace) -> None:
    """Search for a classifier's best settings by cross-validation, then train with them."""
    given = typed(flags, *MODELS.values())
    settings = run_settings(**given)
    from rel.training.tuning.search import search

    result = search(settings, given.keys(), flags.iterations)
    print(_json(result) if flags.json else format_result(result))


def predict(flags: Namespace) -> None:
    """Name the relations in a file's rows."""
    settings = PredictSettings.given(**typed(flags, PredictSettings))
    from rel.api import load
    from rel.data.files import read_rows
    from rel.runtime import process_group

    _refuse_run_folder(flags.input)
    with process_group(**typed(flags, RuntimeSettings)) as team:
        predictor = load(flags.model, **typed(flags, TreeSettings)).predictor
        rows = _progress(read_rows(Path(flags.input), gold=False), flags.input, team.processes)
        chunks = predictor.predict_chunks(rows, settings, not is_live(flags.input), team)
        _print_answers(chunks, flags.format, settings, predictor.labels.answerable)


def extract(flags: Namespace) -> None:
    """Find the relations in documents, and merge them into a graph."""
    settings = PredictSettings.given(**typed(flags, PredictSettings))
    from rel.api import load
    from rel.inference.documents import document_files, read_documents
    from rel.inference.extraction import Extractor
    from rel.inference.graph import Graph, graph_output
    from rel.inference.output import EXTRACTED_COLUMNS
    from rel.runtime import process_group

    for name in flags.inputs:
        _refuse_run_folder(name)
    files = document_files([Path(name) for name in flags.inputs])
    terms = [Path(settings.entities)] if settings.entities else []
    out = flags.graph and graph_output(flags.graph, [*files, *terms])
    with process_group(**typed(flags, RuntimeSettings)) as team:
        predictor = load(flags.model, **typed(flags, TreeSettings)).predictor
        live = next(filter(is_live, flags.inputs), "")
        rows, graph = (
            _progress(read_documents(files), live, team.processes),
            Graph(predictor.labels),
        )
        describe = Extractor(predictor).describe
        chunks = predictor.predict_chunks(rows, settings, False, team, describe)
        chunks = graph.collecting(chunks) if out else chunks
        _print_answers(
            chunks, flags.format, settings, predictor.labels.answerable, EXTRACTED_COLUMNS
        )
        if out and team.leads:
            graph.save(out)


def evaluate(flags: Namespace) -> None:
    """Score a saved model on a data set's test split."""
    from rel.api import load

    model = load(flags.model, **typed(flags, TreeSettings))
    outputs = {"html": flags.html, "predictions": flags.predictions}
    outputs |= typed(flags, PredictSettings)
    scores = model.evaluate(**typed(flags, DataSettings), **outputs)
    print(_json(scores) if flags.json else format_result(scores))


def score(flags: Namespace) -> None:
    """Score a file of answers against a key, by a task's official rules."""
    scores = score_files(Path(flags.gold), Path(flags.predicted), **typed(flags, DataSettings))
    print(_json(scores) if flags.json else format_scores(scores))


def report(flags: Namespace) -> None:
    """Compare finished runs in tables, beside the published figures."""
    from rel.reports.document import report_runs

    runs, baseline = ([Path(run).expanduser() for run in x] for x in (flags.runs, flags.baseline))
    print(report_runs(runs, flags.out, baseline), end="")


def paths(flags: Namespace) -> None:
    """Print each row's shortest dependency path, or draw it."""
    from rel.data.datasets import all_examples
    from rel.data.sources import find_source
    from rel.inference.output import write_json_lines
    from rel.outputs import checked_output
    from rel.parsing.pictures import PICTURE_FORM, draw_examples
    from rel.parsing.tree_source import TreeSource
    from rel.paths import find_path
    from rel.weights.storage import write_text

    data = DataSettings.given(**typed(flags, DataSettings))
    names = flags.parsers or [TreeSettings.parser]
    if "none" in names or (len(names) > 1 and not flags.svg):
        raise UserError("--parser: paths needs one source of trees, or with --svg several")
    trees = typed(flags, TreeSettings)
    sources = [TreeSource(TreeSettings.given(parser=name, **trees)) for name in names]
    source = find_source(data.data, data.data_dir)
    if flags.svg not in (None, "-"):
        out = checked_output(flags.svg, PICTURE_FORM, source.files)
    examples = all_examples(source, data.skip_bad_rows)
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
    return print(svg, end="") if flags.svg == "-" else write_text(out, svg)


def parse(flags: Namespace) -> None:
    """Parse text, or the words of a CoNLL-U file, into CoNLL-U."""
    from rel.data.sentences import read_sentences
    from rel.parsers.conllu import format_conllu
    from rel.parsing.text_parser import load_parser

    parser = load_parser(flags.name, **typed(flags, TreeSettings))
    for chunk in _progress(read_sentences(Path(flags.input)), flags.input):
        sentences = parser.with_words(chunk)
        for sentence, tree in zip(
            sentences, parser.parse([s.words for s in sentences]), strict=True
        ):
            if not flags.trees:
                print(format_conllu(tree, sentence.id, sentence.text, sentence.multiwords), end="")
            elif tree.brackets:
                print(tree.brackets)
            else:
                raise UserError(f"--trees: {flags.name} gives no constituency trees")
        sys.stdout.flush()


def train_parser(flags: Namespace) -> None:
    """Train a parser on CoNLL-U treebanks."""
    settings = ParserSettings.given(**typed(flags, ParserSettings))
    from rel.training.parser.run import learn_parser

    _print_without_curve(learn_parser(settings))


def pretrain(flags: Namespace) -> None:
    """Continue an encoder's pretraining on plain text."""
    settings = PretrainSettings.given(**typed(flags, PretrainSettings))
    from rel.training.pretraining.run import pretrain_encoder

    _print_without_curve(pretrain_encoder(settings))


def convert(flags: Namespace) -> None:
    """Convert an encoder, or one of the authors' HPSG and LAL checkpoints, into a folder."""
    source, out = Path(flags.source).expanduser(), Path(flags.out).expanduser()
    if source.is_file() or (source.suffix in (".pt", ".pth") and not source.is_dir()):
        from rel.parsing.importing import import_authors

        import_authors(source, out, flags.plm)
    else:
        from rel.encoders import convert_encoder

        convert_encoder(flags.source, out)
    print(out)


def leads() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


def _print_without_curve(result: dict[str, Any]) -> None:
    if leads():
        print(_json({name: value for name, value in result.items() if name != "curve"}))


def _refuse_run_folder(name: str) -> None:
    if Path(name, WEIGHTS).is_file():
        raise UserError(f"{name}: this is a run folder; name the input after it")


def _print_answers(
    chunks: Iterable[Sequence[Any]],
    form: str,
    settings: PredictSettings,
    classes: Sequence[str],
    more_columns: Sequence[str] = (),
) -> None:
    from rel.inference.output import COLUMNS, write_csv, write_json_lines

    if form == "csv" and leads():
        columns = [*COLUMNS, *more_columns, *(["error"] if settings.skip_bad_rows else [])]
        write_csv(chunks, sys.stdout, columns, classes if settings.probabilities else [])
    else:
        write_json_lines(chunks, sys.stdout)


def _progress(rows: Iterable[T], source: str, processes: int = 1) -> Iterator[list[T]]:
    """Chunks of rows, counted on a bar unless the output itself goes to the terminal."""
    from tqdm import tqdm

    with tqdm(unit=" rows", leave=False, disable=sys.stdout.isatty() or None) as bar:
        for chunk in chunked(rows, CHUNK * processes, is_live(source)):
            yield chunk
            bar.update(len(chunk))
