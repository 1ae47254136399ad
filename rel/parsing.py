"""Where examples get their trees: from a parser, from ready CoNLL-U, or from their own rows."""

import logging
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from parsers.cache import parse_cached
from parsers.schemes import SCHEMES, convert, detect_scheme
from parsers.tokeniser import word_spans
from parsers.tree import Parser, Tree
from rel.collapsing import Collapsed, collapse
from rel.config import PARSERS, runs_a_parser
from rel.data.fields import as_words, check_sentence
from rel.example import Example
from rel.ready_parses import ReadyParses
from weights.errors import UserError, located

THESIS_SCHEMES = {"hpsg": "sb", "lal": "sb"}


@dataclass(frozen=True)
class ParserRecord:
    """What a run folder remembers of its trees."""

    name: str  # one of PARSERS, or none, given, ready or folder
    description: str
    identity: str | None = None
    native_scheme: str | None = None
    scheme: str | None = None  # after conversion


class TextParser:
    """A parser that takes sentences as text or as words, and gives trees in one scheme."""

    def __init__(self, parser: Parser, scheme: str | None, precision: str) -> None:
        self.parser, self.precision = parser, precision
        self.known: dict[tuple[str, ...], Tree] = {}  # trees that a caller will ask for again
        self.scheme = _checked_scheme(parser.scheme, scheme, parser.description)

    def parse(self, sentences: Sequence[str | Sequence[str]], cache: bool = False) -> list[Tree]:
        """Each distinct sentence is parsed once. Only with `cache` is anything written to disk."""
        if isinstance(sentences, str):
            raise UserError("parse takes a list of sentences, each a string or a list of words")
        words = [_words(sentence, number) for number, sentence in enumerate(sentences, 1)]
        distinct = [sentence for sentence in dict.fromkeys(words) if sentence not in self.known]
        if not distinct:
            return [self.known[sentence] for sentence in words]
        lists = [list(sentence) for sentence in distinct]
        trees = (
            parse_cached(self.parser, lists, self.precision) if cache else self.parser.parse(lists)
        )
        converted = (_converted(tree, self.parser.scheme, self.scheme) for tree in trees)
        tree_of = ChainMap(dict(zip(distinct, converted, strict=True)), self.known)
        return [tree_of[sentence] for sentence in words]


def load_parser(
    name: str = "lal",
    scheme: str | None = None,
    lang: str = "en",
    device: str = "auto",
    precision: str = "auto",
) -> TextParser:
    """`name` is lal, hpsg, arc-standard, stanford or a parser's folder."""
    from rel import parser_loading
    from rel.runtime import Runtime

    parser = parser_loading.load_parser(str(name), lang=lang, device=device, precision=precision)
    precision = Runtime.choose(device, precision).precision
    return TextParser(parser, scheme or THESIS_SCHEMES.get(name), precision)


