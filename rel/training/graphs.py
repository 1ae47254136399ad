"""The forward and backward pass as CUDA graphs: short sentences leave a GPU waiting on launches."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from rel.runtime import Runtime
from rel.weights.errors import UserError

WARM_UP = 3  # passes before a capture, in which the libraries choose kernels and make workspaces


def check_graphs(runtime: Runtime) -> None:
    fits = (runtime.device.type, runtime.precision, runtime.processes) == ("cuda", "bf16", 1)
    if not (fits and torch.cuda.is_bf16_supported(including_emulation=False)):
        raise UserError("--cuda-graphs needs one process on one GPU (Ampere or newer), in bf16")


class GraphedBackward:
    """Leaves the gradient of a batch's mean loss, and returns its sum.

    `model.collate(items)` gives host tensors in a few shapes, for `model.collated_loss`, and each
    shape has its graph. Nothing waits for the GPU, so the next batch is collated and queued from
    pinned memory while this one runs.
    """

    def __init__(self, model: Any, runtime: Runtime) -> None:
        check_graphs(runtime)
        self.model, self.runtime = model, runtime
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        # Results lie outside the graphs' memory, so that all can share it and run in any order.
        self.gradients = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.loss = torch.zeros((), device=self.parameters[0].device)
        self.graphs: dict[object, tuple[Callable[[], None], list[Tensor]]] = {}
        self.pool: Any = None

    def __call__(self, batch: Sequence[Any]) -> Tensor:
        tensors = self.model.collate(batch)
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self.graphs:
            first = [tensor.to(self.loss.device) for tensor in tensors]
            self.graphs[shapes] = self._capture(lambda: self._pass(first, len(batch))), first
        replay, inputs = self.graphs[shapes]
        for place, tensor in zip(inputs, tensors, strict=True):
            place.copy_(tensor.pin_memory(), non_blocking=True)
        replay()
        for parameter, gradient in zip(self.parameters, self.gradients, strict=True):
            parameter.grad = gradient
        return self.loss

    def _pass(self, inputs: list[Tensor], size: int) -> None:
        with self.runtime.autocast():  # wholly inside the graph, so no cached weight goes stale
            loss = self.model.collated_loss(*inputs)
        gradients = torch.autograd.grad(loss / size, self.parameters, materialize_grads=True)
        torch._foreach_copy_([self.loss, *self.gradients], [loss.detach(), *gradients])

    def _capture(self, work: Callable[[], None]) -> Callable[[], None]:
        aside, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):
            for _ in range(WARM_UP):
                work()
        torch.cuda.current_stream().wait_stream(aside)
        with torch.cuda.graph(graph, self.pool):
            work()
        self.pool = graph.pool()
        return graph.replay
