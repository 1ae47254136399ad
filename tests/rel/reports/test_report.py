import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean, stdev

import pytest

import rel
from rel.reports.document import report_runs
from rel.weights.storage import read_json, write_json
from tests.rel.reports.made_up import cells, official, write_run
from tests.tiny import toy_rows, write_rows


def test_seeds_are_grouped_and_compared_with_their_own_baseline(tmp_path):
    missed = [range(50, 60), range(55, 60)]
    text = report_runs(
        [
            write_run(tmp_path / "a", range(45, 60), parser="none", scheme="sb"),
            write_run(tmp_path / "b", missed[0], path="labelled", device="cpu"),
            write_run(tmp_path / "c", missed[1], path="labelled", seed=1),
            write_run(tmp_path / "d", origin="authors'", lr=0.1),
        ]
    )
    base, ours = official("micro", range(45, 60)), [official("micro", m) for m in missed]
    none, lal, other = cells(text, "Test scores")
    assert none == ["–", "none", "1", f"{base:.2f}", "–"]
    assert lal[:3] == ["--path labelled", "lal (shipped weights), sb", "2"]
    assert lal[3] == f"{fmean(ours):.2f} ± {stdev(ours):.2f}"
    assert lal[4] == f"{fmean(ours) - base:+.2f} (one seed)" and "no interval can be given" in text
    assert other == ["--lr 0.1", "lal (authors' weights), sb", "1", "100.00", "baseline not run"]
    assert "†" not in text and "Table" not in text

    # Only the longest quarter of the sentences has errors.
    [lengths] = cells(text, "sentence length")
    assert lengths[2:5] == ["+0.00 (one seed)"] * 3 and float(lengths[5].split()[0]) > 40
    assert "50–64 (n = 15)" in text and "| 0 (n = 30)" in text and "| 1 (n = 30)" in text


def test_any_configuration_can_be_the_baseline(tmp_path, command):
    for seed in 0, 1:
        write_run(tmp_path / f"fast/seed-{seed}", range(10 + seed), lr=0.1, seed=seed)
        write_run(tmp_path / f"usual/seed-{seed}", range(5), seed=seed)
    none = write_run(tmp_path / "none", parser="none")
    fast, usual = tmp_path / "fast", tmp_path / "usual"
    status, text, _ = command("report", usual, none, fast, "--baseline", *fast.iterdir())
    base, ours, pathless = cells(text, "Test scores")
    gain = official("micro", range(5)) - fmean(official("micro", range(n)) for n in (10, 11))
    assert status == 0 and base[::2] == ["--lr 0.1", "2", "baseline"]
    assert ours[4].startswith(f"{gain:+.2f} (") and " to " in ours[4]
    assert pathless[4].endswith("(one seed)") and "path's gain" not in text
    assert text == command("report", usual, none, baseline=fast)[1]
    assert "one configuration" in command("report", usual, "--baseline", fast, none)[2]


def test_a_gain_is_not_passed_off_as_one_of_strict_f1(tmp_path):
    runs = [write_run(tmp_path / "a", range(9)), write_run(tmp_path / "b", model="joint")]
    edit(runs[1] / "result.json", lambda x: x | {"official": 60, "official_given_entities": 100})
    text = report_runs(runs, baseline=runs[:1])
    _, joint = cells(text, "Test scores")
    assert joint[3] == "60.00; with the gold entities 100.00"
    assert joint[4].startswith(f"{100 - official('micro', range(9)):+.2f}")
    assert text.count("Every gain is of the score with the gold entities") == 3


def test_other_weights_are_another_configuration(tmp_path):
    text = report_runs([write_run(tmp_path / name, identity=name) for name in ("abc", "def")])
    assert [row[1] for row in cells(text, "Test scores")] == [
        f"lal (shipped weights) {name}, sb" for name in ("abc", "def")
    ]


def edit(path, change):
    write_json(path, change(read_json(path)))


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", lambda x: x | {"test_hash": "x"}, "their test sets differ"),
        ("config.json", lambda x: x | {"labels": x["labels"] | {"names": []}}, "labels differ"),
        ("result.json", lambda x: x | {"metric": "tacred"}, "their metrics differ"),
        ("config.json", lambda x: x | {"config": x["config"] | {"seed": 0}}, "the same seed"),
        ("result.json", None, "has not finished"),
        ("config.json", None, "not a run folder"),
        ("answers.json", None, "answers.json: No such file"),
        ("result.json", lambda x: {}, "result.json: damaged"),
        ("answers.json", lambda x: x[1:], "59 answers to 60 examples"),
        ("answers.json", lambda x: [1], "answers.json: damaged"),
    ],
)
def test_unusable_runs_are_refused(tmp_path, command, file, change, message):
    good, bad = write_run(tmp_path / "good"), write_run(tmp_path / "bad", seed=1)
    edit(bad / file, change) if change else (bad / file).unlink()
    status, output, error = command("report", good, bad, out=tmp_path / "out")
    assert (status, output) == (2, "") and message in error and str(bad) in error
    assert not (tmp_path / "out").exists()


