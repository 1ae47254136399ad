"""Every figure against what the tasks' own scorers print."""

import json
import re
from pathlib import Path

import pytest

from rel.scoring import format_answers, format_scores, score, score_files
from rel.scoring.semeval2010 import LABELS
from rel.weights.errors import UserError

CASES = Path(__file__).with_name("cases")


def assert_printed(actual, expected, places, where):
    if not isinstance(expected, dict):
        assert actual == pytest.approx(expected, abs=0.5 * 10**-places + 1e-9), where
        return
    if where[-1] == "per_class":
        assert actual.keys() == expected.keys(), where
    for key, value in expected.items():
        finer = where[0] == "tacred" and key in ("micro", "official")
        assert_printed(actual[key], value, 3 if finer else places, (*where, key))


@pytest.mark.parametrize("metric", ["semeval2010", "semeval2018", "tacred"])
def test_recorded_cases_in_memory_and_through_files(metric, tmp_path):
    lines = (CASES / f"{metric}.jsonl").read_text().splitlines()
    assert len(lines) == 60
    for case in map(json.loads, lines):
        if "error" in case["expected"]:
            with pytest.raises(UserError, match="every gold label is Other"):
                score(case["gold"], case["predicted"], metric)
            continue
        scores = score(case["gold"], case["predicted"], metric)
        assert_printed(scores, case["expected"], 2, (metric, case["name"]))
        for side in ("gold", "predicted"):
            (tmp_path / side).write_text(format_answers(*zip(*case[side], strict=True), metric))
        assert score_files(tmp_path / "gold", tmp_path / "predicted", metric) == scores
        assert format_scores(json.loads(json.dumps(scores))) == format_scores(scores)
        assert f"{scores['official']:.2f}" in format_scores(scores).splitlines()[0]


def percentages(line):
    return [float(figure) for figure in re.findall(r"([\d.]+)%", line)]


def printed_figures(text):
    def prf(line):
        return dict(zip(("p", "r", "f1"), percentages(line), strict=True))

    names = ("coverage", "accuracy", "accuracy_skipped_wrong", "accuracy_skipped_other")
    return {
        **dict(zip(names, percentages(text)[:4], strict=True)),
        "per_class": {name: prf(line) for name, line in re.findall(r"_?(\S+) : +(P =.*)", text)},
        "micro": prf(re.search(r"Micro-averaged.*\n(.*)", text)[1]),
        "macro": prf(re.search(r"MACRO-averaged.*\n(.*)", text)[1]),
    }


def printed_matrix(text):
    names = {"_O_": "Other", "xDIRx": "(wrong direction)", "skip": "(skipped)"}
    for label in LABELS[:-1]:
        relation, first, second, way = re.match(r"((.)\w+-(.)\w+)\(e(.)", label).groups()
        for short in (f"{first}-{second}", f"*{first}{second}"):  # a star: not in gold
            names |= {short: relation, short + way: label}
    columns = re.search(r"(.*)<-- classified as", text)[1].split()
    columns += re.search(r"\+ (-SUM-.*)", text)[1].split()
    return {
        names[gold]: {
            names[column]: int(count)
            for column, count in zip(columns, row.replace("|", " ").split(), strict=True)
            if column in names and int(count)
        }
        for gold, row in re.findall(r"(?m)^ *(\S+) \|(.*)", text)
    }


@pytest.mark.parametrize("number", [1, 2, 3, 5])
def test_semeval2010_samples(number, data_dir):
    folder = data_dir / "semeval2010" / "scorer_samples"
    scores = score_files(
        folder / f"answer_key{number}.txt", folder / f"proposed_answer{number}.txt", "semeval2010"
    )
    _, *modes, headline = (folder / f"result_scores{number}.txt").read_text().split("<<<")
    assert_printed(scores["official"], percentages(headline)[0], 2, ("official",))
    for mode, text in zip(("directed_19", "undirected_10", "official_10"), modes, strict=True):
        assert_printed(scores[mode], printed_figures(text), 2, (mode,))
        assert scores[mode]["confusion"] == printed_matrix(text)


def test_semeval2010_malformed_sample(data_dir):
    folder = data_dir / "semeval2010" / "scorer_samples"
    with pytest.raises(UserError, match=r"proposed_answer4.txt:2: .*did you mean Message-Topic"):
        score_files(folder / "answer_key3.txt", folder / "proposed_answer4.txt", "semeval2010")


def test_the_tasks_own_keys(data_dir):
    full, key = (data_dir / "semeval2010" / f"TEST_FILE_{name}.TXT" for name in ("FULL", "KEY"))
    classes = score_files(full, full, "semeval2010")["per_class"]
    assert sum(figures["support"] for figures in classes.values()) == 2717
    assert classes["Other"]["support"] == 454
    with pytest.raises(UserError, match=r"TEST_FILE_KEY.TXT:1: .*no direction"):
        score_files(key, full, "semeval2010")
    key = data_dir / "semeval2018" / "keys.test.1.1.txt"
    assert score_files(key, key, "semeval2018")["per_class"]["USAGE"]["support"] == 175
