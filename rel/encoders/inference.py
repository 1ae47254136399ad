"""Matrix products for an encoder that will only be run: weights converted and laid out once."""

import torch
from torch import Tensor, nn

from rel.encoders.encoder import Layer, layer_products
from rel.runtime import Runtime

LAYOUT_ROWS = 1024  # the batch that oneDNN lays weights out for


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

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, scales = _quantised(linear.weight.detach())
        self.scales, self.dtype = scales.flatten(), dtype
        self.bias = (
            torch.zeros(len(scales)) if linear.bias is None else linear.bias.detach().clone()
        )

    def forward(self, values: Tensor) -> Tensor:
        rows, row_scales = _quantised(values.flatten(0, -2))
        products = torch._int_mm(rows, self.weight.T)  # [T, out], int32
        floats = products.view(torch.float32).copy_(products).mul_(row_scales)  # in place
        torch.addcmul(self.bias, floats, self.scales, out=floats)
        return floats.to(self.dtype).unflatten(0, values.shape[:-1])


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    floats = rows.to(torch.float32, copy=True)
    largest = torch.maximum(floats.amax(1, keepdim=True), -floats.amin(1, keepdim=True))
    scales = largest.clamp_(min=1e-12) / 127
    return floats.mul_(1 / scales).round_().to(torch.int8), scales


def freeze_layers(model: nn.Module, runtime: Runtime) -> None:
    """Afterwards the encoder in `model` can be neither trained nor saved."""
    prepacks = runtime.precision == "bf16" and runtime.has_native_bf16
    if runtime.precision != "int8" and not prepacks:
        for parameter in layer_products(model):
            parameter.data = parameter.data.to(runtime.dtype)
        return
    for layer in [module for module in model.modules() if isinstance(module, Layer)]:
        for name, linear in list(layer.named_children()):
            if not isinstance(linear, nn.Linear):
                continue
            if not prepacks:
                setattr(layer, name, Int8Linear(linear, runtime.dtype))
            elif name == "up":
                setattr(layer, name, PrepackedLinear(linear, layer.gelu))
                layer.activation = nn.Identity()
            else:
                setattr(layer, name, PrepackedLinear(linear))
