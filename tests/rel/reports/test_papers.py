from functools import partial
from statistics import fmean

import pytest

from rel.reports.document import report_runs
from rel.weights.storage import write_json
from tests.rel.reports.made_up import answers, cells, official, scored, write_run

NOT_RUN = "not run"
cnn = partial(write_run, data="semeval2018", model="cnn")
thesis = partial(write_run, data="semeval", recipe="thesis")
FOLDS = {  # each fold's wrong answers
    "sb": [[0, 1], [2], [0, 1, 2], [3, 4], [4, 5]],
    "conll08": [[2], [3], [], [], [1]],
    "ud": [[0, 2, 6], [7], [], [8, 9], [1]],
    "none": [range(8)] * 5,
}


def mean(name):
    return fmean(official("semeval2018", wrong, 12) for wrong in FOLDS[name])


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    root = tmp_path_factory.mktemp("cnn")
    runs = [cnn(root / s, [1], scheme=s, fold_wrong=FOLDS[s]) for s in ("sb", "conll08", "ud")]
    runs += [
        cnn(root / "none", parser="none", fold_wrong=FOLDS["none"]),
        cnn(root / "alone", [1, 2, 3], data="semeval2018-1.1", fold_wrong=FOLDS["ud"]),
        cnn(root / "changed", scheme="ud", keep=0.9, fold_wrong=[[]] * 5),  # fills no cell
        root / "search",
    ]
    cnn(root / "search/trial-2", filters="4-5", lr=0.002, fold_wrong=FOLDS["conll08"])
    trials = [{"complete": score < 9, "score": score} for score in (1, 2, 9)]
    write_json(root / "search/trials.json", {"trials": trials})
    return report_runs(runs)


def test_table_1_has_the_best_fold_and_the_mean(paper):
    rows = cells(paper, "Table 1")
    assert rows[0] == ["USAGE", "paper, best fold", "60.34", "80.24", "+19.90"]
    best = scored(answers("semeval2018", [2], 12), "semeval2018")
    assert rows[7][3] == f"{best['per_class']['PART_WHOLE']['f1']:.2f}" == "66.67"
    assert rows[-2][3] == f"{best['official']:.2f}"
    before, after = mean("none"), mean("sb")
    assert rows[-1][2:] == [f"{before:.2f}", f"{after:.2f}", f"{after - before:+.2f}"]


def test_tables_2_and_3_keep_default_and_tuned_apart(paper):
    _, _, printed, sb, _, ud = cells(paper, "Table 2")
    test = f"{official('semeval2018', [1]):.2f}"
    assert printed[:4] == ["sb", "paper", "72.83", "75.05"]
    assert sb[2:6] == [f"{mean('sb'):.2f}", f"{mean('conll08'):.2f}", test, "100.00"]
    assert sb[6:] == ["3", "4-5, 128, relu, max, 3, 0.002, 0.5"]
    assert ud[2:] == [f"{mean('ud'):.2f}", NOT_RUN, test, NOT_RUN, NOT_RUN, NOT_RUN]
    assert [row[2:] for row in cells(paper, "Table 3")[-3:]] == [
        ["76.94", "77.57", "72.83"],
        ["100.00", f"{official('semeval2018', [2], 12):.2f}", "100.00"],
        [NOT_RUN, "100.00", NOT_RUN],
    ]
    assert "folds that they were tuned on" in paper and paper.count("UD 1.3") == 5


def test_table_4_lists_what_only_ud_gets_wrong(paper):
    rows = cells(paper, "Table 4")
    assert "4 of the 60 held-out examples" in paper and len(rows) == 12
    assert rows[:4] == [
        ["COMPARE", "", "", r"sentence 1.6 \| 50% \<b\>"],
        ["", "conll08", "COMPARE", "a ← conll08 → b"],
        ["", "sb", "COMPARE", "a ← sb → b"],
        ["", "ud", "MODEL-FEATURE", "a ← ud → b"],
    ]


def test_ablations(paper):
    _, alone, one_channel = cells(paper, "ablations")
    assert alone[1:3] == [f"{mean('ud'):.2f}", f"{mean('ud') - mean('sb'):+.2f}"]
    assert one_channel[1:5] == [NOT_RUN] * 4


def test_parsers_never_share_a_table_and_other_folds_do_not_count(tmp_path):
    text = report_runs(
        [
            cnn(tmp_path / "a", fold_wrong=FOLDS["sb"][:3]),
            cnn(tmp_path / "b", parser="hpsg", scheme="ud", fold_wrong=FOLDS["ud"]),
        ]
    )
    rows = cells(text, "Table 2")
    assert text.count("Table 2") == 2
    assert rows[3][2:5] == [NOT_RUN, NOT_RUN, "100.00"] and rows[5][2:] == [NOT_RUN] * 6


def test_table_5_1_takes_only_the_thesis_s_own_models(tmp_path):
    text = report_runs(
        [
            thesis(tmp_path / "a", [1, 2], parser="none"),
            thesis(tmp_path / "b", plm="google-bert/bert-base-uncased"),
            thesis(tmp_path / "c", seed=1, data="semeval2010"),
            thesis(tmp_path / "d", origin="authors'"),
            thesis(tmp_path / "e", parser="hpsg", epochs=1),
            thesis(tmp_path / "f", parser="hpsg", scheme="ud"),
            thesis(tmp_path / "g", parser="hpsg", plm="./bert-base"),
            write_run(tmp_path / "h", data="semeval", parser="hpsg"),
        ]
    )
    rows = cells(text, "Table 5.1")
    none, shipped, authors = (row for row in rows if NOT_RUN not in row)
    score, perfect = f"{official('semeval2010', [1, 2]):.2f}", "100.00 ± 0.00"
    assert none == ["bert-base", "none", "85.13", "96.67", "88.54", score, "8 (1)", "3 (0)"]
    assert shipped[2:] == ["85.68", perfect, "88.80", perfect, "8 (4)", "3 (0), 3 (1)"]
    assert (len(rows), authors[1]) == (17, "lal (authors' weights)")
    assert ["†" in row[3] for row in cells(text, "Test scores")] == [True] * 6 + [False]
    assert "TACRED" not in text


def test_tacred_tables_take_the_best_and_the_early_checkpoint(tmp_path):
    text = report_runs([thesis(tmp_path / "a", data="tacred", plm="xlnet-large")])
    early = scored(answers("tacred", range(30)), "tacred")["micro"]
    best, stopped = cells(text, "Table 5.2")[-1], cells(text, "Table 5.3")[-1]
    assert best[2::2] == ["74.87", "71.23", "73.01", "4 (0)"]
    assert best[3::2] == ["100.00", "100.00", "100.00", "3 (0)"]
    assert stopped[3::2] == [*(f"{early[name]:.2f}" for name in ("p", "r", "f1")), "1 (2)"]
