"""Training and parsing with a chart network."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, islice, pairwise

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from rel.parsers.batches import token_batches
from rel.parsers.chart.brackets import Phrases, read_brackets, write_brackets
from rel.parsers.chart.charts import Labelled, arc_chart, decode_jointly, hinge_loss, span_chart
from rel.parsers.chart.chunks import cut, rejoin
from rel.parsers.chart.decoders import eisner
from rel.parsers.chart.headed import (
    GROUP,
    MARK,
    division_heads,
    division_spans,
    joint_spans,
    plain_phrases,
)
from rel.parsers.chart.network import ChartNetwork, Encoded, ReadySentence, WordEncoder
from rel.parsers.chart.settings import JOINT_WORDS, ChartSettings, Symbols
from rel.parsers.tree import Parser, Tree

START, STOP, UNKNOWN = "<START>", "<STOP>", "UNK"  # input tags, spelt as the authors do
NO_TAG = "XX"
IGNORED = -100  # cross_entropy skips this target
DEPENDENCY_WEIGHT = 0.5  # of each cross-entropy, against 1 for the span hinge
TAG_WEIGHT = 0.25
BATCH_ROWS = 1536


@dataclass(frozen=True)
class GoldSentence:
    source: ReadySentence
    spans: Labelled  # empty without a constituency tree
    targets: dict[str, list[int]]  # heads, relations, xpos and upos, one a word


def collect_symbols(trees: Sequence[Tree], division: bool, input_tags: Iterable[str]) -> Symbols:
    roots = Counter(tree.deprels[list(tree.heads).index(0)] for tree in trees)
    tags = sorted(set(input_tags))
    return Symbols(
        relations=sorted({relation for tree in trees for relation in tree.deprels}),
        root=roots.most_common(1)[0][0],
        categories=sorted({c for tree in trees for c in _gold_spans(tree, division).values()}),
        xpos=sorted({tag for tree in trees for tag in tree.xpos or ()}),
        upos=sorted({tag for tree in trees for tag in tree.upos or ()}),
        input_tags=[START, STOP, UNKNOWN, *tags] if tags else [],
    )


class ChartParser(ChartNetwork):
    def __init__(
        self,
        settings: ChartSettings,
        symbols: Symbols,
        words: WordEncoder,
        tagger: Parser | None = None,
    ) -> None:
        super().__init__(settings, symbols, words)
        self.tagger = tagger
        self.categories = [tuple(category) for category in symbols.categories]

    def prepare(self, trees: Sequence[Tree]) -> list[GoldSentence]:
        categories = _numbered(self.categories)
        relations, xpos, upos = map(_numbered, (self.symbols.relations, *self.tag_sets.values()))
        items = []
        for tree, source in zip(trees, self.sources([t.words for t in trees]), strict=True):
            spans = _gold_spans(tree, self.settings.division)
            untagged = [IGNORED] * source.length
            targets = {
                "heads": list(tree.heads),
                "relations": [relations[relation] for relation in tree.deprels],
                "xpos": [xpos[tag] for tag in tree.xpos or ()] or untagged,
                "upos": [upos[tag] for tag in tree.upos or ()] or untagged,
            }
            items.append(
                GoldSentence(source, {span: categories[c] for span, c in spans.items()}, targets)
            )
        return items

    def loss(self, items: Sequence[GoldSentence]) -> Tensor:
        """The sum over the items."""
        encoded = self.encode([item.source for item in items])
        layout, rows = encoded.layout, encoded.rows

        def targets(name: str) -> Tensor:
            return layout.words.new_tensor([t for item in items for t in item.targets[name]])

        def entropy(logits: Tensor, name: str) -> Tensor:
            return cross_entropy(logits.float(), targets(name), reduction="sum")

        loss = entropy(self.relations(rows, layout, targets("heads")), "relations")
        if self.arcs is not None:
            loss = DEPENDENCY_WEIGHT * (loss + entropy(self.arcs(rows, layout), "heads"))
        for name, scorer in self.tags.items():
            loss = loss + TAG_WEIGHT * entropy(scorer(rows).index_select(0, layout.word_rows), name)
        gold = [item.spans for item in items]
        if self.spans is not None and any(gold):
            projected = self.spans.project(encoded.fenceposts)
            loss = loss + hinge_loss(self.spans, projected, layout, self._groups(), gold)
        return loss

    @torch.no_grad()
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        parts = [cut(words) for words in sentences]
        chunks = [chunk for part in parts for chunk in part]
        trees: dict[int, Tree] = {}
        for batch in _batches([len(chunk) for chunk in chunks]):
            trees.update(zip(batch, self._parse_batch([chunks[i] for i in batch]), strict=True))
        in_order = (trees[i] for i in range(len(chunks)))
        return [rejoin(list(islice(in_order, len(part)))) for part in parts]

    def sources(self, sentences: Sequence[Sequence[str]]) -> list[ReadySentence]:
        tags: list[list[int]] = [[] for _ in sentences]
        if self.tagger:
            known = _numbered(self.symbols.input_tags)
            tags = [
                [known.get(tag, known[UNKNOWN]) for tag in (START, *(tree.xpos or ()), STOP)]
                for tree in self.tagger.parse(sentences)
            ]
        return list(map(ReadySentence, map(len, sentences), self.words.prepare(sentences), tags))

    def _parse_batch(self, sentences: Sequence[Sequence[str]]) -> Iterator[Tree]:
        encoded = self.encode(self.sources(sentences))
        layout, rows = encoded.layout, encoded.rows
        decoded = self._decode(encoded)
        all_heads = layout.words.new_tensor([head for heads, _ in decoded for head in heads])
        logits = self.relations(rows, layout, all_heads)
        root = self.symbols.relations.index(self.symbols.root)
        logits[:, root] = torch.where(all_heads == 0, torch.inf, -torch.inf)
        relations = _best(logits, self.symbols.relations)
        tags = {
            name: _best(scorer(rows)[layout.word_rows], self.tag_sets[name])
            for name, scorer in self.tags.items()
        }
        bounds = pairwise(accumulate(layout.lengths, initial=0))
        for words, (heads, spans), (i, j) in zip(sentences, decoded, bounds, strict=True):
            xpos, upos = (tags[name][i:j] if name in tags else None for name in self.tag_sets)
            leaves = xpos or upos or [NO_TAG] * len(words)
            brackets = write_brackets(words, leaves, plain_phrases(spans)) if spans else None
            yield Tree(list(words), heads, relations[i:j], xpos, upos, brackets)

    def _decode(self, encoded: Encoded) -> list[tuple[list[int], Phrases]]:
        layout = encoded.layout
        if self.arcs is not None:
            arcs = arc_chart(self.arcs(encoded.rows, layout), layout)
        if self.spans is None:
            return [(heads, {}) for heads in eisner(arcs, layout.lengths)]
        projected = self.spans.project(encoded.fenceposts)
        chart = span_chart(self.spans, projected, layout, self._groups())
        if self.arcs is None:
            trees = zip(map(self._named, chart.best_trees()), layout.lengths, strict=True)
            return [(division_heads(spans, length), spans) for spans, length in trees]
        decoded = decode_jointly(chart, arcs, self.settings.span_weight)
        return [(heads, self._named(spans)) for heads, spans in decoded]

    def _named(self, spans: Labelled) -> Phrases:
        return {span: self.categories[number] for span, number in spans.items()}

    def _groups(self) -> Tensor:
        is_group = [category in ((GROUP,), (MARK, GROUP)) for category in self.categories]
        return torch.tensor(is_group, device=self.positions.device)


def _gold_spans(tree: Tree, division: bool) -> Phrases:
    if tree.brackets is None:
        return {}
    headed = division_spans if division else joint_spans
    return headed(read_brackets(tree.brackets).phrases, tree.heads)


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Sentences of like length. A batch never spans JOINT_WORDS, which decides the decoder."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    for _, alike in groupby(order, lambda index: lengths[index] > JOINT_WORDS):
        yield from token_batches(alike, lambda index: lengths[index] + 2, BATCH_ROWS, padded=True)


def _numbered(symbols: Sequence[object]) -> dict[object, int]:
    return {symbol: number for number, symbol in enumerate(symbols)}


def _best(logits: Tensor, names: Sequence[str]) -> list[str]:
    return [names[number] for number in logits.argmax(1).tolist()]
