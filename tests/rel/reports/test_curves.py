from functools import partial

import pytest

from rel.reports import curves, drawing, run_curves
from rel.reports.document import report_runs
from rel.reports.groups import group_runs
from rel.reports.runs import read_runs
from tests.rel.reports.made_up import official, write_run

thesis = partial(write_run, data="semeval", recipe="thesis")


def test_lines_are_means_over_seeds_beside_the_thesis_s_best(tmp_path):
    runs = [
        thesis(tmp_path / "a"),
        thesis(tmp_path / "b", seed=3),
        thesis(tmp_path / "c", parser="none"),
        thesis(tmp_path / "d", plm="$x^$", epochs=2),
    ]
    groups = group_runs(read_runs(runs))
    bert, other = curves.plot(curves.panels(groups, "encoder"), "accuracy").axes
    lal, none, *printed = bert.lines
    assert lal.get_label() == "lal (shipped weights), sb"
    assert lal.get_xydata().tolist() == [[0.5, 81.5], [1, 82.5], [1.5, 83.5], [2, 84.5]]
    assert list(none.get_ydata()) == [80, 81, 82, 83]
    assert [line.get_ydata()[0] for line in printed] == [85.68, 85.13]
    assert (other.get_title(), len(other.lines)) == ("$x^$ --epochs 2", 1)
    assert list(curves.panels(groups, "parser")[lal.get_label()]) == [
        "bert-base",
        other.get_title(),
    ]

    assert "](figure-5.2.png)" in report_runs(runs, tmp_path / "out")
    assert (tmp_path / "out/figure-5.3.png").read_bytes().startswith(b"\x89PNG")
    assert "{figure-5.3.png}" in (tmp_path / "out/report.tex").read_text(encoding="utf-8")


def test_any_runs_have_training_curves_and_several_sizes_a_learning_curve(tmp_path):
    runs = [
        write_run(tmp_path / "whole", [1]),
        write_run(tmp_path / "a", range(10), train_size=50),
        write_run(tmp_path / "b", range(20), train_size=50, seed=1),
        thesis(tmp_path / "c", data="sample", parser="none"),
    ]
    lines = run_curves.lines_of(group_runs(read_runs(runs)))
    assert list(lines) == ["--parser lal (shipped weights), sb", "--recipe thesis --parser none"]
    small, whole = run_curves.training_plot(lines).axes
    assert (small.get_title(), len(small.lines), len(whole.lines)) == ("50 training examples", 1, 2)
    assert small.lines[0].get_xydata().tolist() == [[0.5, 4], [1, 3], [1.5, 2], [2, 1]]
    scores = [official("micro", wrong) for wrong in (range(10), range(20), [1])]
    sizes, means = run_curves.learning_plot(lines).axes[0].lines[0].get_data()
    assert list(sizes) == [50, 1000]
    assert list(means) == pytest.approx([(scores[0] + scores[1]) / 2, scores[2]])

    assert [image.file for image in run_curves.run_figures(lines[next(iter(lines))][:1])] == [
        "training-curves.png"
    ]
    assert "](learning-curves.png)" in report_runs(runs, tmp_path / "out")
    assert (tmp_path / "out/learning-curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_training_curve_has_the_score_of_the_split_that_selects(tmp_path):
    runs = [thesis(tmp_path / str(seed), seed=seed) for seed in (0, 2)]
    _, score = run_curves.training_plot(run_curves.lines_of(group_runs(read_runs(runs)))).axes
    assert score.get_ylabel() == "official score on test"
    assert list(score.lines[0].get_ydata()) == [71, 72, 73, 74]


def test_without_matplotlib_the_tables_are_still_written(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "find_spec", lambda name: None)
    text = report_runs([thesis(tmp_path / "a", data="tacred")], tmp_path / "out")
    assert "Figure 5.5" in text and "needs matplotlib" in text and "Table 5.3" in text
    assert not list(tmp_path.glob("out/*.png"))
