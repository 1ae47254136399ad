"""`make bench`: rel and its peers, interleaved in one run. Prints Markdown."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SUITES = (
    "training",
    "xlnet",
    "prediction",
    "pairs",
    "pruned",
    "extract",
    "parsing",
    "cnn",
    "interfaces",
)
EXTRA_SUITES = ("untuned", "recipe", "avx2", "stream", "tacred", "gpu")


def run(suite, folder, rounds):
    from tests.bench import cnn, interfaces, parsing, prediction, pruned, recipe, tacred, training
    from tests.bench.materials import AVX2, random_encoder

    def train_random(alias):
        title = f"Training {alias} on SemEval-2010, with random weights"
        training.compare(random_encoder(alias, folder / alias), title, rounds, all_peers=False)

    match suite:
        case "training":  # more rounds, as the heap is still growing in the first
            training.compare("bert-base", "Training bert-base", rounds + 2, all_peers=False)
        case "untuned":
            training.compare("bert-base", "Training bert-base", rounds, all_peers=True)
        case "xlnet":
            train_random("xlnet-base")
        case "gpu":
            train_random("bert-large")
            train_random("xlnet-large")
        case "prediction":
            prediction.compare(folder, rounds)
        case "pairs":
            prediction.compare_all_pairs(folder, rounds)
        case "pruned":
            pruned.compare(folder, rounds)
        case "extract":
            pruned.compare_extraction(folder, rounds)
        case "recipe":
            recipe.compare(folder, rounds)
        case "avx2" if os.environ.keys() & AVX2:
            training.compare("bert-base", "Training bert-base with AVX2", rounds, all_peers=False)
            prediction.compare(folder, rounds, all_peers=False)
        case "avx2":  # the libraries read their caps as they load
            again = [sys.executable, "-m", "tests.bench", suite, f"--rounds={rounds}"]
            subprocess.run(again, env=os.environ | AVX2, check=True)
        case "parsing":
            parsing.compare(folder, rounds)
        case "cnn":
            cnn.compare(rounds)
        case "interfaces":
            interfaces.measure(folder)
        case "tacred":
            tacred.measure(folder)
        case "stream":
            interfaces.measure_streams(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"by default {SUITES}; also {EXTRA_SUITES}")
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    if unknown := set(flags.suites) - {*SUITES, *EXTRA_SUITES}:
        parser.error(f"no such suite: {', '.join(unknown)}")

    from rel.runtime import Runtime

    runtime = Runtime.choose()
    if "gpu" in flags.suites and runtime.device.type != "cuda":
        parser.error("the suite gpu needs a CUDA device")
    print(runtime.environment())
    for suite in flags.suites or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            run(suite, Path(folder), flags.rounds)


if __name__ == "__main__":
    main()
