"""A pretrained encoder as a parser's source of word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import torch
from torch import Tensor, nn

from rel.encoders.encoder import Encoder
from rel.encoders.packing import pack
from rel.encoders.subwords import Subwords
from rel.parsers.batches import token_batches
from rel.parsers.tokeniser import plain_spelling

MAX_WORD_PIECES = 32  # a longer word, such as a web address, keeps its two ends
PIECES_AT_ONCE = 2048
Pieces = list[list[int]]  # of each word of a sentence

_RELEASED_SPELLINGS = (
    dict.fromkeys("«»“”„", '"') | dict.fromkeys("`‘’‹›", "'") | dict.fromkeys("–—", "--")
)


@dataclass(frozen=True)
class _Window:
    """One pass of the encoder over as many whole words as fit."""

    ids: list[int]
    rows: list[range]  # for each row that it gives, the pieces whose mean that row is


class EncoderWords(nn.Module):
    """A word's vector is the mean of its pieces; the two special pieces give start and stop.

    `as_released` reads as the authors' checkpoints do: Penn spellings and each word's last piece.
    """

    def __init__(
        self,
        encoder: Encoder,
        subwords: Subwords,
        as_released: bool = False,
        word_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.encoder, self.subwords, self.width = encoder, subwords, encoder.shape.width
        self.as_released, self.word_dropout = as_released, word_dropout

    def prepare(self, sentences: Sequence[Sequence[str]]) -> list[Pieces]:
        texts = [f" {word}" for words in sentences for word in self._spelt(words)]
        half = MAX_WORD_PIECES // 2
        pieces = (
            ids[:half] + ids[half:][-half:] or [self.subwords.unknown]
            for ids in self.subwords.split(texts)
        )
        return [list(islice(pieces, len(words))) for words in sentences]

    def forward(self, prepared: Sequence[Pieces]) -> Tensor:
        windows = [window for pieces in prepared for window in self._windows(self._masked(pieces))]
        if self.training:
            return self._encode(windows)
        batches = token_batches(windows, lambda window: len(window.ids), PIECES_AT_ONCE)
        return torch.cat([self._encode(batch) for batch in batches])

    def _encode(self, windows: Sequence[_Window]) -> Tensor:
        packed = pack([window.ids for window in windows], self.encoder.words.weight.device)
        places = zip(packed.starts, windows, strict=True)
        pieces = [start + piece for start, window in places for piece in chain(*window.rows)]
        counts = packed.ids.new_tensor([len(row) for window in windows for row in window.rows])
        states = self.encoder(packed).index_select(0, counts.new_tensor(pieces)).float()
        sums = states.new_zeros(len(counts), self.width)
        return sums.index_add_(0, torch.repeat_interleave(counts), states) / counts[:, None]

    def _windows(self, pieces: Pieces) -> list[_Window]:
        windows = [_Window([self.subwords.cls], [range(1)])]
        for word in pieces:
            if len(windows[-1].ids) + len(word) >= self.encoder.shape.max_pieces:
                windows.append(_Window([self.subwords.cls], []))
            ids = windows[-1].ids
            ids += word
            windows[-1].rows.append(range(len(ids))[-1 if self.as_released else -len(word) :])
        for window in windows:
            window.ids.append(self.subwords.sep)
        windows[-1].rows.append(range(len(windows[-1].ids))[-1:])
        return windows

    def _masked(self, pieces: Pieces) -> Pieces:
        if not self.training or not self.word_dropout:
            return pieces
        draws = zip(pieces, torch.rand(len(pieces)).tolist(), strict=True)
        return [[self.subwords.mask] if draw < self.word_dropout else word for word, draw in draws]

    def _spelt(self, words: Sequence[str]) -> list[str]:
        spelt = [plain_spelling(word) for word in words]
        if self.as_released:
            spelt = [_RELEASED_SPELLINGS.get(word, word) for word in spelt]
            for index in range(1, len(spelt)):
                if spelt[index] == "n't":
                    spelt[index - 1 : index + 1] = spelt[index - 1] + "n", "'t"
        return spelt


class RememberedWords(nn.Module):
    """An encoder that is not being trained reads each sentence once."""

    def __init__(self, words: EncoderWords) -> None:
        super().__init__()
        self.source, self.width = words.requires_grad_(False), words.width
        self.known: dict[tuple[str, ...], Tensor] = {}

    @torch.no_grad()
    def prepare(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        fresh = [s for s in dict.fromkeys(map(tuple, sentences)) if s not in self.known]
        for start in range(0, len(fresh), 256):
            some = fresh[start : start + 256]
            rows = self.source.eval()(self.source.prepare(some)).half()
            self.known.update(zip(some, rows.split([len(s) + 2 for s in some]), strict=True))
        return [self.known[tuple(words)] for words in sentences]

    def forward(self, prepared: Sequence[Tensor]) -> Tensor:
        return torch.cat([rows.float() for rows in prepared])
