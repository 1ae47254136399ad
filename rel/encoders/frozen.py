"""Matrix products for an encoder that will only be run: weights converted and laid out once.

The fast ones use torch's private operators, so each is first tried against the plain product.
"""

import logging
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn

from rel.encoders.encoder import Layer, layer_products
from rel.runtime import Runtime, cpu_capabilities

LAYOUT_ROWS = 1024  # the batch that oneDNN lays weights out for
ROUNDING = 1.5 * 2**23  # adding this to an fp32 number rounds it, into its lowest byte
EIGHT_BITS, SEVEN_BITS = 126, 63  # the highest level, less a margin for the rounding of scales


class PrepackedLinear(nn.Module):
    """bf16, in oneDNN's own blocked layout, with any GELU applied as each block is finished."""

    def __init__(self, linear: nn.Linear, gelu: str | None = None) -> None:
        super().__init__()
        weight = linear.weight.detach().bfloat16()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, LAYOUT_ROWS)
        self.bias = None if linear.bias is None else linear.bias.detach().bfloat16()
        self.then: tuple[str, list[float], str] = ("gelu", [], gelu) if gelu else ("none", [], "")

    def forward(self, values: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            values.bfloat16(), self.weight, self.bias, *self.then
        )


class Int8Linear(nn.Module):
    """A scale for each channel and for each piece, so that no row depends on its batch."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype, highest: int) -> None:
        super().__init__()
        weight, scales = _quantised(linear.weight.detach(), zero=0, highest=highest)
        layout = [LAYOUT_ROWS, linear.in_features]
        self.weight = torch.ops.onednn.qlinear_prepack(weight.view(torch.int8), layout)
        self.scales, self.zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.int64)
        bias = torch.zeros(len(scales)) if linear.bias is None else linear.bias.detach()
        self.bias = bias.to(dtype, copy=True)

    def forward(self, values: Tensor) -> Tensor:
        # oneDNN's fast kernels take only unsigned rows, and give only bf16 or fp32.
        rows, row_scales = _quantised(values.flatten(0, -2), zero=128, highest=EIGHT_BITS)
        products = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 128,  # with its scale and zero point
            self.weight, self.scales, self.zeros, None,  # likewise, and no bias yet
            1.0, 0, self.bias.dtype, "none", [], "",  # a float output, with nothing fused
        )  # fmt: skip
        torch.addcmul(self.bias, products, row_scales.to(products.dtype), out=products)
        return products.unflatten(0, values.shape[:-1])


def _quantised(rows: Tensor, zero: int, highest: int) -> tuple[Tensor, Tensor]:
    """[N, K] -> bytes [N, K] and scales [N, 1], in passes that torch has vectorised."""
    bits = rows.abs().view(torch.int16 if rows.element_size() == 2 else torch.int32)
    largest = bits.amax(1, keepdim=True).view(rows.dtype)  # positive floats sort as their bits do
    scales = (largest.clamp_(min=1e-12) / highest).bfloat16().float()
    offset = torch.full((rows.shape[1],), ROUNDING + zero)
    floats = rows.float()
    levels = torch.addcmul(offset, floats, 1 / scales, out=None if floats is rows else floats)
    return levels.view(torch.int32).to(torch.uint8), scales


def freeze_layers(model: nn.Module, runtime: Runtime) -> None:
    """Afterwards the encoder in `model` can be neither trained nor saved."""
    highest = _highest_weight(runtime.dtype) if runtime.precision == "int8" else None
    prepacks = not highest and runtime.dtype == torch.bfloat16 and runtime.has_native_bf16
    if not highest and not (prepacks and _prepacking_works()):
        for parameter in layer_products(model):
            parameter.data = parameter.data.to(runtime.dtype)
        return
    for layer in [module for module in model.modules() if isinstance(module, Layer)]:
        for name, linear in list(layer.named_children()):
            if not isinstance(linear, nn.Linear):
                continue
            if highest:
                joins_residual = name in ("out", "down")
                dtype = torch.float32 if joins_residual else runtime.dtype
                setattr(layer, name, Int8Linear(linear, dtype, highest))
            elif name == "up":
                setattr(layer, name, PrepackedLinear(linear, layer.gelu))
                layer.activation = nn.Identity()
            else:
                setattr(layer, name, PrepackedLinear(linear))


@cache
def _highest_weight(dtype: torch.dtype) -> int | None:
    """The level that int8 weights can reach here, or None if int8 cannot be used."""

    def works(highest: int) -> bool:
        return all(
            _agrees(partial(Int8Linear, dtype=output, highest=highest))
            for output in {dtype, torch.float32}
        )

    cpu = cpu_capabilities()
    if cpu.get("avx512_vnni") and works(EIGHT_BITS):
        return EIGHT_BITS
    # Without VNNI, pairs of products are added in 16 bits, which 2 × 255 × 63 just fits.
    if cpu.get("avx2") and works(SEVEN_BITS):
        return SEVEN_BITS
    logging.getLogger("rel").warning(
        "int8 is not used, as %s; going on in %s.",
        f"its operators do not work in torch {torch.__version__}"
        if cpu.get("avx2")
        else "torch finds no AVX2 on this CPU",
        "bf16" if dtype == torch.bfloat16 else "fp32",
    )
    return None


@cache
def _prepacking_works() -> bool:
    return _agrees(PrepackedLinear) and all(
        _agrees(partial(PrepackedLinear, gelu=form), nn.GELU(form)) for form in ("none", "tanh")
    )


@torch.no_grad()
def _agrees(convert: Callable[[nn.Linear], nn.Module], then: nn.Module | None = None) -> bool:
    """Whether a converted layer gives the plain answer, on values as large as their scales."""
    with torch.random.fork_rng(devices=[]):  # a seeded run draws the same with or without this
        linear, values = nn.Linear(128, 64), torch.randn(48, 128).sign()
    linear.weight.sign_().div_(32)
    expected = then(linear(values)) if then else linear(values)
    try:
        found = convert(linear)(values)
        return bool((found - expected).norm() < 0.02 * expected.norm())
    except (AttributeError, RuntimeError, TypeError):
        return False
