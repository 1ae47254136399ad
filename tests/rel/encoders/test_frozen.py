import pytest
import torch
from torch import nn

from rel.encoders import frozen, load_encoder
from rel.encoders.frozen import Int8Linear, PrepackedLinear, freeze_layers
from rel.runtime import Runtime
from tests.bench.materials import has_int8
from tests.tiny import save_bert, save_modernbert, save_xlnet

SEQUENCES = [list(range(9, 30)), list(range(50, 59))]
needs_int8 = pytest.mark.skipif(not has_int8(), reason="needs a CPU with AVX2")


@pytest.fixture(autouse=True)
def fresh_probes():
    probes = frozen._highest_weight, frozen._prepacking_works
    for probe in probes:
        probe.cache_clear()
    with torch.no_grad():
        yield
    for probe in probes:
        probe.cache_clear()


def frozen_error(plm, precision):
    """A frozen encoder, and how far its states are from those in fp32."""
    (encoder, _), runtime = load_encoder(str(plm)), Runtime.choose("cpu", precision)
    expected = encoder(encoder.pack(SEQUENCES))
    freeze_layers(encoder, runtime)
    with runtime.autocast():
        return encoder, (encoder(encoder.pack(SEQUENCES)) - expected).norm() / expected.norm()


@pytest.mark.parametrize("save", [save_bert, save_modernbert, save_xlnet])
@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=needs_int8)])
def test_a_frozen_encoder_stays_close_whatever_the_batch(tmp_path, save, precision):
    save(tmp_path, scale=0.15)
    encoder, error = frozen_error(tmp_path, precision)
    assert 0 < error < 0.03
    assert isinstance(encoder.layers[0].qkv, Int8Linear) == (precision == "int8")
    with Runtime.choose("cpu", precision).autocast():
        together, alone = encoder(encoder.pack(SEQUENCES)), encoder(encoder.pack(SEQUENCES[1:]))
    assert (together[21:] - alone).norm() / alone.norm() < 0.01


@needs_int8
@pytest.mark.parametrize("rows", [1, 7, 600])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_products_do_not_saturate(rows, sign):
    linear, values = nn.Linear(768, 96), torch.ones(rows, 768)
    linear.weight.fill_(sign)
    quantised = Int8Linear(linear, torch.float32, frozen._highest_weight(torch.float32))
    torch.testing.assert_close(quantised(values), linear(values), rtol=0.01, atol=0)


@needs_int8
def test_a_claim_of_vnni_is_not_trusted(monkeypatch):
    """As when ONEDNN_MAX_CPU_ISA holds a newer CPU to AVX2."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": 1, "avx512_vnni": 1})
    linear, values = nn.Linear(768, 96), torch.randn(40, 768)
    found = Int8Linear(linear, torch.float32, frozen._highest_weight(torch.float32))(values)
    assert (found - linear(values)).norm() < 0.03 * linear(values).norm()


def missing(*_):
    raise AttributeError


@needs_int8
@pytest.mark.parametrize("fault", ["missing", "signature", "answer"])
def test_int8_gives_way_to_the_plain_product_and_says_so(tiny_bert, monkeypatch, caplog, fault):
    real = torch.ops.onednn.qlinear_pointwise
    faulty = {
        "missing": missing,
        "signature": lambda *arguments: real(*arguments[:-3]),
        "answer": lambda *arguments: real(*arguments) * 1.1,
    }
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", faulty[fault])
    for _ in range(2):
        encoder, error = frozen_error(tiny_bert, "int8")
        assert error < 0.01 and not isinstance(encoder.layers[0].qkv, Int8Linear)
    (line,) = caplog.messages
    assert line.startswith("int8 is not used, as its operators do not work")


@pytest.mark.parametrize("fault", [None, "missing", "no GELU"])
def test_prepacked_weights_are_used_only_if_they_answer_rightly(tiny_bert, monkeypatch, fault):
    def pointwise(values, weight, bias, then, _, form):
        products = nn.functional.linear(values, weight, bias)
        return nn.GELU(form)(products) if then == "gelu" and not fault else products

    # Stand-ins, as the real operators need a CPU with bf16.
    monkeypatch.setattr(Runtime, "has_native_bf16", True)
    reorder = missing if fault == "missing" else lambda weight, _: weight
    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", reorder)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", pointwise)
    encoder, error = frozen_error(tiny_bert, "bf16")
    assert error < 0.01
    assert isinstance(encoder.layers[0].up, PrepackedLinear) == (fault is None)


def test_a_torch_that_tells_nothing_of_the_cpu_runs_in_fp32(tiny_bert, monkeypatch, caplog):
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    assert Runtime.choose("cpu").environment()["hardware"]["precision"] == "fp32"
    assert frozen_error(tiny_bert, "int8")[1] == 0
    assert caplog.messages == [
        "int8 is not used, as torch finds no AVX2 on this CPU; going on in fp32."
    ]


def test_bf16_is_not_chosen_unless_onednn_confirms_it(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", missing)
    assert Runtime.choose("cpu").precision == "fp32"


def test_probing_draws_none_of_a_runs_random_numbers(tiny_bert):
    encoder, _ = load_encoder(tiny_bert)
    before = torch.get_rng_state()
    freeze_layers(encoder, Runtime.choose("cpu", "int8"))
    assert torch.equal(torch.get_rng_state(), before)
