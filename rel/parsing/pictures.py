"""An example's tree and path as a picture, one row for each parser."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from rel.data.rows import parse_row
from rel.example import Example
from rel.parsers.picture import Picture, TreeRow, draw
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.paths import find_path
from rel.weights.errors import UserError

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
