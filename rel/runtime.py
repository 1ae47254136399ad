"""Where and at what precision the work runs, and how the processes of `torchrun` share it."""

import logging
import os
import platform
import random
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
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
    def description(self) -> str:
        if self.device.type == "cuda":
            where = f"{torch.cuda.get_device_name(self.device)} ({self.device})"
        else:
            where = "the CPU, as on every Mac" if sys.platform == "darwin" else "the CPU"
        others = f", in the first of {self.processes} processes" if self.processes > 1 else ""
        return f"{where}, with {self.precision}{others}"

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

    def meet(self) -> None:
        """Wait until every process is here."""
        self.gather(None)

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
def process_group(device: str = "auto", precision: str = "auto") -> Iterator[Runtime]:
    """The runtime for shared work: under `torchrun`, joined with the other processes."""
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if joins:
        # Imported later, as by DistributedDataParallel, it holds the group in default arguments.
        # The group's threads then outlive it, and can abort the process as it exits.
        import_module("torch.distributed.nn")
        backend = "nccl" if _choose_device(device).type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=12))  # while one parses
    runtime = Runtime.choose(device, precision)
    with runtime.own_randomness():
        yield runtime
    if joins:  # not after an error: NCCL would wait for processes that are waiting for this one
        distributed.destroy_process_group()


def to_device(values: Any, device: torch.device | str) -> torch.Tensor:
    """A plain copy waits until a GPU has done all its work; one from pinned memory is queued."""
    tensor = torch.as_tensor(values)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        name = _best_device()
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or not (number == "" or number.isdecimal()):
        macs = "; on a Mac, rel uses the CPU" if kind == "mps" else ""
        raise UserError(f"--device {name}: choose from auto, cpu, cuda and cuda:N{macs}")
    if fault := _cuda_fault():
        raise UserError(f"--device {name}: {fault}")
    index = int(number or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise UserError(f"--device {name}: torch finds {torch.cuda.device_count()} CUDA devices")
    _try_card(index)
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@cache
def _best_device() -> str:
    if fault := _cuda_fault():
        logging.getLogger("rel").warning("The GPU is not used, as %s.", fault)
    return "cuda" if torch.cuda.is_available() else "cpu"


def _cuda_fault() -> str | None:
    """Why torch cannot reach this machine's GPUs; None if it can, or if there are none."""
    with warnings.catch_warnings(action="ignore"):  # torch's own account of the same fault
        if torch.cuda.is_available():
            return None
        if not torch.backends.cuda.is_built() and shutil.which("nvidia-smi"):
            return f"torch {torch.__version__} is built without CUDA; install a build with it"
        try:
            if torch.cuda.device_count():  # by NVML, which answers under any driver
                torch.cuda.init()
        except RuntimeError as error:
            if "too old" not in str(error):
                return f"CUDA does not start ({str(error).splitlines()[0]})"
            return (
                f"the NVIDIA driver is too old for CUDA {torch.version.cuda}; "
                "update it, or install torch's build for CUDA 12.6 (cu126)"
            )
    return None


@cache
def _try_card(index: int) -> None:
    """torch calls a card available even if it has no kernels for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones((), device=torch.device("cuda", index)).item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        if "no kernel image" in cause:
            capability = torch.cuda.get_device_capability(index)
            build = "CUDA 12.6 (cu126)" if capability < (7, 5) else "a newer CUDA"
            cause = (
                f"torch {torch.__version__} has no kernels for compute capability "
                f"{capability[0]}.{capability[1]}; install its build for {build}"
            )
        card = f"{torch.cuda.get_device_name(index)} (cuda:{index})"
        raise UserError(f"{card}: {cause}, or give --device cpu") from None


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
