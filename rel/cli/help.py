"""How `--help` reads: a short usage line, and an example of each command."""

import argparse
import textwrap
from collections.abc import Iterable
from typing import Any

EXAMPLES = {
    "train": "--data sample --plm minilm --out runs/sample",
    "inspect": "--data my-rows.csv",
    "predict": "runs/sample my-rows.jsonl --format csv",
    "extract": "runs/sample my-texts/ --entities terms.txt --graph graph.csv",
    "evaluate": "runs/sample --data sample --html errors.html",
    "score": "key.txt answers.txt --metric semeval2010",
    "paths": "--data sample --id test-1 --svg tree.svg",
    "parse": "sentences.txt --parser lal",
    "tune": "--data semeval2018 --model cnn --iterations 30",
    "report": "runs/large runs/small --baseline runs/base --out tables",
    "train-parser": "--train train.conllu --dev dev.conllu --out my-parser",
    "pretrain": "my-text.txt --plm bert-base --out my-bert",
    "convert": "bert-base --out bert-converted",
}


class ShortUsage(argparse.RawDescriptionHelpFormatter):
    """It names only what is required, as the flags are all listed below it."""

    def add_usage(
        self, usage: Any, actions: Iterable[argparse.Action], groups: Any, prefix: Any = None
    ) -> None:
        required = [action for action in actions if action.required]
        rest = argparse.Action([], "options", nargs="?")
        super().add_usage(usage, [*required, rest], [], prefix)


def with_example(command: str, summary: str | None) -> str:
    example = f"example:\n  %(prog)s {EXAMPLES[command]}" if command in EXAMPLES else ""
    return f"{textwrap.fill(summary or '', 78)}\n\n{example}"
