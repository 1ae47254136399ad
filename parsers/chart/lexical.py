"""Word vectors without a pretrained encoder: characters, a learned table and fixed vectors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn

LEARNED_WIDTH, CHARACTER_WIDTH, LSTM_WIDTH = 100, 64, 128
MAX_CHARACTERS = 40  # a longer word is read by its two ends
UNKNOWN, START, STOP, RESERVED = range(4)  # in both the word and the character table


@dataclass(frozen=True)
class Lexicon:
    counts: Mapping[str, int]  # the words of the training set
    vector_words: Sequence[str] = ()
    vector_width: int = 0

    @staticmethod
    def count(sentences: Iterable[Sequence[str]]) -> dict[str, int]:
        return dict(Counter(chain.from_iterable(sentences)).most_common())


class LexicalWords(nn.Module):
    """A row is [learned word | fixed vector | last states of a BiLSTM over the characters]."""

    vectors: Tensor

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__()
        self.lexicon = lexicon
        self.width = LEARNED_WIDTH + lexicon.vector_width + 2 * LSTM_WIDTH
        self.word_ids = _ids(lexicon.counts)
        self.character_ids = _ids(sorted(set("".join(lexicon.counts))))
        self.vector_ids = _ids(lexicon.vector_words)
        self.unknown_rates = [0.0] * RESERVED + [1 / (1 + n) for n in lexicon.counts.values()]
        self.learned = nn.Embedding(RESERVED + len(self.word_ids), LEARNED_WIDTH)
        nn.init.normal_(self.learned.weight, std=0.1)
        self.characters = nn.Embedding(RESERVED + len(self.character_ids), CHARACTER_WIDTH)
        self.lstm = nn.LSTM(CHARACTER_WIDTH, LSTM_WIDTH, bidirectional=True)
        rows = RESERVED + len(self.vector_ids)
        self.register_buffer("vectors", torch.zeros(rows, lexicon.vector_width))

    def fill_vectors(self, table: Tensor) -> None:
        """One row for each of the lexicon's `vector_words`."""
        self.vectors[RESERVED:] = table / table.square().mean().sqrt().clamp(min=1e-6) / 2

    def prepare(self, sentences: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        return list(sentences)

    def forward(self, prepared: Sequence[Sequence[str]]) -> Tensor:
        device = self.vectors.device
        distinct = _ids(dict.fromkeys(chain.from_iterable(prepared)))
        places = [p for words in prepared for p in (START, *map(distinct.get, words), STOP)]
        rows = torch.tensor(places, device=device)

        learned = [*range(RESERVED), *(self.word_ids.get(word, UNKNOWN) for word in distinct)]
        ids = torch.tensor(learned, device=device)[rows]
        if self.training:  # rare words stand in for unseen ones
            rates = torch.tensor([self.unknown_rates[i] for i in learned], device=device)[rows]
            ids = ids.masked_fill(torch.rand_like(rates) < rates, UNKNOWN)

        known = self.vector_ids
        fixed = [*range(RESERVED), *(known.get(w, known.get(w.lower(), UNKNOWN)) for w in distinct)]
        by_word = torch.cat([self.vectors[fixed], self._spelt(distinct)], 1)
        return torch.cat([self.learned(ids), by_word.index_select(0, rows)], 1)

    def _spelt(self, words: Iterable[str]) -> Tensor:
        """[RESERVED + words, 2 * LSTM_WIDTH]."""
        spellings = [[code] for code in range(RESERVED)]
        for word in words:
            half = MAX_CHARACTERS // 2
            kept = word[:half] + word[half:][-half:]
            spellings.append([START, *(self.character_ids.get(c, UNKNOWN) for c in kept), STOP])
        device = self.vectors.device
        codes = [torch.tensor(spelling, device=device) for spelling in spellings]
        packed = nn.utils.rnn.pack_sequence(codes, enforce_sorted=False)
        with torch.autocast(device.type, enabled=False):
            _, (last, _) = self.lstm(packed._replace(data=self.characters(packed.data)))
        return torch.cat(list(last), 1)


def _ids(symbols: Iterable[str]) -> dict[str, int]:
    return {symbol: number for number, symbol in enumerate(symbols, RESERVED)}
