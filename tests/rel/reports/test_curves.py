from functools import partial

from rel.reports import curves
from rel.reports.document import report_runs
from rel.reports.groups import group_runs
from rel.reports.runs import read_runs
from tests.rel.reports.made_up import write_run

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


def test_without_matplotlib_the_tables_are_still_written(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "find_spec", lambda name: None)
    text = report_runs([thesis(tmp_path / "a", data="tacred")], tmp_path / "out")
    assert "Figure 5.5" in text and "needs matplotlib" in text and "Table 5.3" in text
    assert not list(tmp_path.glob("out/*.png"))
