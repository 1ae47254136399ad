import pytest
import torch

from rel.encoders import load_encoder, pack
from rel.encoders.low_rank import LowRankLinear, add_low_rank, merge_low_rank
from rel.encoders.words import EncoderWords, RememberedWords
from tests.rel.parsing.toy_parser_files import MAX_PIECES, PIECES, WIDTH, write_bert


@pytest.fixture
def bert(tmp_path):
    return load_encoder(write_bert(tmp_path / "bert"))


def rows(words, *sentences):
    return words.eval()(words.prepare(sentences))


def states(encoder, pieces):
    return encoder(pack([[PIECES.index(piece) for piece in pieces.split()]]))


def test_a_word_is_the_mean_of_its_pieces(bert):
    top = states(bert[0], "[CLS] the a ##b ( [UNK] [SEP]")
    expected = torch.stack([top[0], top[1], top[2:4].mean(0), *top[4:]])
    torch.testing.assert_close(rows(EncoderWords(*bert), ["The", "ab", "-LRB-", " "]), expected)


def test_released_checkpoints_read_last_pieces_of_penn_spellings(bert):
    top = states(bert[0], "[CLS] don ' t - - \" [SEP]")
    found = rows(EncoderWords(*bert, as_released=True), ["do", "n't", "—", "“"])
    torch.testing.assert_close(found, top[[0, 1, 3, 5, 6, 7]])


def test_a_long_sentence_is_read_in_windows(bert):
    words, first, rest = EncoderWords(*bert), ["the"] * (MAX_PIECES - 2), ["sand", "x" * 99]
    expected = torch.cat([rows(words, first)[:-1], rows(words, rest)[1:]])
    torch.testing.assert_close(rows(words, first + rest), expected)


def test_remembered_rows_are_the_encoders_own(bert):
    words, sentences = EncoderWords(*bert), (["the", "sand"], ["ab"], ["the", "sand"])
    found = rows(RememberedWords(words), *sentences)
    torch.testing.assert_close(found, rows(words, *sentences), atol=2e-3, rtol=0)


def test_low_rank_changes_start_at_zero_and_merge_exactly():
    model, inputs = torch.nn.Sequential(torch.nn.Linear(WIDTH, 5)), torch.randn(7, WIDTH)
    before = model(inputs)
    add_low_rank(model, 2)
    torch.testing.assert_close(model(inputs), before)
    torch.nn.init.normal_(model[0].up)
    changed = model(inputs)
    merge_low_rank(model)
    assert not isinstance(model[0], LowRankLinear) and not torch.allclose(changed, before)
    torch.testing.assert_close(model(inputs), changed)
