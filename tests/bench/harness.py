"""Contenders take turns, each in a process of its own, so that noise falls on all alike.

A contender is a function. It sets itself up, then calls `turn(amount)` after each round of work,
and before the first with no amount. The call returns when its next turn has come.
"""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from dataclasses import dataclass, field

from rel.allocator import KERNEL_CACHES


@dataclass
class Timing:
    rates: list = field(default_factory=list)  # one for each round after the warm-up
    peak_gb: float = 0.0

    @property
    def rate(self):
        return statistics.median(self.rates)


def race(contenders, rounds):
    """`contenders` maps a name to (function, *arguments). Round 0 warms up, and is not counted."""
    context, pipes, processes = multiprocessing.get_context("spawn"), {}, []
    for setting in KERNEL_CACHES:  # rel sets them for itself; peers keep torch's defaults
        os.environ.pop(setting, None)
    for name, (function, *arguments) in contenders.items():
        pipes[name], theirs = context.Pipe()
        processes.append(
            context.Process(target=_serve, args=(theirs, function, arguments), daemon=True)
        )
        processes[-1].start()
        theirs.close()
        pipes[name].recv()  # it is set up
    timings = {name: Timing() for name in contenders}
    for number in range(rounds + 1):
        for name, pipe in pipes.items():
            pipe.send("go")
            rate, timings[name].peak_gb = pipe.recv()
            timings[name].rates += [rate] * bool(number)
            print(f"  round {number}, {name}: {rate:,.2f}", file=sys.stderr)
    for process in processes:
        process.kill()
        process.join()
    return timings


def _serve(pipe, function, arguments):
    started = time.perf_counter()

    def turn(amount=0):
        nonlocal started
        torch = sys.modules.get("torch")
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_reserved() / 1e9
        else:
            peak = peak_gb()
        pipe.send((amount / (time.perf_counter() - started), peak))
        pipe.recv()
        started = time.perf_counter()

    function(turn, *arguments)


def peak_gb():
    """This process's own. On Linux, getrusage starts from the parent's figure."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    with open("/proc/self/status") as status:  # noqa: PTH123
        return (
            next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9
        )


def print_table(title, unit, timings, ours):
    print(f"\n### {title}\n\n| | {unit} | range | {ours} is faster by | peak GB |")
    print("|---|---:|---:|---:|---:|")
    for name, timing in timings.items():
        digits = 0 if timing.rate >= 100 else 1 if timing.rate >= 2 else 2
        rate, low, high = (
            f"{r:,.{digits}f}" for r in (timing.rate, min(timing.rates), max(timing.rates))
        )
        ratio = "" if name == ours else f"{timings[ours].rate / timing.rate:.2f}×"
        print(f"| {name} | {rate} | {low} to {high} | {ratio} | {timing.peak_gb:.1f} |", flush=True)
