"""The sizes of a chart parser, and the symbols that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass

CHUNK_WORDS = 400  # a longer sentence is parsed in parts
JOINT_WORDS = 120  # a longer sentence gets the O(n³) decoders


@dataclass(frozen=True)
class ChartSettings:
    content: int = 512  # a row is [content | position]
    position: int = 128
    positions: int = 300  # rows of the position table; later positions wrap around
    layers: int = 2
    heads: int = 8
    key: int = 32  # for each head, in each of the two parts
    feed_forward: int = 512  # for each of the two parts
    label_heads: int = 0  # above 0, a label attention layer follows the others
    label_key: int = 64
    label_width: int = 192  # the output of each label head
    span_hidden: int = 256
    arc_hidden: int = 384
    relation_hidden: int = 96
    dropout: float = 0.2
    division: bool = False  # heads are marked in the categories, and there is no arc scorer
    span_weight: float = 0.5  # λ: the joint decoder's weight on spans, against 1 - λ on arcs
    # As in the authors' checkpoints: their layer norm, dependencies scored from fenceposts,
    # and relations that do not see the head.
    as_released: bool = False


@dataclass(frozen=True)
class Symbols:
    relations: Sequence[str]
    root: str  # the relation of the root word, and of no other
    categories: Sequence[Sequence[str]] = ()  # unary chains; the empty one is not listed
    xpos: Sequence[str] = ()  # predicted
    upos: Sequence[str] = ()
    input_tags: Sequence[str] = ()  # read, from another parser's tagger
