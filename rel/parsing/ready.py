"""CoNLL-U that was made beforehand, matched to examples by what its words spell."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from rel.example import Example
from rel.parsers.conllu import Entry, read_conllu
from rel.parsers.contractions import as_written
from rel.parsers.tokeniser import plain_spelling
from rel.parsers.tree import Tree
from rel.weights.errors import UserError
from rel.weights.storage import file_hash


class ReadyParses:
    def __init__(self, path: Path) -> None:
        self.path = path
        files = [path]
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".conllu")
        self.identity = hashlib.sha256("".join(map(file_hash, files)).encode()).hexdigest()
        self._trees: list[Tree] = []
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        for file in files:
            for entry in read_conllu(file):
                self._trees.append(entry.tree)
                for spelling, tree in _spellings(entry).items():
                    self._entries[spelling].append(replace(entry, tree=tree))
        if not self._entries:
            raise UserError(f"{path}: found neither a parser nor any parses in *.conllu files")

    def trees(self) -> list[Tree]:
        return self._trees

    def tree_of(self, example: Example) -> Tree:
        entries = self._entries.get(_spelling(example.text))
        if not entries:
            raise UserError(
                f"{example.where}: {self.path} has no parse of {example.text[:60]!r}; "
                "its parses are stale, or of other data"
            )
        # A sentence that recurs may be split at other entities each time.
        return next((entry for entry in entries if entry.id == example.id), entries[0]).tree


def _spellings(entry: Entry) -> dict[str, Tree]:
    """The tree for each way that a row may spell it: as words, as tokens, or without escapes."""
    written = as_written(entry.tree, entry.multiwords)
    plain = replace(written, words=list(map(plain_spelling, written.words)))
    return {_spelling("".join(tree.words)): tree for tree in (plain, written, entry.tree)}


def _spelling(text: str) -> str:
    return "".join(text.split())
