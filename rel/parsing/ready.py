"""CoNLL-U that was made beforehand, matched to examples by what its words spell."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rel.example import Example
from rel.parsers.conllu import Entry, read_conllu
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
    written = _as_written(entry)
    plain = replace(written, words=list(map(plain_spelling, written.words)))
    return {_spelling("".join(tree.words)): tree for tree in (plain, written, entry.tree)}


def _as_written(entry: Entry) -> Tree:
    """A token that its words do not spell, such as `du`, takes the place of their top one."""
    tree = entry.tree
    words, stand_in = list(tree.words), list(range(len(tree.words) + 1))  # counted from 1
    merged = [t for t in entry.multiwords if "".join(words[t.first - 1 : t.last]) != t.form]
    if not merged:
        return tree
    depths = _depths(tree.heads)
    for first, last, form, _ in merged:
        top = min(range(first, last + 1), key=depths.__getitem__)
        words[top - 1] = form
        stand_in[first : last + 1] = [top] * (last + 1 - first)
    kept = [index for index in range(len(words)) if stand_in[index + 1] == index + 1]
    numbers = {index + 1: number for number, index in enumerate(kept, 1)} | {0: 0}

    def of_kept(column: Sequence[str] | None) -> list[str]:
        return [column[index] for index in kept] if column else []

    heads = [numbers[stand_in[tree.heads[index]]] for index in kept]
    xpos, upos = of_kept(tree.xpos) or None, of_kept(tree.upos) or None
    return Tree(of_kept(words), heads, of_kept(tree.deprels), xpos, upos)


def _depths(heads: Sequence[int]) -> dict[int, int]:
    depths = {0: 0}
    for word in range(1, len(heads) + 1):
        chain = [word]
        while chain[-1] not in depths:
            chain.append(heads[chain[-1] - 1])
        depths |= {node: depth for depth, node in enumerate(reversed(chain), depths[chain[-1]])}
    return depths


def _spelling(text: str) -> str:
    return "".join(text.split())