def test_repeated_missing_and_unfinished_folders(tmp_path, command):
    run = write_run(tmp_path / "a")
    assert "given twice" in command("report", run, run / ".." / "a")[2]
    assert "no such folder" in command("report", tmp_path / "b")[2]
    write_json(tmp_path / "trials.json", {"trials": [{"complete": True, "score": 1}]})
    assert "search has not finished" in command("report", tmp_path)[2]


@pytest.mark.parametrize("other", [{"seed": 1}, {"parser": "none"}])
def test_runs_of_another_versions_recipe_are_not_pooled_or_compared(tmp_path, command, other):
    old, new = write_run(tmp_path / "old", **other), write_run(tmp_path / "new")
    result = read_json(new / "result.json")
    for added, status in ({"layer_decay": 1.0, "averaging": 0.0}, 0), ({"layer_decay": 0.8}, 2):
        write_json(new / "result.json", result | {"schedule": result["schedule"] | added})
        outcome, _, message = command("report", old, new)
        assert outcome == status
    assert "different recipes" in message


def test_runs_on_other_training_data_are_not_pooled_or_compared(tmp_path, tiny_bert):
    def train(name, **flags):
        flags = {"plm": tiny_bert, "parser": "given", "epochs": 1} | flags
        return rel.train(tmp_path / "data", out=tmp_path / name, **flags).folder

    (tmp_path / "data").mkdir()
    write_rows(tmp_path / "data/test.jsonl", toy_rows(6, seed=1))
    write_rows(tmp_path / "data/train.jsonl", rows := toy_rows(12))
    runs = [train("a"), train("b", seed=1)]
    rows[0]["label"] = next(row["label"] for row in rows if row["label"] != rows[0]["label"])
    write_rows(tmp_path / "data/train.jsonl", rows)
    runs += [train("c", seed=2), train("d", parser="none")]
    old, new, none = cells(report_runs(runs), "Test scores")
    assert old[0].endswith("/a)") and old[2::2] == ["2", "baseline not run"]
    assert new[0].endswith("/c)") and new[0] == none[0] and new[4].endswith("(one seed)")


def test_folders_with_no_hash_are_told_apart_by_their_sentences_and_counts(tmp_path):
    runs = [write_run(tmp_path / str(seed), seed=seed) for seed in range(6)]
    for run, seen, size in zip(runs, "aabacc", (9, 9, 9, 8, 9, 9), strict=True):
        write_json(run / "seen.json", [seen])
        edit(
            run / "result.json", lambda x, size=size: x | {"examples": {"train": size, "test": 60}}
        )
    edit(runs[4] / "config.json", lambda x: x | {"format": 1})  # whose keys cannot be compared
    (runs[5] / "seen.json").write_text("damaged")
    assert [row[2] for row in cells(report_runs(runs), "Test scores")] == ["4", "1", "1"]


def test_report_does_not_import_torch(tmp_path):
    runs = [str(write_run(tmp_path / parser, parser=parser)) for parser in ("none", "lal")]
    code = (
        f"import sys, rel.cli; assert rel.cli.main(['report', *{runs}]) == 0; "
        "assert 'torch' not in sys.modules"
    )
    root = Path(rel.__file__).parent.parent
    subprocess.run([sys.executable, "-c", code], check=True, cwd=root, capture_output=True)


def test_real_runs_need_only_their_json(tmp_path, command, toy_run, toy_data, toy_settings):
    shutil.copytree(toy_run, path := tmp_path / "path")
    baseline = rel.train(toy_data, out=tmp_path / "none", **toy_settings | {"parser": "none"})
    for file in tmp_path.glob("*/*"):
        if file.name not in ("config.json", "result.json", "answers.json"):
            file.unlink()
    status, output, _ = command("report", baseline.folder, path, out=tmp_path / "out")
    ours = json.loads((path / "result.json").read_text())["official"]
    row = cells(output, "Test scores")[1]
    assert status == 0 and row[1:4] == ["given (heads in the data), ud", "1", f"{ours:.2f}"]
    assert row[4].startswith(f"{ours - baseline.result['official']:+.2f} (")
    assert (tmp_path / "out/report.md").read_text(encoding="utf-8") == output
    assert f"& {ours:.2f} &" in (tmp_path / "out/report.tex").read_text(encoding="utf-8")