class TreeSource:
    """The meaning of `--parser` and `--scheme`."""

    def __init__(
        self,
        name: str,
        scheme: str | None = None,
        lang: str = "en",
        device: str = "auto",
        precision: str = "auto",
        collapse: bool | None = False,
    ) -> None:
        self.asked_scheme, self.collapse = scheme, collapse
        self._trained: ParserRecord | None = None
        self._needs_labels = False
        self.parser: TextParser | None = None
        self.ready: ReadyParses | None = None
        if name == "none":
            self.record = ParserRecord(name, name)
        elif name == "given":  # its scheme shows with the first rows
            self.record = ParserRecord(name, "given (heads in the data)")
        elif runs_a_parser(name):
            self.parser = load_parser(name, scheme, lang, device, precision)
            native = self.parser.parser
            kind = name if name in PARSERS else "folder"
            self.record = ParserRecord(
                kind, native.description, native.identity, native.scheme, self.parser.scheme
            )
        elif Path(name).exists():
            self.ready = ReadyParses(Path(name))
            self.record = ParserRecord("ready", "ready CoNLL-U", self.ready.identity)
            self._settle_scheme(self.ready.trees())
        else:
            raise UserError(
                f"--parser {name}: no such file or folder, and not one of "
                f"none, given, {', '.join(PARSERS)}"
            )
        if collapse and name != "none" and not self.parser:
            raise UserError(f"--collapse-entities needs a parser to run, which {name} is not")

    def hold_to(self, trained: ParserRecord, needs_labels: bool) -> None:
        """From now on, refuse trees unlike those that a model was trained on."""
        self._trained, self._needs_labels = trained, needs_labels
        if self.record.name == "none":
            raise UserError(f"--parser none: the model reads paths, from {trained.description}")
        if self.record.name != "given":
            self._check_scheme(f"--parser: {self.record.description}")
        if (
            self.parser
            and self.record.name == trained.name
            and self.record.identity != trained.identity
        ):
            logging.getLogger("rel").warning("The parser's weights are not those used in training.")

    def attach(self, examples: Sequence[Example], cache: bool = False) -> list[Example]:
        """The examples with this source's trees."""
        if self.record.name == "none":
            return [
                replace(example, tree=None) if example.tree else example for example in examples
            ]
        if self.parser and self.collapse:
            sentences = list(map(collapse, examples, _sentences(examples)))
            trees = self.parser.parse([sentence.words for sentence in sentences], cache)
            trees = list(map(Collapsed.restore, sentences, trees))
        elif self.parser:
            trees = self.parser.parse(_sentences(examples), cache)
        else:
            trees = [self.ready.tree_of(e) if self.ready else _own_tree(e) for e in examples]
            if trees and not self.ready and (self._trained or not self.record.scheme):
                self._settle_scheme(trees)
                if self.record.scheme != "other":  # in a few rows, one odd label gives `other`
                    self._check_scheme(f"{examples[0].where}: the row's `deprels`")
            trees = [_converted(t, self.record.native_scheme, self.record.scheme) for t in trees]
        return [
            example if example.tree is tree else replace(example, tree=tree)
            for example, tree in zip(examples, trees, strict=True)
        ]

    def _settle_scheme(self, trees: list[Tree]) -> None:
        expected = self._trained.scheme if self._trained and not self.asked_scheme else None
        native = detect_scheme(trees, expected)
        scheme = _checked_scheme(native, self.asked_scheme, self.record.description)
        self.record = replace(self.record, native_scheme=native, scheme=scheme)

    def _check_scheme(self, source: str) -> None:
        if self._trained is None:
            return
        schemes = {self.record.scheme, self._trained.scheme}
        same_heads = "unlabelled" in schemes or schemes == {"sb", "clearnlp"}
        if len(schemes) > 1 and (self._needs_labels or not same_heads):
            target = (
                "sb"
                if self._trained.scheme == "clearnlp" and not self._needs_labels
                else self._trained.scheme
            )
            converts = self.record.native_scheme == "ud" and target in SCHEMES
            raise UserError(
                f"{source}: the scheme is {self.record.scheme}, but the model was trained on "
                f"{self._trained.scheme}" + (f"; add --scheme {target}" if converts else "")
            )


def _checked_scheme(native: str, asked: str | None, source: str) -> str:
    if asked not in (None, native) and native != "ud":
        raise UserError(
            f"--scheme {asked}: only UD trees are converted, and the scheme of {source} is {native}"
        )
    return asked or native


def _converted(tree: Tree, native: str | None, scheme: str | None) -> Tree:
    return convert(tree, scheme) if scheme and scheme != native else tree


def _own_tree(example: Example) -> Tree:
    if example.tree is None:
        raise UserError(
            f"{example.where}: the row has no `tokens` with `heads`; give them, or name a --parser"
        )
    return example.tree


def _words(sentence: str | Sequence[str], number: int) -> tuple[str, ...]:
    with located(f"sentence {number}"):
        if isinstance(sentence, str):
            sentence = [sentence[start:end] for start, end in word_spans(sentence)]
        words = as_words(sentence, "a sentence")
        if not words:
            raise UserError("it has no words")
        check_sentence(" ".join(words), words)
    return tuple(words)


def _sentences(examples: Sequence[Example]) -> list[Sequence[str]]:
    """Words that cross no entity boundary. The pairs of one row's sentence share theirs."""
    boundaries: dict[tuple[str, str], set[int]] = defaultdict(set)
    for e in examples:
        if not e.tokens:
            boundaries[e.where, e.text].update((e.e1.start, e.e1.end, e.e2.start, e.e2.end))
    words = {
        (where, text): [text[start:end] for start, end in word_spans(text, cuts)]
        for (where, text), cuts in boundaries.items()
    }
    return [example.tokens or words[example.where, example.text] for example in examples]
