"""Where examples get their trees: from a parser, from ready CoNLL-U, or from their own rows."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rel.example import Example
from rel.parsers.contractions import as_written, expanded
from rel.parsers.schemes import SCHEMES, detect_scheme
from rel.parsers.tree import Tree
from rel.parsing.collapsing import Collapsed, collapse
from rel.parsing.ready import ReadyParses
from rel.parsing.settings import PARSERS, TreeSettings, runs_a_parser
from rel.parsing.text_parser import TextParser, checked_scheme, in_scheme, load_parser
from rel.run_folder import IDENTITY, ParserRecord
from rel.weights.errors import UserError, located

log = logging.getLogger("rel")
STANZA_TOKENS = "+tokens"  # ends the identity of a parser that also tokenised the sentences


class TreeSource:
    """The meaning of `--parser` and `--scheme`."""

    def __init__(self, settings: TreeSettings) -> None:
        name, scheme, collapse = settings.parser, settings.scheme, settings.collapse_entities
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
            self.parser = load_parser(
                name, scheme, settings.lang, settings.device, settings.precision
            )
            native = self.parser.parser
            kind = name if name in PARSERS else "folder"
            identity = native.identity + (STANZA_TOKENS if self.parser.stanza_tokens else "")
            self.record = ParserRecord(
                kind, native.description, identity, native.scheme, self.parser.scheme
            )
        elif Path(name, IDENTITY).exists() and not any(Path(name).glob("*.conllu")):
            raise UserError(
                f"{name}: this is no parser, or one that has not finished; repeat its command"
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
            with located(f"--parser: {self.record.description}"):
                _check_scheme(self.record.native_scheme, self.record.scheme, trained, needs_labels)
        if self.parser and self.record.name == trained.name:
            weights = str(trained.identity).removesuffix(STANZA_TOKENS)
            self.parser.stanza_tokens = weights != trained.identity  # older runs had our tokens
            if weights != self.parser.parser.identity:
                log.warning("The parser's weights are not those used in training.")

    def attach(self, examples: Sequence[Example], cache: bool = False) -> list[Example]:
        """The examples with this source's trees. A skipped one needs none."""
        parsed = iter(self._attach([example for example in examples if not example.skipped], cache))
        return [example if example.skipped else next(parsed) for example in examples]

    def _attach(self, examples: Sequence[Example], cache: bool) -> list[Example]:
        if self.record.name == "none":
            return [
                replace(example, tree=None) if example.tree else example for example in examples
            ]
        if self.parser and self.collapse:
            sentences = list(map(collapse, examples, _sentences(examples, self.parser)))
            trees = _parsed([sentence.words for sentence in sentences], self.parser, cache)
            trees = list(map(Collapsed.restore, sentences, trees))
        elif self.parser:
            trees = _parsed(_sentences(examples, self.parser), self.parser, cache)
        elif self._trained and not self.ready:
            trees = [self._checked_row(example, self._trained) for example in examples]
        else:
            trees = [self.ready.tree_of(e) if self.ready else _own_tree(e) for e in examples]
            if trees and not self.record.scheme:
                self._settle_scheme(trees)
            trees = [in_scheme(t, self.record.native_scheme, self.record.scheme) for t in trees]
        return [
            example if example.tree is tree else replace(example, tree=tree)
            for example, tree in zip(examples, trees, strict=True)
        ]

    def _settle_scheme(self, trees: list[Tree]) -> None:
        native = detect_scheme(trees)
        scheme = checked_scheme(native, self.asked_scheme, self.record.description)
        self.record = replace(self.record, native_scheme=native, scheme=scheme)

    def _checked_row(self, example: Example, trained: ParserRecord) -> Tree:
        """A row's own tree, judged alone, so that its neighbours cannot vouch for it."""
        tree, expected = _own_tree(example), "ud" if self.asked_scheme else trained.scheme
        native = detect_scheme([tree], expected)
        if "other" in (native, trained.scheme):  # in one row, a single odd label gives `other`
            native = str(expected)
        with located(example.where):
            scheme = (self.asked_scheme or native) if native == "ud" else native
            _check_scheme(native, scheme, trained, self._needs_labels)
        return in_scheme(tree, native, scheme)


def _check_scheme(
    native: str | None, scheme: str | None, trained: ParserRecord, needs_labels: bool
) -> None:
    schemes = {scheme, trained.scheme}
    same_heads = "unlabelled" in schemes or schemes == {"sb", "clearnlp"}
    if len(schemes) > 1 and (needs_labels or not same_heads):
        target = "sb" if trained.scheme == "clearnlp" and not needs_labels else trained.scheme
        advice = f"; add --scheme {target}" if native == "ud" and target in SCHEMES else ""
        raise UserError(
            f"the scheme is {scheme}, but the model was trained on {trained.scheme}{advice}"
        )


def _own_tree(example: Example) -> Tree:
    if example.tree is None:
        raise UserError(
            f"{example.where}: the row has no `tokens` with `heads`; give them, or name a --parser"
        )
    return example.tree


def _parsed(sentences: Sequence[Sequence[str]], parser: TextParser, cache: bool) -> list[Tree]:
    """Trees whose words spell the sentences, though the parser reads a contraction's words."""
    if not parser.stanza_tokens:
        return parser.parse(sentences, cache)
    split = list(map(expanded, sentences))
    trees = parser.parse([words for words, _ in split], cache)
    return list(map(as_written, trees, (multiwords for _, multiwords in split)))


def _sentences(examples: Sequence[Example], parser: TextParser) -> list[Sequence[str]]:
    """Words that cross no entity boundary. The pairs of one row's sentence share theirs."""
    boundaries: dict[tuple[str, int, str], set[int]] = defaultdict(set)
    for e in examples:
        if not e.tokens:
            boundaries[e.where, e.offset, e.text].update(
                (e.e1.start, e.e1.end, e.e2.start, e.e2.end)
            )
    tokens = parser.tokenise([text for *_, text in boundaries], list(boundaries.values()))
    words = dict(zip(boundaries, tokens, strict=True))
    return [e.tokens or words[e.where, e.offset, e.text] for e in examples]
