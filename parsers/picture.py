"""Trees as SVG, one above the other, with two entities and the path between them in red."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from rel.parsers.tree import Tree

RED, GREY, INK = "#d11414", "#70757d", "#1c1e21"
ENTITY_COLOURS = {"e1": "#1a5fb4", "e2": "#1b7a43"}
WORD_SIZE, LABEL_SIZE = 15, 11  # font sizes; all lengths are in pixels
MARGIN, GAP, LINE, LEVEL = 12, 14, 22, 20
NO_ARC = -1  # as a head: the word's own is not in the picture
MAX_LEVELS = 24  # arcs nested more deeply are squeezed into this height
TIP = "m-3 -6l3 6l3 -6"  # an arrowhead, pointing down
NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class TreeRow:
    """Words count from 0, and a span's end is exclusive."""

    title: str
    tree: Tree
    e1: tuple[int, int]
    e2: tuple[int, int]
    path: Sequence[int]


@dataclass(frozen=True, slots=True)
class Picture:
    svg: str

    def _repr_svg_(self) -> str:
        """Notebooks call this to show the picture."""
        return self.svg


def draw(rows: Sequence[TreeRow]) -> Picture:
    """The picture uses no ids and no style sheet, so that many can share a page."""
    groups, width, height = [], 2 * MARGIN, MARGIN
    for row in rows:
        shapes, row_width, row_height = _draw_row(row)
        groups.append(f'<g transform="translate({MARGIN} {height})">\n{shapes}\n</g>\n')
        width, height = max(width, row_width + 2 * MARGIN), height + row_height + MARGIN
    return Picture(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'text-anchor="middle" role="img">\n<rect width="100%" height="100%" fill="white"/>\n'
        f"{''.join(groups)}</svg>\n"
    )


def _draw_row(row: TreeRow) -> tuple[str, int, int]:
    """The row's shapes, its width and its height."""
    tree, on_path = row.tree, set(row.path)
    widths = [  # an arc between neighbours needs room for its label
        max(_width(word, WORD_SIZE), _width(label, LABEL_SIZE) + GAP) + GAP
        for word, label in zip(tree.words, tree.deprels, strict=True)
    ]
    edges = [0, *accumulate(widths)]
    centres = [(left + right) // 2 for left, right in pairwise(edges)]
    levels = _levels(tree.heads)
    deepest = max(levels.values(), default=0)
    rise = LEVEL * min(1, MAX_LEVELS / max(deepest, 1))
    floor = 2 * LINE + round(deepest * rise) + LEVEL  # where the arcs end

    shapes = [_text(row.title, 0, WORD_SIZE, WORD_SIZE, INK, bold=True, anchor="start")]
    path_arcs = {frozenset(pair) for pair in pairwise(row.path)}
    red = {child for child in levels if frozenset((child, tree.heads[child] - 1)) in path_arcs}
    lines, labels = [], []
    for child in sorted(range(len(centres)), key=red.__contains__):  # red on top
        x, label, colour = centres[child], tree.deprels[child], RED if child in red else GREY
        if child in levels:
            parent, top = centres[tree.heads[child] - 1], floor - round(levels[child] * rise)
            lines.append(_arc(x, parent, floor, top, colour))
            labels.append(_label(label, (x + parent) // 2, top, colour))
        elif tree.heads[child] != NO_ARC:
            lines.append(
                f'<path d="M{x} {2 * LINE - 8}V{floor}{TIP}" fill="none" stroke="{GREY}"/>'
            )
            labels.append(_label(label, x, 2 * LINE - 8, GREY))
    shapes += lines + labels
    for index, (word, x) in enumerate(zip(tree.words, centres, strict=True)):
        colour = RED if index in on_path else INK
        shapes.append(_text(word, x, floor + LINE - 4, WORD_SIZE, colour, bold=index in on_path))
    overlap = row.e1[0] < row.e2[1] and row.e2[0] < row.e1[1]
    shapes += _entity("e1", edges[row.e1[0]], edges[row.e1[1]], floor + LINE + 4)
    bottom = floor + LINE * (3 if overlap else 2)
    shapes += _entity("e2", edges[row.e2[0]], edges[row.e2[1]], bottom - LINE + 4)
    return "\n".join(shapes), max(edges[-1], _width(row.title, WORD_SIZE)), bottom


def _levels(heads: Sequence[int]) -> dict[int, int]:
    """For each word but a root, the height of its arc: one above every shorter arc under it."""
    spans = {child: sorted((child, head - 1)) for child, head in enumerate(heads) if head > 0}
    over_gap = [0] * len(heads)
    levels = {}
    for child, (left, right) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        levels[child] = max(over_gap[left:right]) + 1
        over_gap[left:right] = [levels[child]] * (right - left)
    return levels


def _arc(child: int, parent: int, floor: int, top: int, colour: str) -> str:
    """An arrow from parent to child, starting beside the one that the parent receives."""
    side = 1 if child > parent else -1
    start, bend = parent + 7 * side, min(8, floor - top)
    return (
        f'<path d="M{start} {floor}V{top + bend}q0 {-bend} {8 * side} {-bend}H{child - 8 * side}'
        f'q{8 * side} 0 {8 * side} {bend}V{floor}{TIP}" fill="none" stroke="{colour}" '
        f'stroke-width="{2 if colour == RED else 1}"/>'
    )


def _label(label: str, x: int, y: int, colour: str) -> str:
    width = _width(label, LABEL_SIZE)
    backing = f'<rect x="{x - width // 2}" y="{y - 6}" width="{width}" height="12" fill="white"/>'
    return backing + _text(label, x, y + 4, LABEL_SIZE, colour)


def _entity(name: str, left: int, right: int, y: int) -> Iterator[str]:
    colour = ENTITY_COLOURS[name]
    yield f'<path d="M{left + 4} {y}H{right - 4}" stroke="{colour}" stroke-width="3"/>'
    yield _text(name, (left + right) // 2, y + 14, LABEL_SIZE + 1, colour, bold=True)


def _text(
    text: str, x: int, y: int, size: int, colour: str, bold: bool = False, anchor: str = ""
) -> str:
    style = ' font-weight="bold"' * bold + f' text-anchor="{anchor}"' * bool(anchor)
    escaped = html.escape(NOT_XML.sub("\ufffd", text))
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{colour}"{style}>{escaped}</text>'


def _width(text: str, size: int) -> int:
    """A generous guess, since the viewer chooses the font."""
    return round(size * sum(map(_ems, text)))


def _ems(character: str) -> float:
    if character in "mwMW@%" or unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.78 if character.isupper() else 0.6
