import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rel
from rel.cli import parse_arguments
from rel.cli.help import EXAMPLES
from tests.tiny import toy_rows, write_rows

ROOT = Path(rel.__file__).parent.parent


def imports_of(code):
    script = (
        f"import sys, contextlib\nwith contextlib.suppress(SystemExit): {code}\nprint(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    return {name.split(".")[0] for name in done.stdout.splitlines()[-1].split()}


def test_help_and_score_import_nothing_heavy(tmp_path):
    (key := tmp_path / "key.txt").write_text("1\tcauses\n")
    for arguments in ["--help"], ["score", str(key), str(key), "--metric", "micro"]:
        assert imports_of(f"import rel.cli; rel.cli.main({arguments})").isdisjoint(
            {"torch", "numpy", "stanza"}
        )


@pytest.mark.parametrize("name", EXAMPLES)
def test_help_starts_with_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit):
        parse_arguments([name, "--help"])
    assert f"{name} {EXAMPLES[name]}" in "".join(capsys.readouterr().out.splitlines()[:8])
    assert parse_arguments([name, *EXAMPLES[name].split()]).run.__name__ == name.replace("-", "_")


def test_help_lists_the_common_flags_first_and_the_rest_by_subject(capsys):
    with pytest.raises(SystemExit):
        parse_arguments(["train", "--help"])
    blocks = [block.partition(":\n") for block in capsys.readouterr().out.split("\n\n")]
    flags = {title: re.findall(r"(?m)^  (--[\w-]+)", text) for title, _, text in blocks}
    assert flags["options"][:3] == ["--data", "--plm", "--parser"] and len(flags["options"]) < 12
    assert "--lr" in flags["training"] and "--device" in flags["hardware"]
    assert "--filters" in flags["--model cnn"] and "--negative" in flags["labels and splits"]


def test_the_product_never_imports_an_oracle():
    for package in "rel", "parsers", "weights":
        for path in (ROOT / package).rglob("*.py"):
            words = {
                word.split(".")[0]
                for line in path.read_text(encoding="utf-8").splitlines()
                if "import " in line
                for word in line.split()
            }
            assert words.isdisjoint({"transformers", "networkx", "sklearn", "onnxruntime"}), path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data nowhere", "nowhere: no such file"),
        ("--data sample --epochs 0", "--epochs 0: must be at least 1"),
        ("--data sample --lr nan", "--lr nan"),
        ("--data sample --device tpu", "--device tpu"),
        ("--data sample --plm {plm} --parser nobody", "--parser nobody"),
        ("--data sample --plm {plm} --parser none --patience 2", "--patience needs a dev"),
        ("--data sample --bogus", "unrecognized arguments"),
        ("predict nowhere -", "not a run folder"),
        ("convert nowhere.pt --out nowhere", "nowhere.pt: No such file"),
        ("report {plm}/config.json", "not a folder"),
        ("paths --data sample --parser none", "needs one source of trees"),
    ],
)
def test_a_mistake_exits_2_with_one_message(command, tiny_bert, arguments, message):
    status, out, err = command(*arguments.format(plm=tiny_bert).split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_training_first_describes_its_data(command, tiny_bert):
    status, _, err = command(data="sample", plm=tiny_bert, parser="given")
    first, *_, last = err.splitlines()
    assert first.startswith("Data: sample") and "The negative class is 'Other'" in first
    assert status == 2 and "train.jsonl:1: the row has no" in last


def test_an_ensemble_needs_distinct_runs_and_an_input(command, toy_run):
    assert "given twice" in command("predict", toy_run, toy_run / ".." / toy_run.name, "-")[2]
    assert "name the input" in command("predict", toy_run, toy_run)[2]


def test_an_unfinished_parser_is_called_so(command, tmp_path):
    (tmp_path / "identity.json").touch()
    assert "has not finished" in command("paths", data="sample", parser=tmp_path)[2]


def test_paths_gives_every_row_in_order_and_converts_only_ud(command, tmp_path):
    rows = toy_rows(3)
    rows[1]["tokens"] = ["the", "wheel", "sits", "in", "my", "car"]
    data = write_rows(tmp_path / "rows.jsonl", [{**row, "label": None} for row in rows])
    found = [
        json.loads(line)
        for line in command("paths", data=data, parser="given", scheme="sb")[1].splitlines()
    ]
    assert [row["id"] for row in found] == ["row-0", "row-1", "row-2"]
    assert found[1] == {
        "id": "row-1",
        "path": "wheel sits in car",
        "labelled": "wheel ← nsubj ← sits → prep → in → pobj → car",
    }
    write_rows(data, [rows[0] | {"deprels": ["NMOD", "SBJ", "ROOT", "NAME", "OPRD"]}])
    assert (
        "only UD trees are converted" in command("paths", data=data, parser="given", scheme="sb")[2]
    )


def test_parse_reads_text_and_its_own_output(command, tmp_path):
    (text := tmp_path / "in.txt").write_text("Bees don't sting wax. They make it.\n\nRain fell\n")
    _, parsed, _ = command("parse", text, parser="arc-standard")
    blocks = [
        [line.split("\t") for line in block.splitlines()[2:]]
        for block in parsed.strip().split("\n\n")
    ]
    assert [[row[1] for row in block] for block in blocks] == [
        ["Bees", "do", "n't", "sting", "wax", "."],
        ["They", "make", "it", "."],
        ["Rain", "fell"],
    ]
    assert [row[6] for row in blocks[1]] == ["2", "0", "2", "2"]
    (again := tmp_path / "in.conllu").write_text(parsed)
    assert command("parse", again, parser="arc-standard")[1] == parsed
    assert "no constituency trees" in command("parse", text, "--trees", parser="arc-standard")[2]


def test_a_picture_has_a_row_for_each_parser():
    svg = rel.picture(toy_rows(1)[0], ["given", "arc-standard"])._repr_svg_()
    assert svg.count("<g transform") == 2
    assert "arc-standard (shipped weights)" in svg
