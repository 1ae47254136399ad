"""An example's tree and path as a picture, one row for each parser."""

from collections.abc import Mapping, Sequence
from typing import Any

from rel.data.rows import parse_row
from rel.example import Example
from rel.parsers.picture import Picture, Row, draw
from rel.parsing.tree_source import TreeSource
from rel.paths import find_path
from rel.weights.errors import UserError


def picture(
    row: str | Mapping[str, Any], parsers: str | Sequence[str] = "lal", scheme: str | None = None
) -> Picture:
    """For a tagged text or a row with one pair. A notebook shows it; `.svg` is its text."""
    example = parse_row(row, "the row", "1")
    if not isinstance(example, Example):
        raise UserError("a picture needs a row with one pair of entities")
    names = [parsers] if isinstance(parsers, str) else parsers
    return draw_examples([example], [TreeSource(name, scheme) for name in names])


def draw_examples(examples: Sequence[Example], sources: Sequence[TreeSource]) -> Picture:
    parsed = [source.attach(examples) for source in sources]
    return draw(
        [
            tree_row(f"{example.id}: {source.record.description}, {source.record.scheme}", example)
            for versions in zip(*parsed, strict=True)
            for example, source in zip(versions, sources, strict=True)
        ]
    )


def tree_row(title: str, example: Example) -> Row:
    if example.tree is None:
        raise UserError("--parser none gives no tree to draw")
    path = find_path(example)
    return Row(title, example.tree, path.e1, path.e2, path.indices)
