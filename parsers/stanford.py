"""The Stanford NLP Group's parser as the thesis ran it: the stanza package, on our words."""

import hashlib
import logging
import pickle
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rel.parsers.conllu import known_tags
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
        try:
            self.pipeline = self._open(download_method=None)  # the only way that never connects
        except (OSError, UserError):
            self.pipeline = self._download()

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

    def _download(self) -> Any:
        log.info("Downloading Stanza's models for %r to %s", self.lang, self.folder)
        try:
            return self._open(download_method="download_resources")
        except UserError:
            raise
        except Exception as error:  # Stanza's two HTTP clients share no error type
            raise UserError(
                f"Stanza's models for {self.lang!r} are missing or damaged in {self.folder}, and "
                f"the download failed ({type(error).__name__}); connect once, or set "
                "STANZA_RESOURCES_DIR to a copy. For English, arc-standard needs no download"
            ) from None

    def _open(self, download_method: str | None) -> Any:
        import stanza
        from stanza.pipeline.core import PipelineRequirementsException

        try:
            return stanza.Pipeline(
                self.lang,
                dir=self.folder,
                processors="tokenize,pos,lemma,depparse",
                tokenize_pretokenized=True,
                download_method=download_method,
                device=self.device,
                logging_level="ERROR",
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
