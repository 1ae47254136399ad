"""The command line: its flags, and how it ends. It imports nothing heavy."""

import argparse
import io
import logging
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import NoReturn

from rel import __version__
from rel.cli import commands
from rel.cli.flags import add_flags, add_run_flags
from rel.cli.help import ShortUsage, with_example
from rel.data.settings import DataSettings
from rel.inference.settings import PredictSettings
from rel.parsing.settings import TreeSettings
from rel.scoring import METRICS
from rel.training.parser.settings import ParserSettings
from rel.training.pretraining.settings import PretrainSettings
from rel.weights.errors import UserError

RUNTIME_FLAGS = ("device", "precision")
ONE_PROCESS = (commands.evaluate, commands.tune, commands.paths, commands.parse)


class CommandLine(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help)")


def build_parser() -> CommandLine:
    parser = CommandLine(
        description="Relation classification with shortest dependency paths.",
        epilog="With flags and no command, it trains: --data sample --plm minilm. "
        "COMMAND --help gives a command's flags and an example.",
    )
    parser.add_argument("--version", action="version", version=f"rel {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(run: Callable[[argparse.Namespace], None]) -> CommandLine:
        name = run.__name__.replace("_", "-")
        flags = subparsers.add_parser(
            name,
            help=run.__doc__,
            description=with_example(name, run.__doc__),
            formatter_class=ShortUsage,
            allow_abbrev=False,
        )
        flags.set_defaults(run=run)
        return flags

    def model_command(
        run: Callable[[argparse.Namespace], None], several: bool = True
    ) -> CommandLine:
        flags = command(run)
        ensemble = ", or several as an ensemble" if several else ""
        flags.add_argument("model", nargs="+" if several else 1, help=f"a run folder{ensemble}")
        flags.add_argument("--parser", help="in place of the parser that training used")
        add_flags(flags, TreeSettings, ("scheme", *RUNTIME_FLAGS))
        return flags

    def json_flag(flags: CommandLine) -> None:
        flags.add_argument("--json", action="store_true", help="print every figure as JSON")

    flags = command(commands.train)
    add_run_flags(flags)
    flags.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        action="extend",
        metavar="N",
        help="a run for each seed, and their mean",
    )
    json_flag(flags)

    flags = command(commands.inspect)
    add_flags(
        flags, DataSettings, [name for name in DataSettings.defaults() if name != "negative_ratio"]
    )
    json_flag(flags)

    flags = model_command(commands.predict)
    flags.add_argument("input", help="a file of rows, or - for standard input")
    flags.add_argument("--format", choices=("jsonl", "csv"), default="jsonl", help="of the output")
    add_flags(flags, PredictSettings)

    flags = model_command(commands.extract, several=False)
    flags.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a text, a folder, a file of rows, or - for standard input",
    )
    flags.add_argument("--format", choices=("jsonl", "csv"), default="jsonl", help="of the output")
    flags.add_argument("--graph", metavar="FILE", help="also write the graph, as .graphml or .csv")
    add_flags(flags, PredictSettings)

    flags = model_command(commands.evaluate)
    add_flags(flags, PredictSettings, ("threshold",))
    add_flags(flags, DataSettings, ("data", "data_dir", "metric", "skip_bad_rows"))
    flags.add_argument("--html", metavar="FILE", help="write a page of scores and errors")
    flags.add_argument("--predictions", metavar="FILE", help="write answers in the official format")
    json_flag(flags)

    flags = command(commands.score)
    flags.add_argument("gold", help="the answer key")
    flags.add_argument("predicted", help="the answers to score")
    flags.add_argument("--metric", choices=METRICS, required=True)
    add_flags(flags, DataSettings, ("negative", "no_negative"))
    json_flag(flags)

    flags = command(commands.paths)
    add_flags(flags, DataSettings, ("data", "data_dir", "skip_bad_rows"))
    add_flags(flags, TreeSettings, ("scheme", "lang", "collapse_entities", *RUNTIME_FLAGS))
    flags.add_argument(
        "--parser",
        dest="parsers",
        metavar="PARSER",
        nargs="+",
        action="extend",
        help="lal by default; several with --svg",
    )
    flags.add_argument("--id", nargs="+", action="extend", help="only the rows with these ids")
    flags.add_argument(
        "--svg",
        nargs="?",
        const="-",
        metavar="FILE",
        help="draw the trees, to a file or standard output",
    )

    flags = command(commands.parse)
    flags.add_argument(
        "input", help="text with a sentence a line, a .conllu file, or - for standard input"
    )
    flags.add_argument(
        "--parser",
        dest="name",
        metavar="PARSER",
        default="lal",
        help="lal, hpsg, arc-standard, stanford or a folder",
    )
    flags.add_argument("--trees", action="store_true", help="print constituency trees instead")
    add_flags(flags, TreeSettings, ("scheme", "lang", *RUNTIME_FLAGS))

    flags = command(commands.tune)
    add_run_flags(flags)
    flags.add_argument("--iterations", type=int, default=100, help="trials (default: 100)")
    json_flag(flags)

    flags = command(commands.report)
    flags.add_argument(
        "runs", nargs="+", metavar="RUN", help="a folder of a run, of --seeds or of tune"
    )
    flags.add_argument(
        "--baseline",
        nargs="+",
        action="extend",
        default=[],
        metavar="RUN",
        help="compare with these seeds of one configuration (default: each run's --parser none)",
    )
    flags.add_argument(
        "--out", metavar="DIR", help="also write report.md, report.tex and the figures here"
    )

    add_flags(command(commands.train_parser), ParserSettings)
    add_flags(command(commands.pretrain), PretrainSettings)

    flags = command(commands.convert)
    flags.add_argument("source", help="an alias, hub id or folder; or an HPSG or LAL .pt file")
    flags.add_argument("--out", required=True, help="the folder to write")
    flags.add_argument("--plm", help="for a parser: the encoder that supplies its vocabulary")
    return parser


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Flags with no command before them mean `train`."""
    arguments = list(arguments) or ["--help"]
    if arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version"):
        arguments.insert(0, "train")
    return build_parser().parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return _run(arguments, shared=False)
    try:
        status = _run(arguments, shared=True)
    except Exception:
        traceback.print_exc()
        status = 1
    if status:  # an orderly exit can wait for the others, whom torchrun ends once this has gone
        sys.stderr.flush()
        os._exit(status)
    return 0


def _run(arguments: Sequence[str] | None, shared: bool) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # whatever the locale
    log = logging.getLogger("rel")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO if commands.leads() else logging.ERROR)
    try:
        options = parse_arguments(sys.argv[1:] if arguments is None else arguments)
        if shared and options.run in ONE_PROCESS:
            raise UserError(f"{options.run.__name__} cannot be shared; start it without torchrun")
        options.run(options)
        sys.stdout.flush()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        # What is still buffered would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader has seen enough, as `head` does
            return 141 if shared else 0  # only a failure ends the other processes
        print(
            f"error: {error.filename or 'input or output'}: {error.strerror or error}",
            file=sys.stderr,
        )
        return 2
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which is not imported here
            raise
        print(
            "error: the GPU ran out of memory; choose a freer one with --device cuda:N, "
            "or give --device cpu",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
