"""A treebank file, with the constituency trees that lie beside it."""

from dataclasses import replace
from pathlib import Path

from rel.parsers.chart.brackets import read_brackets
from rel.parsers.conllu import read_conllu
from rel.parsers.textfile import numbered_lines
from rel.parsers.tokeniser import plain_spelling
from rel.parsers.tree import Tree
from rel.weights.errors import UserError, located


def read_treebank(path: Path) -> list[Tree]:
    """The trees of `X.conllu` or `X.any.conllu`. `X.trees`, if there, has one line for each."""
    trees = [entry.tree for entry in read_conllu(path)]
    if not trees:
        raise UserError(f"{path}: the file has no sentences")
    names = (f"{path.stem}.trees", f"{path.name.partition('.')[0]}.trees")
    beside = next((file for name in names if (file := path.with_name(name)).is_file()), None)
    if beside is None:
        return trees
    lines = [(number, line) for number, line in numbered_lines(beside) if line.strip()]
    if len(lines) != len(trees):
        raise UserError(
            f"{beside}: {len(lines)} lines for the {len(trees)} sentences of {path.name}; "
            "write each tree on one line"
        )
    for tree, (number, line) in zip(trees, lines, strict=True):
        with located(f"{beside}:{number}"):
            _check_leaves(line, tree)
    return [replace(tree, brackets=line) for tree, (_, line) in zip(trees, lines, strict=True)]


def _check_leaves(brackets: str, tree: Tree) -> None:
    leaves = read_brackets(brackets).words
    if len(leaves) != len(tree.words):
        raise UserError(f"the tree has {len(leaves)} words, and its sentence {len(tree.words)}")
    for leaf, word in zip(leaves, tree.words, strict=True):
        if _letters(leaf) != _letters(word):
            raise UserError(f"the tree has {leaf!r} where its sentence has {word!r}")


def _letters(word: str) -> list[str]:
    """The two layers of a treebank often spell quotes, brackets and spaces differently."""
    return [character for character in plain_spelling(word) if character.isalnum()]
