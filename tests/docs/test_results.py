import shutil

import pytest

import rel
from docs.tools.records import ENSEMBLES, read_recorded_run, record_ensemble, write_record
from docs.tools.results import PAGE, filled, update
from rel.scoring import score
from rel.weights.storage import read_json

RECORDS = sorted(set(PAGE.with_name("records").iterdir()) - {PAGE.with_name("records") / ENSEMBLES})


def test_the_page_is_what_the_records_give(data_dir, tmp_path):
    assert filled(PAGE, PAGE.with_name("records"), tmp_path) == PAGE.read_text(encoding="utf-8")
    assert {plot.name for plot in tmp_path.iterdir()} <= {p.name for p in PAGE.parent.iterdir()}


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_recorded_score_is_that_of_its_answers(data_dir, path):
    run = read_recorded_run(path)
    gold, predicted = zip(*((item.gold, item.predicted) for item in run.answers), strict=True)
    scores = score(gold, predicted, run.result["metric"], run.result["negative"])
    assert scores["official"] == pytest.approx(run.result["official"], abs=1e-3)


def test_runs_become_records_and_then_a_page(tiny_bert, tmp_path):
    folders, records = [tmp_path / "tiny-0", tmp_path / "tiny-1"], tmp_path / "records"
    settings = {"plm": tiny_bert, "parser": "none", "epochs": 1, "lr": 1e-2}
    models = [rel.train("sample", seed=n, out=f, **settings) for n, f in enumerate(folders)]
    for folder in folders:
        write_record(folder, records)
    record_ensemble(folders, records)
    (together,) = read_json(records / ENSEMBLES).values()
    first, second = (model.result["official"] for model in models)
    for folder in folders:
        shutil.rmtree(folder)
    (page := tmp_path / "page.md").write_text(
        "a\n<!-- scores: sample-tiny-* -->\nold\n<!-- end -->\nb"
    )
    text = filled(page, records, tmp_path)
    assert f"{first:.2f}, {second:.2f}" in text
    assert f"| {together:.2f}" in text
    assert "old" not in text.split()
    assert text.endswith("(sample-scores.svg)\n\n<!-- end -->\nb")
    assert "<svg" in (tmp_path / "sample-scores.svg").read_text()


def test_a_refused_run_changes_no_record(tiny_bert, tmp_path):
    first, namesake, copy = tmp_path / "a" / "run", tmp_path / "b" / "run", tmp_path / "copy"
    for seed, folder in enumerate((first, namesake)):
        rel.train("sample", plm=tiny_bert, parser="none", epochs=1, seed=seed, out=folder)
    shutil.copytree(first, copy)
    (records := tmp_path / "records").mkdir()
    (page := tmp_path / "page.md").write_text("<!-- scores: sample-* -->\n<!-- end -->")
    update(page, [first], [])
    before = {path: path.read_text() for path in (page, *records.iterdir())}
    for folder, cause in ((namesake, "recorded as sample-run.json"), (copy, "the same seed")):
        with pytest.raises(rel.UserError, match=cause):
            update(page, [folder], [])
        assert {path: path.read_text() for path in (page, *records.iterdir())} == before


def test_a_run_on_private_data_is_not_recorded(toy_run, tmp_path):
    with pytest.raises(rel.UserError, match="needs a named data set"):
        write_record(toy_run, tmp_path)
