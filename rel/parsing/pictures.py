"""An example's tree and path as a picture, one row for each parser."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from rel.data.rows import parse_row
from rel.example import Example
from rel.parsers.picture import NO_ARC, Picture, TreeRow, draw
from rel.parsers.tree import Tree
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.paths import find_path
from rel.weights.errors import UserError

WHOLE_WORDS = 16  # a sentence of so few is drawn whole on the error page
PICTURE_FORM = re.compile(
    rb'<svg xmlns="[^"]+" width="\d+" height="\d+" viewBox="[^"]+" font-family="Hel'
)


def picture(
    row: str | Mapping[str, Any], parsers: str | Sequence[str] = "lal", scheme: str | None = None
) -> Picture:
    """For a tagged text or a row with one pair. A notebook shows it; `.svg` is its text."""
    example = parse_row(row, "the row", "1")
    if not isinstance(example, Example):
        raise UserError("a picture needs a row with one pair of entities")
    names = [parsers] if isinstance(parsers, str | PathLike) else parsers
    return draw_examples(
        [example], [TreeSource(TreeSettings.given(parser=name, scheme=scheme)) for name in names]
    )


def draw_examples(examples: Sequence[Example], sources: Sequence[TreeSource]) -> Picture:
    parsed = [source.attach(examples) for source in sources]
    return draw(
        [
            tree_row(f"{example.id}: {source.record.description}, {source.record.scheme}", example)
            for versions in zip(*parsed, strict=True)
            for example, source in zip(versions, sources, strict=True)
        ]
    )


def tree_row(title: str, example: Example) -> TreeRow:
    if example.tree is None:
        raise UserError("--parser none gives no tree to draw")
    path = find_path(example)
    return TreeRow(title, example.tree, path.e1, path.e2, path.indices)


def around_path(row: TreeRow) -> TreeRow:
    """Only the entities, the path and their neighbours, so that a long sentence fits a page."""
    tree, core = row.tree, {*row.path, *range(*row.e1), *range(*row.e2)}
    if len(tree.words) <= WHOLE_WORDS:
        return row
    shown = {at + step for at in core for step in (-1, 0, 1)}
    # A stretch that is left out becomes one word, with no arc.
    kept = [at for at in range(len(tree.words)) if at in shown or at - 1 in shown or at == 0]
    place = {at: to for to, at in enumerate(kept) if at in shown}
    heads = [place.get(tree.heads[at] - 1, NO_ARC - 1) + 1 if tree.heads[at] else 0 for at in kept]
    cropped = Tree(
        [tree.words[at] if at in shown else "…" for at in kept],
        [head if at in shown else NO_ARC for at, head in zip(kept, heads, strict=True)],
        [tree.deprels[at] if at in shown else "" for at in kept],
    )
    e1, e2 = ((place[start], place[end - 1] + 1) for start, end in (row.e1, row.e2))
    return TreeRow(row.title, cropped, e1, e2, [place[at] for at in row.path])
