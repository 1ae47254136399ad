"""rel's commands on the stand-in CUDA device, which lives in a process of its own."""

import json
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import constants

import rel
from rel.models.registry import MODELS
from tests.tiny import sample_texts, toy_rows, write_rows, write_tacred

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or torch.backends.cuda.is_built() or not shutil.which("g++"),
    reason="the stand-in needs Linux, g++ and a torch without CUDA",
)
HERE = Path(__file__).parent
MODES = [
    (model, path)
    for model, settings in MODELS.items()
    for setting in fields(settings)
    if setting.name == "path"
    for path in setting.metadata["choices"] or [None]
]


@pytest.fixture(scope="module")
def on_cuda(tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("cuda"), Path(torch.__file__).parent
    shim = str(folder / "shim.so")
    build = ["g++", "-std=c++20", "-shared", "-fPIC", HERE / "shim.cpp", "-o", shim]
    links = [f"-L{library}/lib", f"-Wl,-rpath,{library}/lib", "-ltorch_cpu", "-lc10"]
    subprocess.run([*build, f"-I{library}/include", *links], check=True)
    start = f"import ctypes; ctypes.CDLL({shim!r}); import tests.cuda.worker as w; w.serve()"

    def run(*arguments, precision="bf16", killed=False, **flags):
        """`precision` is what the card leads `--precision auto` to."""
        named = [f"--{name.replace('_', '-')}={v}" for name, v in flags.items() if v is not None]
        request = {"arguments": [*map(str, arguments), *named], "has_bf16": precision == "bf16"}
        print(json.dumps(request | {"killed": killed}), file=worker.stdin, flush=True)
        report = SimpleNamespace(**json.loads(worker.stdout.readline()))
        assert report.status == (130 if killed else 0), report.err
        return report

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(folder))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        worker = subprocess.Popen([sys.executable, "-c", start], cwd=HERE.parents[1], **pipes)
    with worker:
        yield run


def with_all_entities(row):
    """The form that every model can train on."""
    entities, label = [row.pop("e1"), row.pop("e2")], row.pop("label")
    relations = [] if label == "Other" else [{"e1": 0, "e2": 1, "label": label}]
    return row | {"entities": entities, "relations": relations}


def assert_answers_as_the_cpu_does(on_cuda, folder, rows, precision):
    found = on_cuda(
        "predict", folder, rows, "--probabilities", "--all-pairs", precision=precision
    ).out
    model = rel.load(folder, device="cpu", precision="fp32")
    expected = model.predict(rows, probabilities=True, all_pairs=True)
    assert len(expected) == 12
    for ours, theirs in zip(map(json.loads, found.splitlines()), expected, strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=0.02)


def train_resume_and_predict(on_cuda, folder, precision, **flags):
    rows = write_rows(folder / "rows.jsonl", list(map(with_all_entities, toy_rows(6))))
    flags |= {"data": rows, "test_fraction": 0, "parser": "given", "out": folder / "run"}
    flags |= {"epochs": 2, "lr": 5e-3, "precision": precision}
    on_cuda(killed=True, **flags)
    report = on_cuda("--json", **flags)
    assert f"Device: Stand-in (cuda:0), with {precision}" in report.err
    assert "Resuming after step 1" in report.err
    assert_answers_as_the_cpu_does(on_cuda, folder / "run", rows, precision)
    assert report.waits == [[]], "a step should never wait for the device; see `to_device`"


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize(("model", "path"), MODES)
def test_every_model_and_path(on_cuda, tmp_path, tiny_bert, model, path, precision):
    train_resume_and_predict(on_cuda, tmp_path, precision, model=model, path=path, plm=tiny_bert)


@pytest.mark.parametrize(("precision", "path"), [("bf16", "pruned"), ("fp16", "words")])
@pytest.mark.parametrize("plm", ["tiny_xlnet", "tiny_modernbert"])
def test_the_other_encoders(on_cuda, tmp_path, request, plm, precision, path):
    plm = request.getfixturevalue(plm)
    train_resume_and_predict(on_cuda, tmp_path, precision, plm=plm, path=path)


def test_tacred_with_lal_and_xlnet(on_cuda, tmp_path, tiny_xlnet):
    write_tacred(tmp_path, 6)
    flags = {"data_dir": tmp_path, "epochs": 1, "accumulation": 2, "out": tmp_path / "run"}
    report = on_cuda(
        "--json", "--gradient-checkpointing", data="tacred", parser="lal", plm=tiny_xlnet, **flags
    )
    assert json.loads(report.out)["hardware"]["gpu"] == "Stand-in"
    assert report.err.index("Device: Stand-in") < report.err.index("Parsing")


@pytest.mark.parametrize("plm", ["tiny_bert", "tiny_xlnet"])
def test_pretraining(on_cuda, tmp_path, request, plm):
    (text := tmp_path / "text.txt").write_text("\n".join(sample_texts()[:24]), encoding="utf-8")
    report = on_cuda("pretrain", text, plm=request.getfixturevalue(plm), epochs=1, out=tmp_path)
    assert json.loads(report.out)["hardware"]["gpu"] == "Stand-in"
