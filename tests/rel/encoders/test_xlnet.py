import random
from dataclasses import replace

import pytest
import sentencepiece
import torch
import transformers

from rel.encoders import build_encoder, load_encoder, load_subwords, pack
from rel.training.pretraining.objectives import permutation_mask
from rel.weights.architecture import read_architecture
from rel.weights.checkpoint import Vocabulary
from rel.weights.convert import convert_tensors
from tests.tiny import sample_texts, save_xlnet, spiece_model

LENGTHS = (11, 4, 6, 3)


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.fixture(params=["gelu", "gelu_new"])
def pair(request, tmp_path):
    reference = save_xlnet(tmp_path, scale=0.3, ff_activation=request.param, mem_len=16)
    return load_encoder(str(tmp_path), pretraining=True)[0], reference


@pytest.fixture
def batch():
    """Ids padded on the left, and which of them are real."""
    torch.manual_seed(1)
    real = torch.arange(11) >= 11 - torch.tensor(LENGTHS)[:, None]
    return torch.randint(9, 500, real.shape), real


def sequences_of(ids, real):
    return [row[keep].tolist() for row, keep in zip(ids, real, strict=True)]


def assert_same_gradients(encoder, reference):
    gradients = {name: p.grad for name, p in reference.named_parameters() if p.grad is not None}
    expected = convert_tensors(gradients)
    found = {name: p.grad for name, p in encoder.named_parameters() if p.grad is not None}
    assert found.keys() == expected.keys()
    for name in expected:
        close(found[name], expected[name])


def test_fine_tuning_layout_gives_the_states_and_gradients_of_transformers(pair, batch):
    (encoder, reference), (ids, real) = pair, batch
    segments = torch.where(real, 0, 3)
    segments[:, -1] = 2
    expected = reference.transformer(ids, attention_mask=real.float(), token_type_ids=segments)[0][
        real
    ]
    states = encoder(encoder.pack(sequences_of(ids, real)))
    close(states, expected)
    direction = torch.randn_like(states) / 10
    (states * direction).sum().backward()
    (expected * direction).sum().backward()
    assert_same_gradients(encoder, reference)


def test_without_segments(pair, batch):
    (encoder, reference), (ids, real) = pair, batch
    expected = reference.transformer(ids, attention_mask=real.float())[0][real]
    close(encoder(pack(sequences_of(ids, real))), expected)


@pytest.mark.parametrize("past", [0, 5])
def test_both_streams_with_masks_segments_and_memories(pair, past):
    encoder, reference = pair
    torch.manual_seed(2)
    ids, segments = torch.randint(9, 500, (3, 8)), torch.randint(0, 3, (3, 8))
    real = torch.arange(8) < torch.tensor([8, 5, 6])[:, None]
    blocked = torch.rand(3, 8, 8) < 0.4
    blocked[:, :, 0] = False
    places = torch.tensor([[3, 6], [1, 4], [5, 2]])
    memories = [torch.randn(3, past, 32) for _ in range(2)] if past else None
    settings = {
        "attention_mask": real.float(),
        "token_type_ids": segments,
        "perm_mask": blocked.float(),
        "mems": memories and [memory.transpose(0, 1) for memory in memories],
        "use_mems": True,
    }
    content = reference.transformer(ids, **settings)
    logits = reference(ids, target_mapping=torch.eye(8)[places], **settings).logits.flatten(0, 1)

    packed = replace(pack(sequences_of(ids, real), share_rows=False), segments=segments[real])
    targets = (places + torch.tensor(packed.starts)[:, None]).flatten()
    streams = encoder.streams(packed, blocked, targets, memories)
    ours = encoder.lm_head(streams.query, encoder.words.weight)
    close(streams.content, content.last_hidden_state[real])
    close(ours, logits)
    for inputs, memory in zip(streams.layer_inputs, content.mems, strict=True):
        close(inputs, memory[past:].transpose(0, 1)[real])
    for scores in ours, logits:
        torch.nn.functional.cross_entropy(scores, ids.gather(1, places).flatten()).backward()
    assert_same_gradients(encoder, reference)


def test_the_sequence_summary_is_that_of_transformers(tmp_path):
    config = save_xlnet(tmp_path, scale=0.3).config
    reference = transformers.XLNetForSequenceClassification(config).eval()
    tensors = {n: t for n, t in reference.state_dict().items() if "logits_proj" not in n}
    encoder = build_encoder(read_architecture(config.to_dict()), convert_tensors(tensors), "test")
    states = torch.randn(2, 5, 32)
    close(encoder.summarise(states[:, -1]), reference.sequence_summary(states))


@torch.no_grad()
def test_a_target_sees_earlier_targets_but_not_its_own_token_or_later_ones(pair):
    encoder, _ = pair
    packed = encoder.pack([random.Random(n).sample(range(9, 500), n) for n in (12, 7, 5)])
    targets = torch.tensor([6, 2, 9, 14, 20])  # the first three share a sequence

    def query(changed=None):
        ids = packed.ids.clone()
        if changed is not None:
            ids[targets[changed]] += 1
        return encoder.streams(
            replace(packed, ids=ids), permutation_mask(packed, targets), targets
        ).query

    moved = [
        [not torch.equal(a, b) for a, b in zip(query(), query(n), strict=True)] for n in range(5)
    ]
    assert [[n for n, differs in enumerate(row) if differs] for row in moved] == [
        [1, 2],
        [2],
        [],
        [],
        [],
    ]


@pytest.mark.parametrize(("width", "layers", "heads"), [(768, 12, 12), (1024, 24, 16)])
def test_the_converter_takes_the_published_names_and_shapes(width, layers, heads):
    config = transformers.XLNetConfig(
        d_model=width, n_layer=layers, n_head=heads, d_inner=4 * width
    )
    with torch.device("meta"):
        published = transformers.XLNetLMHeadModel(config).state_dict()
    shape = read_architecture(config.to_dict())
    tensors = convert_tensors({name: tensor.to("meta") for name, tensor in published.items()})
    encoder = build_encoder(shape, tensors, "test", pretraining=True)
    assert encoder.state_dict().keys() - tensors.keys() == {"summary.weight", "summary.bias"}


def test_the_tokeniser_keeps_the_steps_around_sentencepiece():
    model = spiece_model(sample_texts(), symbols=["0,", "0", '"'])
    plain = sentencepiece.SentencePieceProcessor(model_proto=model)
    subwords = load_subwords(Vocabulary("spiece.model", model))

    def pieces(text):
        return [plain.id_to_piece(piece) for piece in subwords.split([text])[0]]

    assert pieces(" said  ``café''") == plain.encode('said "cafe"', out_type=str)
    assert plain.encode("a0,", out_type=str) == ["▁a", "0,"]
    assert pieces(" a0,") == ["▁a", "0", ","]
    assert subwords.frame([20, 21]) == (20, 21, 4, 3)
    assert {3, 4, 6}.isdisjoint(subwords.split([" <cls> <sep> <mask>"])[0])
