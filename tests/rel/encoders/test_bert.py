import random

import pytest
import torch
import transformers

import rel
from rel.encoders import load_encoder, pack
from rel.encoders.dropout import Dropout
from rel.weights.architecture import ALIASES
from tests.tiny import save_bert, toy_rows, write_rows

TEXTS = [
    "The kiln's heat cracked two naïve glazes (again).",
    "Short.",
    "Zürich, 東京 and 3,000 more",
]


def padded_states(reference, sequences):
    """transformers' states for the real pieces of a padded batch, end to end."""
    rows = [torch.tensor(sequence) for sequence in sequences]
    ids = torch.nn.utils.rnn.pad_sequence(rows, True, reference.config.pad_token_id)
    mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    return reference(ids, attention_mask=mask).last_hidden_state[mask]


@pytest.mark.parametrize(
    "kind",
    [
        "BertForPreTraining",
        "BertModel",
        "RobertaForMaskedLM",
        "RobertaForSequenceClassification",
        "DistilBertModel",
        "DistilBertForMaskedLM",
        "ElectraModel",
        "ElectraForPreTraining",
        "ModernBertModel",
        "ModernBertForSequenceClassification",
    ],
)
@pytest.mark.parametrize("activation", ["gelu", "gelu_new"])
def test_random_weights_give_the_states_of_transformers(tmp_path, kind, activation, monkeypatch):
    reference = save_bert(tmp_path, kind, scale=0.3, hidden_act=activation).base_model
    encoder, _ = load_encoder(str(tmp_path))
    chooser = random.Random(0)
    sequences = [chooser.choices(range(5, 600), k=length) for length in (9, 30, 2, 17, 9, 1)]
    expected, packed = padded_states(reference, sequences), encoder.pack(sequences)
    rows = torch.tensor([0, 11, 67])
    torch.testing.assert_close(encoder(packed), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(encoder(packed, rows), expected[rows], atol=1e-4, rtol=0)
    # A GPU's fused attention takes the same mask.
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    torch.testing.assert_close(encoder(packed), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "kind",
    [f"{name}ForMaskedLM" for name in ("Bert", "Roberta", "DistilBert", "Electra", "ModernBert")],
)
def test_the_masked_word_head_gives_the_logits_of_transformers(tmp_path, kind):
    reference = save_bert(tmp_path, kind, scale=0.3)
    encoder, _ = load_encoder(str(tmp_path), pretraining=True)
    ids = [7, 80, 9, 300]
    logits = encoder.lm_head(encoder(pack([ids])), encoder.words.weight)
    torch.testing.assert_close(logits, reference(torch.tensor([ids])).logits[0], atol=1e-4, rtol=0)


def test_electra_with_embeddings_as_wide_as_its_layers(tmp_path):
    reference = save_bert(tmp_path, "ElectraModel", scale=0.3, embedding_size=32)
    encoder, _ = load_encoder(str(tmp_path))
    expected = padded_states(reference, [[7, 80, 9]])
    torch.testing.assert_close(encoder(pack([[7, 80, 9]])), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "kind", ["DistilBertForMaskedLM", "ElectraForPreTraining", "ModernBertForMaskedLM"]
)
def test_berts_relatives_learn_and_are_restored(tmp_path, kind, toy_data, toy_settings):
    save_bert(tmp_path / "plm", kind)
    trained = rel.train(toy_data, out=tmp_path / "run", **toy_settings | {"plm": tmp_path / "plm"})
    restored = rel.load(tmp_path / "run", device="cpu", precision="fp32")
    assert restored.evaluate(toy_data)["official"] == trained.result["official"] > 55


@pytest.mark.slow
@pytest.mark.parametrize(
    "plm",
    [
        "minilm",
        "bert-base",
        "roberta-base",
        "modernbert-base",
        "distilbert",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "dslim/bert-base-NER",
        "google-bert/bert-base-cased",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
    ],
)
@torch.no_grad()
def test_real_weights_give_the_pieces_and_states_of_transformers(plm):
    encoder, subwords = load_encoder(plm)
    name = ALIASES.get(plm, plm)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = [" " + text for text in [*TEXTS, "word " * 200 + "end"]]
    sequences = [list(subwords.frame(pieces)) for pieces in subwords.split(texts)]
    assert sequences == tokenizer(texts)["input_ids"]
    expected = padded_states(transformers.AutoModel.from_pretrained(name), sequences)
    torch.testing.assert_close(encoder(encoder.pack(sequences)), expected, atol=1e-4, rtol=0)
    (pieces,) = subwords.split([" <s> [SEP] a</s>b <mask> [CLS]<pad>"])
    assert set(pieces).isdisjoint(tokenizer.all_special_ids)


@pytest.mark.parametrize("seed", range(20))
def test_packing_gives_each_sequence_its_own_unbroken_cells(seed):
    chooser = random.Random(seed)
    lengths = [chooser.randint(1, 40) for _ in range(chooser.randint(1, 30))]
    packed = pack([[0] * length for length in lengths])
    width = packed.visible.shape[-1]
    assert len(set(packed.cells.tolist())) == sum(lengths)
    for start, length in zip(packed.starts, lengths, strict=True):
        row, column = divmod(int(packed.cells[start]), width)
        seen = packed.visible[row, 0, column].nonzero().flatten() + row * width
        assert seen.tolist() == packed.cells[start : start + length].tolist()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    ones = torch.ones(999, 1001, requires_grad=True)
    dropped = Dropout(0.1)(ones)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    dropped = dropped.detach()
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.002)
    assert dropped.mean() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_is_independent_between_calls_and_between_places(dtype):
    torch.manual_seed(0)
    masks = torch.stack([Dropout(0.1)(torch.ones(300, dtype=dtype)) for _ in range(3000)]).float()
    assert masks.mean() == pytest.approx(1, abs=0.001)
    assert (masks.T.corrcoef() - torch.eye(300)).abs().max() < 0.1
    assert (masks[1:] == 0).logical_and(masks[:-1] == 0).float().mean() == pytest.approx(
        0.01, abs=0.001
    )


def test_training_warns_only_if_many_pieces_are_unknown(tmp_path, toy_settings, caplog):
    for name, word in ("english", "the"), ("korean", "한국"):
        assert "unknown to the encoder" not in caplog.text
        rows = [row | {"tokens": [word, *row["tokens"][1:]]} for row in toy_rows(30)]
        data = write_rows(tmp_path / f"{name}.jsonl", rows)
        rel.train(data, out=tmp_path / name, **toy_settings | {"epochs": 1})
    assert "% of the text's pieces are unknown to the encoder" in caplog.text
