"""A parser as users call it: sentences as text or as words in, trees of one scheme out."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rel.data.fields import as_words, check_sentence
from rel.parsers.cache import parse_cached
from rel.parsers.conllu import Sentence
from rel.parsers.contractions import expanded
from rel.parsers.schemes import convert
from rel.parsers.stanford import StanfordParser
from rel.parsers.tokeniser import word_spans
from rel.parsers.tree import Parser, Tree
from rel.parsing.loading import open_parser
from rel.weights.errors import UserError, located

THESIS_SCHEMES = {"hpsg": "sb", "lal": "sb"}


class TextParser:
    def __init__(self, parser: Parser, scheme: str | None, precision: str) -> None:
        self.parser, self.precision = parser, precision
        self.known: dict[tuple[str, ...], Tree] = {}  # trees that a caller will ask for again
        self.scheme = checked_scheme(parser.scheme, scheme, parser.description)
        # Our own tokeniser knows only English.
        self.stanza_tokens = isinstance(parser, StanfordParser) and parser.lang != "en"

    def tokenise(
        self, texts: Sequence[str], boundaries: Sequence[Iterable[int]] = ()
    ) -> list[list[str]]:
        """Each sentence's tokens, which cross none of its boundaries."""
        boundaries = boundaries or [()] * len(texts)
        if self.stanza_tokens and isinstance(self.parser, StanfordParser):
            return self.parser.tokenise(texts, boundaries)
        spans = map(word_spans, texts, boundaries)
        return [[text[a:b] for a, b in own] for text, own in zip(texts, spans, strict=True)]

    def with_words(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Tokenise those that are only text."""
        split = map(expanded, self.tokenise([s.text or "" for s in sentences if not s.words]))
        found = (None if s.words else next(split) for s in sentences)
        return [
            replace(s, words=new[0], multiwords=new[1]) if new else s
            for s, new in zip(sentences, found, strict=True)
        ]

    def parse(self, sentences: Sequence[str | Sequence[str]], cache: bool = False) -> list[Tree]:
        """Each distinct sentence is parsed once. Only with `cache` is anything written to disk."""
        if isinstance(sentences, str):
            raise UserError("parse takes a list of sentences, each a string or a list of words")
        sentences = list(sentences)
        tokens = iter(self.tokenise([text for text in sentences if isinstance(text, str)]))
        split = (expanded(next(tokens))[0] if isinstance(s, str) else s for s in sentences)
        words = [_words(sentence, number) for number, sentence in enumerate(split, 1)]
        distinct = [sentence for sentence in dict.fromkeys(words) if sentence not in self.known]
        if not distinct:
            return [self.known[sentence] for sentence in words]
        lists = [list(sentence) for sentence in distinct]
        trees = (
            parse_cached(self.parser, lists, self.precision) if cache else self.parser.parse(lists)
        )
        converted = (in_scheme(tree, self.parser.scheme, self.scheme) for tree in trees)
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
    from rel.runtime import Runtime

    runtime = Runtime.choose(device, precision)
    parser = open_parser(str(name), runtime, lang)
    return TextParser(parser, scheme or THESIS_SCHEMES.get(name), runtime.precision)


def checked_scheme(native: str, asked: str | None, source: str) -> str:
    if asked not in (None, native) and native != "ud":
        raise UserError(
            f"--scheme {asked}: only UD trees are converted, and the scheme of {source} is {native}"
        )
    return asked or native


def in_scheme(tree: Tree, native: str | None, scheme: str | None) -> Tree:
    return convert(tree, scheme) if scheme and scheme != native else tree


def _words(sentence: Sequence[str], number: int) -> tuple[str, ...]:
    with located(f"sentence {number}"):
        words = as_words(sentence, "a sentence")
        if not words:
            raise UserError("it has no words")
        check_sentence(" ".join(words), words)
    return tuple(words)
