"""The whole target, with made-up runs in place of training and with nothing to download."""

import shutil
from types import SimpleNamespace

import pytest

from rel.data.datasets import load_dataset, load_test
from rel.parsing.parser_folder import SHIPPED
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.reports.reproduction import __main__ as target
from rel.reports.reproduction import needs, whole_report
from rel.reports.reproduction.grid import Job, narrowed, whole_grid
from rel.weights.errors import UserError
from rel.weights.storage import write_json
from tests.rel.reports.made_up import cells, write_run


@pytest.fixture
def world(tmp_path, monkeypatch):
    """TACRED is absent, Stanza's models cannot be had, and XLNet with hpsg is killed."""
    seen = SimpleNamespace(trained=[], fetched=[])

    def train(job):
        seen.trained.append(job.name)
        if (job.encoder, job.parser) == ("xlnet-base", "hpsg"):
            return -9
        flags = {n: v for n, v in job.flags.items() if n not in ("iterations", "out")}
        folds = [[1]] * flags.get("folds", 0)
        write_run(job.folder / ("trial-1" if job.trials else ""), [1], fold_wrong=folds, **flags)
        if job.trials:
            trials = [{"complete": True, "score": 1}] * job.trials
            write_json(job.folder / "trials.json", {"trials": trials})
        return 0

    def fetch(name, *_, **__):
        seen.fetched.append(name)
        if name == "tacred":
            load_dataset(name, data_dir=tmp_path)
        if name == "stanford":
            raise UserError("no models here")

    for name in ("load_dataset", "load_parser", "_encoder"):
        monkeypatch.setattr(needs, name, fetch)
    monkeypatch.setattr(target, "run_job", train)
    monkeypatch.setattr(target, "product_speed", lambda runtime: 1e11)
    monkeypatch.setattr(whole_report, "load_test", lambda data: load_test("sample"))
    monkeypatch.setattr(
        whole_report, "TreeSource", lambda *_: TreeSource(TreeSettings(parser="arc-standard"))
    )
    monkeypatch.chdir(tmp_path)
    seen.report = lambda: (tmp_path / "runs/reproduction/report.md").read_text(encoding="utf-8")
    return seen


def test_a_dry_run_prints_every_command_and_touches_nothing(world, tmp_path, capsys):
    finished = whole_grid({})[0].folder
    write_json(finished / "result.json", {})
    before = list(tmp_path.rglob("*"))
    assert target.reproduce({"DRY": "1"}) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 33 and all(line.startswith("python run.py ") for line in lines)
    assert lines[0].endswith(str(finished))
    assert (world.trained, world.fetched, list(tmp_path.rglob("*"))) == ([], [], before)


def test_what_cannot_run_is_tried_once_and_stops_nothing_else(world, tmp_path, caplog):
    assert target.reproduce({"ENCODERS": "cnn xlnet-base bert-large"}) == 1
    assert len(world.fetched) == len(set(world.fetched)) and len(world.trained) == 9 + 6
    assert caplog.text.count("TACRED is licensed") == caplog.text.count("no models here") == 1
    text = world.report()
    rows = [row[:2] for row in cells(text, "Table 5.1") if "not run" not in row]
    assert len(rows) == 5 and ["bert-large", "lal (shipped weights)"] in rows
    assert all(row[3::2] == ["not run"] * 4 for row in cells(text, "Table 5.3"))
    for reason in (
        "(xlnet-base-stanford-seed0, bert-large-stanford-seed0): no models here",
        "(xlnet-base-hpsg-seed0): it ended with status -9",
        "bert-large-lal-seed0): TACRED is licensed",
        "(the rest): left out by",
    ):
        assert reason in text
    assert "not run" not in text.partition("## CNN paper")[2].partition("## Test scores")[0]
    figures = sorted(path.name for path in tmp_path.glob("runs/reproduction/figure-*"))
    assert figures == ["figure-5.1.svg", "figure-5.2.png", "figure-5.3.png"]


def test_finished_runs_are_skipped_and_keep_their_cells(world):
    assert target.reproduce({"ENCODERS": "cnn"}) == 0
    search = next(job.folder for job in whole_grid({}) if job.trials)
    write_json(search / "trials.json", {"trials": [{"complete": True, "score": 1}]})
    world.trained.clear()
    assert target.reproduce({"DATA": "semeval2018 tacred", "PARSERS": "lal"}) == 0
    assert world.trained == [search.name]
    assert "not run" not in cells(world.report(), "Table 1")[1]


def test_with_no_run_at_all_every_table_is_there(world):
    assert target.reproduce({"DATA": "tacred"}) == 0
    text = world.report()
    assert [text.count(f"## {kind}") for kind in ("Thesis, T", "Thesis, F", "CNN")] == [3, 5, 5]
    assert cells(text, "Table 2")[1][2:] == ["not run"] * 6


def test_other_weights_never_share_a_folder_and_must_be_of_their_kind(world, tmp_path):
    shutil.copytree(SHIPPED / "arc-standard", tmp_path / "arc")
    variables = {"LAL": "arc", "HPSG": "gone", "ENCODERS": "bert-base", "PARSERS": "hpsg lal"}
    hpsg, lal = narrowed(whole_grid(variables), variables)
    assert {hpsg.folder, lal.folder}.isdisjoint(job.folder for job in whole_grid({}))
    reasons = needs.obstacles([hpsg, lal])
    assert "not a parser's folder" in reasons[hpsg] and "arc-standard, not lal" in reasons[lal]


def test_a_job_really_trains(tmp_path, toy_data, toy_settings):
    flags = toy_settings | {"data": toy_data, "epochs": 1, "out": tmp_path / "a run"}
    job = Job("toy", "tiny", "given", "toy", flags)
    assert not job.finished and target.run_job(job) == 0 and job.finished
