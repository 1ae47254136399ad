"""CoNLL-U that was made beforehand, matched to examples by what its words spell."""

import hashlib
from collections import defaultdict
from pathlib import Path

from rel.example import Example
from rel.parsers.conllu import Entry, read_conllu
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
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        for file in files:
            for entry in read_conllu(file):
                self._entries[_spelling("".join(entry.tree.words))].append(entry)
        if not self._entries:
            raise UserError(f"{path}: found neither a parser nor any parses in *.conllu files")

    def trees(self) -> list[Tree]:
        return [entry.tree for entries in self._entries.values() for entry in entries]

    def tree_of(self, example: Example) -> Tree:
        entries = self._entries.get(_spelling(example.text))
        if not entries:
            raise UserError(
                f"{example.where}: {self.path} has no parse of {example.text[:60]!r}; "
                "its parses are stale, or of other data"
            )
        # A sentence that recurs may be split at other entities each time.
        return next((entry for entry in entries if entry.id == example.id), entries[0]).tree


def _spelling(text: str) -> str:
    return "".join(text.split())
