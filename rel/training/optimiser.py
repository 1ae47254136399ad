"""AdamW with clipping and loss scaling, in as few passes over memory as torch's kernels allow."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from rel.encoders.encoder import layer_products
from rel.runtime import Runtime
from rel.schedule import Schedule

GROWTH_INTERVAL = 2000  # steps without an overflow before the fp16 loss scale doubles


class Optimiser:
    """Updates the fp32 weights as they are now; `lean_gradients` may give the model copies."""

    def __init__(
        self,
        model: nn.Module,
        schedule: Schedule,
        runtime: Runtime,
        rate_scale: Callable[[str], float] | None = None,
    ) -> None:
        self.schedule = schedule
        self.parameters = {n: p for n, p in model.named_parameters() if p.requires_grad}
        for parameter in self.parameters.values():  # lets go of the checkpoint's mapped file
            parameter.data = parameter.data.clone()
        self.weights = {name: parameter.data for name, parameter in self.parameters.items()}
        self.means = {name: torch.zeros_like(weight) for name, weight in self.weights.items()}
        self.squares = {name: torch.zeros_like(weight) for name, weight in self.weights.items()}
        averaged = self.weights if schedule.averaging else {}
        self.averages = {name: torch.zeros_like(weight) for name, weight in averaged.items()}
        self.steps = {name: torch.zeros((), device=runtime.device) for name in self.weights}
        self.rate_scales = {name: rate_scale(name) if rate_scale else 1.0 for name in self.weights}
        self.scales_loss = runtime.precision == "fp16"
        self.loss_scale = torch.tensor(2.0**16 if self.scales_loss else 1.0, device=runtime.device)
        self.clean_steps = torch.zeros((), device=runtime.device)
        self._scratch = torch.empty(0)
        self._dense: dict[str, Tensor] = {}  # zeros, to spread sparse gradients into

    def state(self) -> dict[str, Tensor]:
        """The live tensors, by name. Copying into them restores a run."""
        parts = {
            "weight": self.weights,
            "mean": self.means,
            "square": self.squares,
            "average": self.averages,
            "step": self.steps,
        }
        state = {
            f"{part}/{name}": t for part, tensors in parts.items() for name, t in tensors.items()
        }
        return state | {"loss_scale": self.loss_scale, "clean_steps": self.clean_steps}

    @torch.no_grad()
    def step(self, rate: float) -> Tensor:
        """Update and clear the gradients. Returns whether they overflowed beyond remedy."""
        gradients = {name: p.grad for name, p in self.parameters.items() if p.grad is not None}
        gradients = {name: g.coalesce() if g.is_sparse else g for name, g in gradients.items()}
        norm = self._norm(list(gradients.values())) / self.loss_scale
        overflow = ~norm.isfinite()
        # The kernel divides gradients as it reads them, so clipping needs no pass of its own.
        excess = (norm / self.schedule.clip).clamp(min=1) if self.schedule.clip else 1
        divisor, skip = self.loss_scale * excess, overflow.float()

        def update(names: list[str], gradients: list[Tensor]) -> None:
            first = names[0]
            adamw(
                [self.weights[name] for name in names],
                gradients,
                [self.means[name] for name in names],
                [self.squares[name] for name in names],
                [],
                [self.steps[name] for name in names],
                fused=True,
                grad_scale=divisor,
                found_inf=skip,
                amsgrad=False,
                beta1=self.schedule.betas[0],
                beta2=self.schedule.betas[1],
                lr=rate * self.rate_scales[first],
                weight_decay=self.schedule.weight_decay if self.weights[first].dim() > 1 else 0.0,
                eps=1e-8,
                maximize=False,
            )

        alike = defaultdict(list)
        for name, gradient in gradients.items():
            parameter = self.parameters[name]
            if gradient.is_sparse:
                if name not in self._dense:
                    self._dense[name] = torch.zeros_like(parameter)
                rows = gradient.indices()[0]
                update([name], [self._dense[name].index_copy_(0, rows, gradient.values())])
                self._dense[name].index_fill_(0, rows, 0)
            elif parameter.dtype == torch.float32 or parameter.dim() == 1:
                alike[self.rate_scales[name], parameter.dim() > 1].append(name)
            else:  # one at a time, so that both conversions find their tensor in the cache
                update([name], [self._scratch.resize_(gradient.shape).copy_(gradient)])
                parameter.copy_(self.weights[name])
            parameter.grad = None
        for names in alike.values():
            update(names, [gradients[name].float() for name in names])
            for name in names:
                if self.parameters[name].dtype != torch.float32:
                    self.parameters[name].copy_(self.weights[name])
        return self._rescale(overflow) if self.scales_loss else overflow

    @torch.no_grad()
    def average(self, step: int, total: int) -> None:
        """Keep the running mean of the weights, which replaces them after the last step."""
        if share := self.schedule.share_in_average(step, total):
            for name, mean in self.averages.items():
                mean.lerp_(self.weights[name], share)
                if step == total:
                    self.parameters[name].copy_(self.weights[name].copy_(mean))

    def _rescale(self, overflow: Tensor) -> Tensor:
        self.clean_steps.copy_(torch.where(overflow, 0, self.clean_steps + 1))
        grows = self.clean_steps % GROWTH_INTERVAL == 0
        self.loss_scale *= torch.where(overflow, 0.5, torch.where(grows, 2.0, 1.0))
        return self.loss_scale < 2**-10

    @staticmethod
    def _norm(gradients: list[Tensor]) -> Tensor:
        if not gradients[0].is_cpu:
            return nn.utils.get_total_norm(gradients)
        # A CPU shares out the rows of a tensor among its threads, but not a whole tensor's norm.
        rows = [(g.values() if g.is_sparse else g).norm(dim=-1).reshape(-1) for g in gradients]
        return torch.cat([norms.float() for norms in rows]).norm()


@contextmanager
def lean_gradients(model: nn.Module, dtype: torch.dtype) -> Iterator[None]:
    """Spare a CPU two passes over the weights in each step, with no change to the result.

    The encoder's matrices are held in `dtype`, so that autocast has nothing to convert, and
    embeddings report gradients only for the rows that were read.
    """
    originals = {parameter: parameter.data for parameter in layer_products(model)}
    tables = [
        part for part in model.modules() if isinstance(part, nn.Embedding) and not part.sparse
    ]
    for parameter in originals:
        parameter.data = parameter.data.to(dtype)
    for table in tables:
        table.sparse = True
    try:
        yield
    finally:
        for parameter, original in originals.items():
            parameter.grad, parameter.data = None, original
        for table in tables:
            table.sparse = False
