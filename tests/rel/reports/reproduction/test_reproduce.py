"""The whole target, with made-up runs in place of training and with nothing to download."""

import logging
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rel.data.datasets import load_dataset, load_test
from rel.models.cnn import CnnSettings
from rel.parsers.folder import folder_identity
from rel.parsing.parser_folder import SHIPPED
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.reports.reproduction import __main__ as target
from rel.reports.reproduction import needs, whole_report
from rel.reports.reproduction.grid import Job, narrowed, whole_grid
from rel.weights.errors import UserError
from rel.weights.storage import read_json, write_json
from tests.rel.reports.made_up import cells, write_run

TRIAL = {"complete": True, "score": 1, "settings": dict.fromkeys(CnnSettings.search_space)}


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
            write_json(job.folder / "trials.json", {"trials": [TRIAL] * job.trials})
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
    finished = write_run(whole_grid({})[0].folder)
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
    write_json(search / "trials.json", {"trials": [TRIAL]})
    world.trained.clear()
    assert target.reproduce({"DATA": "semeval2018 tacred", "PARSERS": "lal"}) == 0
    assert world.trained == [search.name]
    assert "not run" not in cells(world.report(), "Table 1")[1]


def test_a_folder_from_another_command_fills_no_cell_and_is_left_alone(world, caplog):
    variables = {"ENCODERS": "bert-base", "PARSERS": "none lal"}
    none, lal = narrowed(whole_grid(variables), variables)
    write_run(none.folder, **none.flags | {"accumulation": 4, "out": "elsewhere"})
    write_run(lal.folder, **lal.flags | {"epochs": 1, "seed": 7})
    assert target.reproduce(variables) == 0 and world.trained == []
    assert [row[1] for row in cells(world.report(), "Test scores")] == ["none"]
    for text in caplog.text, world.report():
        assert "bert-base-lal-seed0 holds a run with another --epochs, --seed" in text


def test_a_search_counts_only_if_it_searched_every_setting(world):
    job = next(job for job in whole_grid({}) if job.trials)
    target.run_job(job)
    assert job.finished
    narrower = TRIAL | {"settings": dict.fromkeys(TRIAL["settings"].keys() - {"keep"})}
    write_json(job.folder / "trials.json", {"trials": [narrower] * job.trials})
    assert not job.finished and "another --keep;" in job.intruder


def test_the_authors_parser_is_known_by_its_weights_and_not_its_place(world):
    variables = {"LAL": str(SHIPPED / "arc-standard"), "ENCODERS": "bert-base", "PARSERS": "lal"}
    (job,) = narrowed(whole_grid(variables), variables)
    record = read_json(write_run(job.folder, **job.flags | {"parser": "far"}) / "config.json")
    for identity in "other", folder_identity(SHIPPED / "arc-standard"):
        record["parser"] |= {"name": "folder", "identity": identity}
        write_json(job.folder / "config.json", record)
        assert job.finished == (identity != "other")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_only_the_variables_of_make_s_command_line_count(world, tmp_path, monkeypatch, capsys):
    (python := tmp_path / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    python.chmod(0o755)
    monkeypatch.setenv("DATA", "/mnt/pictures")
    monkeypatch.setenv("QUICK", "1")
    variables = [f"BIN={tmp_path}", "READY=", "DRY=1", 'OUT=it\'s "here"', "SEEDS=0 1"]
    make = ["make", "-sf", target.RUN_PY.with_name("Makefile"), "reproduce-tables", *variables]
    alone = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    passed = subprocess.check_output(make, text=True, env=alone).splitlines()[2:]
    assert sorted(passed) == sorted(variables)

    monkeypatch.setattr(sys, "argv", ["", *passed])
    monkeypatch.setattr(target, "log", logging.Logger("rel"))
    assert target.main() == 0
    output, messages = capsys.readouterr()
    assert len(output.splitlines()) == 66 and "DATA in the environment is ignored" in messages

    monkeypatch.setenv("DRY", "1")
    assert target._variables([]) == {"DRY": "1"}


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
