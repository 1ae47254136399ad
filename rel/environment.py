"""The hardware and versions that a result was measured with."""

import platform
from typing import Any

import tokenizers
import torch

from rel import __version__
from rel.runtime import Runtime, cpu_capabilities


def describe_environment(runtime: Runtime) -> dict[str, Any]:
    hardware = {
        "cpu": cpu_capabilities().get("cpu_name", platform.machine()),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if runtime.device.type == "cuda" else None,
        "processes": runtime.processes,
        "precision": runtime.precision,
    }
    versions = {
        "rel": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "tokenizers": tokenizers.__version__,
    }
    return {"hardware": hardware, "versions": versions}
