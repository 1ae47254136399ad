"""Nothing is lost: every command that writes obeys the one rule."""

import errno
import fcntl
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

import rel
from rel.outputs import Identity, claimed
from rel.schedule import Schedule
from rel.settings import INCIDENTAL, Settings, option
from tests.rel.parsing.toy_parser_files import write_treebank
from tests.tiny import sample_texts


def snapshot(folder="."):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and p.name != ".lock"}


@pytest.fixture
def place(tmp_path, monkeypatch, toy_run, toy_data, tiny_bert):
    monkeypatch.chdir(tmp_path)
    for source, name in (toy_run, "run"), (toy_data, "data"), (tiny_bert, "bert"):
        shutil.copytree(source, name)
    Path("text.txt").write_text("\n".join(sample_texts()[:30]), encoding="utf-8")
    write_treebank(Path("toy.conllu"))


FOLDER_WRITERS = {
    "train": "--data data --plm bert --parser none --epochs 1",
    "tune": "tune --data data --plm bert --parser none --epochs 1 --folds 2 --iterations 1",
    "pretrain": "pretrain text.txt --plm bert --epochs 1",
    "convert": "convert bert",
    "train-parser": "train-parser --parser arc-standard --train toy.conllu --epochs 1",
    "report": "report run",
}


@pytest.mark.parametrize("name", FOLDER_WRITERS)
def test_a_command_repeats_itself_but_replaces_no_file_of_a_users(place, command, name):
    arguments = FOLDER_WRITERS[name].split()
    assert [command(*arguments, out="ours")[0] for _ in range(2)] == [0, 0]
    for written in Path("ours").glob("[!.]*"):
        theirs = Path(f"theirs-{written.name}")
        theirs.mkdir()
        (theirs / written.name).write_text("my notes")
        status, _, message = command(*arguments, out=theirs)
        assert status == 2 and written.name in message
        assert [(p.name, p.read_text()) for p in theirs.iterdir()] == [(written.name, "my notes")]


@pytest.mark.parametrize("name", sorted(FOLDER_WRITERS.keys() - {"report"}))
def test_a_model_is_not_written_into_another_or_beside_a_running_command(place, command, name):
    before = snapshot()
    for folder in "run", "bert":
        assert command(*FOLDER_WRITERS[name].split(), out=folder)[0] == 2
    with FileLock("busy/.lock"):
        assert "another process" in command(*FOLDER_WRITERS[name].split(), out="busy")[2]
    assert snapshot() == before


@pytest.mark.parametrize(
    "writer",
    [
        "evaluate run --data data --predictions",
        "evaluate run --data data --html",
        "paths --data data/test.jsonl --parser given --svg",
    ],
)
def test_a_file_replaces_only_its_own_kind(place, command, writer):
    Path("link").symlink_to("data/test.jsonl")
    Path("rows.tsv").write_text("causes\tA <e1>b</e1> <e2>c</e2>\n")
    before = snapshot()
    for target in (
        *("data/test.jsonl", "data/train.jsonl", "link", "text.txt", "rows.tsv"),
        *("run/weights.safetensors", "run/predictions.txt", "run/trials.json", "bert/config.json"),
    ):
        status, _, message = command(*writer.split(), target)
        assert status == 2 and target in message
    assert snapshot() == before
    Path("empty").touch()
    assert [command(*writer.split(), name)[0] for name in ("run/new", "run/new", "empty")] == [
        0
    ] * 3


def test_a_tilde_means_the_home_folder(place, monkeypatch, toy_settings):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    rel.train("data", out="~/x", **toy_settings | {"epochs": 1})
    rel.load("~/x").evaluate("data", predictions="~/answers.txt", html="~/page.html")
    assert sorted(path.name for path in Path("home").iterdir()) == ["answers.txt", "page.html", "x"]
    assert not Path("~").exists()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_stops_nothing(tmp_path, monkeypatch, caplog, code):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with claimed(tmp_path, Identity("train", {}), []):
        assert json.loads((tmp_path / "identity.json").read_text())["command"] == "train"
    assert "cannot be locked" in caplog.text


@dataclass(frozen=True, kw_only=True)
class Earlier(Settings):
    width: int = option(1)
    device: str = option("cpu", tags=[INCIDENTAL])


@dataclass(frozen=True, kw_only=True)
class Later(Earlier):
    depth: int = option(3)


@dataclass(frozen=True, kw_only=True)
class OtherDefault(Earlier):
    width: int = option(2)


def test_a_new_flag_orphans_no_work_and_a_new_default_resumes_no_other(tmp_path):
    def identity(settings):
        return Identity.of("train", settings, Schedule(1, 1, 0.1), {"data": "abc"})

    def claim(settings):
        with claimed(tmp_path, identity(settings), ["work"]):
            (tmp_path / "work").touch()

    claim(Earlier())
    claim(Later(device="cuda"))
    assert identity(Later(device="cuda")).hash == identity(Earlier()).hash
    for settings, name in (Later(depth=4), "depth"), (OtherDefault(), "width"):
        with pytest.raises(rel.UserError, match=rf"other settings or data \({name}\)"):
            claim(settings)


def test_flags_with_no_effect_are_no_part_of_a_run(place, command):
    flags = FOLDER_WRITERS["train"].split()
    command(*flags)
    assert "already finished" in command(*flags, scheme="sb", path="pooled", batch_size=16)[2]


@pytest.mark.parametrize("name", ["weights.safetensors", "tokenizer.json"])
def test_a_damaged_encoder_folder_is_refused(place, command, name):
    command("convert", "bert", out="ours")
    content = Path("ours", name).read_bytes()
    Path("ours", name).write_bytes(content[:5000] + b"\1" + content[5001:])
    assert "checksum" in command(data="data", plm="ours", parser="none")[2]


def test_predictions_replace_earlier_answers_but_no_key(place, command):
    rows = [json.loads(line) for line in Path("data/test.jsonl").read_text().splitlines()]
    rows[0]["label"] = next(row["label"] for row in rows if row["label"] != rows[0]["label"])
    Path("data/test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    key = "".join(f"{row['id']}\t{row['label']}\n" for row in rows)
    stale = "".join(f"{row['id']}\tOther\n" for row in rows)
    for content, status in (key, 2), ("aspirin\tDRUG\n", 2), ("causes\n", 2), (stale, 0):
        Path("answers").write_text(content)
        assert command("evaluate", "run", data="data", predictions="answers")[0] == status
        assert (Path("answers").read_text() == content) == bool(status)


def test_a_damaged_run_is_not_called_finished(place, command):
    assert command(*FOLDER_WRITERS["train"].split(), out="ours")[0] == 0
    Path("ours/weights.safetensors").unlink()
    status, _, message = command(*FOLDER_WRITERS["train"].split(), out="ours")
    assert status == 2 and "weights.safetensors" in message
