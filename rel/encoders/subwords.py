"""Text to word pieces. Text never turns into a special piece: those go in by position."""

import logging
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import chain

from rel.weights.checkpoint import Vocabulary
from rel.weights.errors import UserError

WORD = re.compile(r"\s?\S+")  # with the space before it, on which RoBERTa's pieces depend
WORD_START = "▁"  # SentencePiece's sign for that space
# Unicode 8's, as tokenizers had it before 1.0, so that a model's pieces do not depend on a version.
BERT_PUNCTUATION = r"[[:punct:][\p{P}&&\p{Age=8.0}]\u166d\U000111c9]"
MOST_UNKNOWN = 0.05  # of the pieces; an encoder for the right language has next to none
SAMPLE_TEXTS = 500


class Subwords(ABC):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.cls = self._special("[CLS]", "<cls>", "<s>")
        self.sep = self._special("[SEP]", "<sep>", "</s>")
        self.mask = self._special("[MASK]", "<mask>")
        self.unknown = self._special("[UNK]", "<unk>")
        self.cls_last = self._id("<cls>") is not None  # XLNet
        controls = ("[PAD]", "<pad>", "<s>", "</s>", "<eod>", "<eop>")
        self._controls = {self.cls, self.sep, self.mask, *map(self._id, controls)}
        self._word_start = self._id(WORD_START)

    @abstractmethod
    def _id(self, piece: str) -> int | None: ...

    @abstractmethod
    def _encode(self, words: list[str]) -> list[list[int]]: ...

    def _special(self, *spellings: str) -> int:
        for spelling in spellings:
            if (found := self._id(spelling)) is not None:
                return found
        raise UserError(f"the vocabulary has no {spellings[0]} piece")

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """The pieces of each text. Start a text with a space unless it continues a word."""
        words_of = {text: WORD.findall(text) for text in set(texts)}  # pairs repeat their sentence
        distinct = list(set(chain.from_iterable(words_of.values())))
        spelt = [" " + word[1:] if word[0].isspace() else word for word in distinct]
        pieces = dict(zip(distinct, map(self._mend, spelt, self._encode(spelt)), strict=True))
        joined = {
            text: list(chain.from_iterable(map(pieces.__getitem__, words)))
            for text, words in words_of.items()
        }
        return [joined[text].copy() for text in texts]

    def warn_of_unknown(self, texts: Sequence[str]) -> None:
        """Say so if the vocabulary cannot spell much of these texts."""
        sample = texts[:: len(texts) // SAMPLE_TEXTS + 1]
        pieces = list(chain.from_iterable(self.split([" " + text for text in sample])))
        if (share := pieces.count(self.unknown) / max(1, len(pieces))) > MOST_UNKNOWN:
            logging.getLogger("rel").warning(
                f"{share:.0%} of the text's pieces are unknown to the encoder; "
                "choose one for this language, such as FacebookAI/xlm-roberta-base."
            )

    def _mend(self, word: str, pieces: list[int]) -> list[int]:
        if len(word) > 1 and not self._controls.isdisjoint(pieces):  # a unigram model can spell <s>
            parts = [part for part in re.split(r"(?<=<)", word) if part]
            return list(chain.from_iterable(map(self._mend, parts, self._encode(parts))))
        return pieces[1:] if word[0] != " " and pieces[:1] == [self._word_start] else pieces

    def frame(self, pieces: Sequence[int]) -> tuple[int, ...]:
        """Add the two special pieces, where the encoder expects them."""
        return (*pieces, self.sep, self.cls) if self.cls_last else (self.cls, *pieces, self.sep)


class JsonSubwords(Subwords):
    """WordPiece, byte-level BPE or unigram, as a `tokenizer.json` describes it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        from tokenizers import Regex, Tokenizer, pre_tokenizers

        # `encode_special_tokens` means as ordinary text.
        if hasattr(Tokenizer, "compile"):
            described = Tokenizer.from_str(vocabulary.content.decode())
            described.padding = described.truncation = None
            if isinstance(described.pre_tokenizer, pre_tokenizers.BertPreTokenizer):
                marks = pre_tokenizers.Split(Regex(BERT_PUNCTUATION), "isolated")
                spaces = pre_tokenizers.WhitespaceSplit()
                described.pre_tokenizer = pre_tokenizers.Sequence([spaces, marks])
            self._tokenizer = described.compile()
            self._encode_batch = partial(self._tokenizer.encode_batch, encode_special_tokens=True)
        else:  # before 1.0, which is what transformers asks for
            self._tokenizer = Tokenizer.from_buffer(vocabulary.content)
            self._tokenizer.no_truncation()
            self._tokenizer.no_padding()
            self._tokenizer.encode_special_tokens = True
            self._encode_batch = self._tokenizer.encode_batch_fast
        super().__init__(vocabulary)

    def _id(self, piece: str) -> int | None:
        return self._tokenizer.token_to_id(piece)

    def _encode(self, words: list[str]) -> list[list[int]]:
        return [e.ids for e in self._encode_batch(words, add_special_tokens=False)]


class XLNetSubwords(Subwords):
    """SentencePiece, between the two steps that XLNet was pretrained with."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        from sentencepiece import SentencePieceProcessor

        self._model = SentencePieceProcessor(model_proto=vocabulary.content)
        super().__init__(vocabulary)

    def _id(self, piece: str) -> int | None:
        found = self._model.piece_to_id(piece)
        return found if self._model.id_to_piece(found) == piece else None

    def _encode(self, words: list[str]) -> list[list[int]]:
        split = (self._model.encode(self._normalise(word), out_type=str) for word in words)
        return [
            [self._model.piece_to_id(part) for piece in pieces for part in self._free_comma(piece)]
            for pieces in split
        ]

    @staticmethod
    def _normalise(word: str) -> str:
        word = unicodedata.normalize("NFKD", word.strip().replace("``", '"').replace("''", '"'))
        return "".join(letter for letter in word if not unicodedata.combining(letter))

    def _free_comma(self, piece: str) -> list[str]:
        """A comma after a digit becomes its own piece, and the number is split again."""
        if not (piece.endswith(",") and piece[-2:-1].isdigit()):
            return [piece]
        number = self._model.encode(piece[:-1].replace(WORD_START, ""), out_type=str)
        if not piece.startswith(WORD_START):
            number[0] = number[0].removeprefix(WORD_START)
        return [*filter(None, number), ","]


def load_subwords(vocabulary: Vocabulary) -> Subwords:
    kind = XLNetSubwords if vocabulary.name == "spiece.model" else JsonSubwords
    try:
        return kind(vocabulary)
    except (ValueError, RuntimeError) as error:
        raise UserError(f"{vocabulary.name} cannot be read: {error}") from None
