"""Start-up, one sentence at a time, and long streams, with minilm and arc-standard."""

import json
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import rel
from tests.tiny import SAMPLE

RUN = [sys.executable, Path(rel.__file__).parent.parent / "run.py"]
# Started from a small process, as a child's peak memory begins at its parent's.
MEASURED = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(folder, sizes):
    model = rel.train(
        "sample", plm="minilm", parser="arc-standard", epochs=1, out=folder / "run", device="cpu"
    )
    lines = (SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()
    answers = model.folder / "predictions.txt"
    print("\n### Interfaces\n\n| | seconds | peak GB |\n|---|---:|---:|")
    for name, arguments in {
        "--help": ["--help"],
        "score": ["score", answers, answers, "--metric", "micro"],
    }.items():
        seconds = median_seconds(
            lambda a=arguments: subprocess.run([*RUN, *a], capture_output=True, check=True), 9
        )
        print(f"| `{name}` | {seconds:.3f} | |")
    rows = cycle(map(json.loads, lines))
    seconds = median_seconds(lambda: model.predict([next(rows)]), 300)
    print(f"| `predict` in Python, loaded, one sentence | {seconds:.4f} | |")
    for size in sizes:
        path = folder / "rows.jsonl"
        with path.open("w", encoding="utf-8") as file:  # numbered, so that no sentence repeats
            for number, row in enumerate(islice(rows, size)):
                print(json.dumps({"text": f"{row['text']} ({number})"}), file=file)
        started = time.perf_counter()
        command = [
            sys.executable,
            "-c",
            MEASURED,
            *RUN,
            "predict",
            model.folder,
            path,
            "--device",
            "cpu",
        ]
        peak = int(subprocess.run(command, capture_output=True, check=True).stdout)
        gigabytes = peak * (1024 if sys.platform == "linux" else 1) / 1e9
        seconds = time.perf_counter() - started
        print(f"| `predict` command, {size:,} row(s) | {seconds:.1f} | {gigabytes:.3f} |")


def median_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
