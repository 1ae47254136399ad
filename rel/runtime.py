"""Where and at what precision the work runs, and how the processes of `torchrun` share it."""

import os
import platform
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed

from rel import __version__
from rel.allocator import limit_kernel_caches
from rel.settings import PRECISIONS
from rel.weights.errors import UserError

T = TypeVar("T")
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class NotFinite(UserError):
    """A loss or an output has overflowed."""


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    rank: int = 0
    processes: int = 1

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "Runtime":
        limit_kernel_caches()
        chosen = _choose_device(device)
        precision = _native_precision(chosen) if precision == "auto" else precision
        if precision not in PRECISIONS:
            raise UserError(f"--precision {precision}: choose from {', '.join(PRECISIONS)}")
        if precision == "int8" and chosen.type != "cpu":
            raise UserError("--precision int8 needs --device cpu")
        if distributed.is_available() and distributed.is_initialized():
            return cls(chosen, precision, distributed.get_rank(), distributed.get_world_size())
        return cls(chosen, precision)

    @property
    def dtype(self) -> torch.dtype:
        """Of activations. int8 is only for the encoder's matrix products."""
        return DTYPES.get(self.precision) or DTYPES[_native_precision(self.device)]

    @property
    def has_native_bf16(self) -> bool:
        return self.device.type == "cpu" and _native_precision(self.device) == "bf16"

    @property
    def leads(self) -> bool:
        """One process writes files and shows progress."""
        return self.rank == 0

    def alone(self) -> "Runtime":
        """For work that this process does by itself."""
        return Runtime(self.device, self.precision)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    @contextmanager
    def own_randomness(self) -> Iterator[None]:
        """Whatever is seeded or drawn inside, the caller's generators are left as they were."""
        python, numpy = random.getstate(), np.random.get_state()
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)

    def environment(self) -> dict[str, Any]:
        """The hardware and versions that a result was measured with."""
        hardware = {
            "cpu": cpu_capabilities().get("cpu_name", platform.machine()),
            "threads": torch.get_num_threads(),
            "gpu": torch.cuda.get_device_name() if self.device.type == "cuda" else None,
            "processes": self.processes,
            "precision": self.precision,
        }
        versions = {
            "rel": __version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "tokenizers": import_module("tokenizers").__version__,
        }
        return {"hardware": hardware, "versions": versions}

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank."""
        values = [value] * self.processes
        if self.processes > 1:
            distributed.all_gather_object(values, value)
        return values

    def once(self, work: Callable[..., T], *arguments: Any) -> T:
        """Let the leader do the work, and hand its result or its error to every process."""
        outcome: list[Any] = [None]
        if self.leads:
            try:
                outcome = [work(*arguments)]
            except UserError as error:
                outcome = [error]
        if self.processes > 1:
            distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], UserError):
            raise outcome[0]
        return outcome[0]


@contextmanager
def process_group(device: str, precision: str) -> Iterator[Runtime]:
    """The runtime for training: under `torchrun`, joined with the other processes."""
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if joins:
        # Imported later, as by DistributedDataParallel, it holds the group in default arguments.
        # The group's threads then outlive it, and can abort the process as it exits.
        import_module("torch.distributed.nn")
        backend = "nccl" if _choose_device(device).type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=12))  # while one parses
    try:
        runtime = Runtime.choose(device, precision)
        with runtime.own_randomness():
            yield runtime
    finally:
        if joins:
            distributed.destroy_process_group()


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or not (number == "" or number.isdecimal()):
        raise UserError(f"--device {name}: choose from auto, cpu, cuda and cuda:N")
    index = int(number or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise UserError(f"--device {name}: torch finds {torch.cuda.device_count()} CUDA devices")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def _native_precision(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Emulated bf16 is slower than fp32. oneDNN's own answer obeys ONEDNN_MAX_CPU_ISA.
    try:
        native = (
            cpu_capabilities().get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    except (AttributeError, RuntimeError):  # the operator is private
        native = False
    return "bf16" if native else "fp32"


def cpu_capabilities() -> Mapping[str, Any]:
    """Its name and instruction sets, or nothing if this torch does not tell."""
    return getattr(torch.cpu, "get_capabilities", dict)()
