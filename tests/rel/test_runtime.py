"""What a user is told about the hardware, and two gloo processes under `torchrun`."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from rel import runtime
from rel.inference.predictor import Predictor
from rel.models.classifier import Classifier
from tests.tiny import toy_rows, write_rows

ROOT = Path(__file__).parents[2]
TORCHRUN = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def cuda(monkeypatch):
    """Sets functions of `torch.cuda`, on a machine with one card and a build for CUDA 13."""

    def patch(**functions):
        for name, function in functions.items():
            monkeypatch.setattr(torch.cuda, name, function)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    patch(is_available=lambda: False, device_count=lambda: 1)
    for name in "_best_device", "_try_card":
        monkeypatch.setattr(runtime, name, runtime.cache(getattr(runtime, name).__wrapped__))
    return patch


def test_the_device_is_named_before_any_parsing(command, toy_data, toy_settings, tmp_path):
    settings = toy_settings | {"parser": "arc-standard", "epochs": 1}
    err = command(data=toy_data, out=tmp_path, **settings)[2]
    assert err.index("Device: the CPU") < err.index("Parsing")


def test_an_old_driver_is_named(command, cuda, toy_run, toy_data):
    cuda(init=raising(RuntimeError("The NVIDIA driver on your system is too old (found version")))
    status, out, err = command("predict", toy_run, toy_data / "test.jsonl")
    assert (status, out.count("\n"), err.count("\n")) == (0, 31, 1)
    assert "GPU is not used, as the NVIDIA driver is too old for CUDA 13.0" in err
    status, _, err = command("predict", toy_run, "-", device="cuda")
    assert status == 2 and "cu126" in err


def test_a_build_without_cuda_is_named_only_beside_a_driver(command, cuda, monkeypatch, toy_run):
    cuda(device_count=lambda: 0)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    for found, message in (None, "finds 0 CUDA devices"), ("nvidia-smi", "built without CUDA"):
        monkeypatch.setattr("shutil.which", lambda _, found=found: found)
        assert message in command("predict", toy_run, "-", device="cuda")[2]


def test_a_card_without_kernels_is_refused_at_once(command, cuda, monkeypatch, tiny_bert):
    cuda(is_available=lambda: True, get_device_name=lambda _: "V100")
    cuda(get_device_capability=lambda _: (7, 0))
    error = RuntimeError("CUDA error: no kernel image is available for execution on the device\n")
    monkeypatch.setattr(torch, "ones", raising(error))
    status, _, err = command(data="sample", plm=tiny_bert)
    assert (status, err.count("\n")) == (2, 1)
    assert "V100" in err and "capability 7.0" in err and "cu126" in err


def test_a_mac_uses_the_cpu(command):
    assert "on a Mac, rel uses the CPU" in command(data="sample", device="mps")[2]


def test_a_full_card_gets_the_flags_that_help(
    command, monkeypatch, toy_data, toy_settings, toy_run, tmp_path
):
    for owner, name in (Classifier, "cross_entropy"), (Predictor, "answer"):
        monkeypatch.setattr(owner, name, raising(torch.OutOfMemoryError("CUDA out of memory.")))
    status, _, err = command(data=toy_data, out=tmp_path, **toy_settings)
    assert status == 2 and "--accumulation" in err.splitlines()[-1]
    status, _, err = command("predict", toy_run, toy_data / "test.jsonl")
    assert status == 2 and "out of memory" in err and "--accumulation" not in err


@pytest.mark.parametrize("arguments", ["tune --data sample", "evaluate run --data sample"])
def test_some_commands_cannot_be_shared(command, monkeypatch, arguments):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(os, "_exit", (statuses := []).append)
    assert "start it without torchrun" in command(*arguments.split())[2] and statuses == [2]


def torchrun(folder, preamble, *arguments):
    script = folder / "script.py"
    script.write_text(f"import os, rel.cli\n{preamble}\nraise SystemExit(rel.cli.main())")
    return subprocess.Popen(
        [sys.executable, *TORCHRUN.split(), script, *map(str, arguments), "--device", "cpu"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )


FAILS_ALONE = """
import atexit, time, torch.distributed, rel.training.loop
# As with NCCL: the others notice nothing, and an orderly exit waits for them.
wait = lambda *_: time.sleep(100)
atexit.register(wait)
torch.distributed.destroy_process_group = wait
rel.training.loop._resume = wait if os.environ["RANK"] == "0" else lambda *_: 1 / 0
"""


def test_one_failing_process_ends_the_job_with_its_error(tmp_path, toy_data, tiny_bert):
    flags = "--data", toy_data, "--plm", tiny_bert, "--parser", "none", "--out", tmp_path / "run"
    with torchrun(tmp_path, FAILS_ALONE, *flags) as job:
        _, err = job.communicate(timeout=90)
    assert job.returncode and "ZeroDivisionError" in err


COUNTS_ROWS = """
import sys, rel.data.streaming, rel.inference.predictor as module
rel.data.streaming.CHUNK, answer = 4, module.Predictor.answer
def counted(self, examples, sources):
    sys.stderr.write(f"<{os.environ['RANK']}>" * len(examples))
    return answer(self, examples, sources)
module.Predictor.answer = counted
"""


def test_predict_shares_a_stream_and_keeps_its_order(command, tmp_path, toy_run):
    rows = toy_rows(41)
    rows[22]["e1"] = rows[37]["e2"] = None
    path = write_rows(tmp_path / "rows.jsonl", rows)
    flags = "--format", "csv", "--skip-bad-rows", "--precision", "fp32"
    alone = list(csv.DictReader(command("predict", toy_run, path, *flags)[1].splitlines()))
    lines = [json.dumps(row) + "\n" for row in rows]
    with torchrun(tmp_path, COUNTS_ROWS, "predict", toy_run, "-", *flags) as job:
        job.stdin.write(lines[0])  # fewer rows than processes, answered before the input ends
        job.stdin.flush()
        out = [job.stdout.readline(), job.stdout.readline()]
        rest, err = job.communicate("".join(lines[1:]), timeout=90)
    assert job.returncode == 0, err
    for ours, theirs in zip(csv.DictReader(out + rest.splitlines()), alone, strict=True):
        assert [ours[k] for k in ("id", "label", "path")] == [
            theirs[k] for k in ("id", "label", "path")
        ]
        assert float(ours["probability"] or 0) == pytest.approx(
            float(theirs["probability"] or 0), abs=1e-4
        )
    assert err.count("<0>") + err.count("<1>") == 39 and 15 < err.count("<0>") < 24
    assert err.count("Skipped 2 bad row(s)") == 1
