"""The Stanford NLP Group's parser as the thesis ran it: the stanza package."""

import hashlib
import logging
import pickle
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from rel.parsers.conllu import known_tags
from rel.parsers.contractions import Contraction
from rel.parsers.tokeniser import plain_spelling
from rel.parsers.tree import Tree
from rel.weights.errors import UserError
from rel.weights.storage import file_hash

log = logging.getLogger("rel")


class StanfordParser:
    """Stanza's default models for a language, kept where Stanza keeps them."""

    scheme = "ud"

    def __init__(self, lang: str = "en", device: str = "cpu") -> None:
        import stanza
        from stanza.resources.common import DEFAULT_MODEL_DIR

        self.lang, self.device, self.folder = lang, device, DEFAULT_MODEL_DIR
        self.description = f"stanford (Stanza {stanza.__version__}, {lang})"
        self.pipeline = self._load(
            processors="tokenize,pos,lemma,depparse", tokenize_pretokenized=True
        )

    @cached_property
    def _tokeniser(self) -> Any:
        """Stanza adds the expansion of multiword tokens, if the language has any."""
        return self._load(processors="tokenize", tokenize_no_ssplit=True)

    @cached_property
    def identity(self) -> str:
        config = self.pipeline.config
        files = [Path(str(config[key])) for key in sorted(config) if key.endswith("_path")]
        hashes = [file_hash(file) for file in files if file.is_file()]
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest()

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        # Stanza fails on an empty list, sentence or word.
        spelt = [[plain_spelling(w).strip() or "_" for w in words] for words in sentences if words]
        parsed = iter(self.pipeline(spelt).sentences if spelt else [])
        return [_tree(words, next(parsed).words if words else []) for words in sentences]

    def tokenise(
        self, texts: Sequence[str], boundaries: Sequence[Iterable[int]]
    ) -> list[list[str]]:
        """Each sentence's tokens, which spell it and cross none of its boundaries."""
        lines = [re.sub(r"\s", " ", text) for text in texts]  # a blank line would end a sentence
        documents = self._tokeniser.bulk_process(lines) if lines else []
        return list(map(_tokens, texts, documents, boundaries))

    def _load(self, **options: Any) -> Any:
        try:
            return self._open(download_method=None, **options)  # the only way that never connects
        except (OSError, UserError):
            return self._download(**options)

    def _download(self, **options: Any) -> Any:
        log.info("Downloading Stanza's models for %r to %s", self.lang, self.folder)
        try:
            return self._open(download_method="download_resources", **options)
        except UserError:
            raise
        except Exception as error:  # Stanza's two HTTP clients share no error type
            raise UserError(
                f"Stanza's models for {self.lang!r} are missing or damaged in {self.folder}, and "
                f"the download failed ({type(error).__name__}); connect once, or set "
                "STANZA_RESOURCES_DIR to a copy. For English, arc-standard needs no download"
            ) from None

    def _open(self, **options: Any) -> Any:
        import stanza
        from stanza.pipeline.core import PipelineRequirementsException

        try:
            return stanza.Pipeline(
                self.lang, dir=self.folder, device=self.device, logging_level="ERROR", **options
            )
        except (
            ValueError,
            RuntimeError,
            EOFError,
            pickle.UnpicklingError,
            PipelineRequirementsException,
        ) as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(
                f"Stanza cannot load a parser for {self.lang!r} from {self.folder}: {cause}"
            ) from None


def _tokens(text: str, document: Any, boundaries: Iterable[int]) -> list[str]:
    """Cut from the text by offsets, as Stanza respells some tokens."""
    found = {token.end_char: token for token in document.iter_tokens()}
    tokens: list[str] = []
    for start, end in pairwise(sorted({0, *found, *boundaries, len(text)})):
        written, token = " ".join(text[start:end].split()), found.get(end)
        words = [word.text for word in token.words] if token and token.start_char >= start else []
        if len(words) < 2:
            tokens += [written] if written else []
        elif "".join(words) == written:
            tokens += words
        else:
            tokens.append(contraction := Contraction(written))
            contraction.words = words
    return tokens


def _tree(words: Sequence[str], parsed: Sequence[Any]) -> Tree:
    if len(parsed) != len(words):
        raise RuntimeError(f"Stanza turned {len(words)} words into {len(parsed)}")
    heads = [word.head for word in parsed]
    # Stanza labels each arc on its own, so `root` can land on the wrong word.
    labels = ["dep" if word.deprel == "root" else word.deprel for word in parsed]
    deprels = [label if head else "root" for head, label in zip(heads, labels, strict=True)]
    xpos = [word.xpos or "_" for word in parsed]
    upos = [word.upos or "_" for word in parsed]
    return Tree(list(words), heads, deprels, known_tags(xpos), known_tags(upos))
