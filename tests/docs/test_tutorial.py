"""The tutorial works from top to bottom, with a tiny encoder and a quick parser."""

import json
import re
import shlex
from pathlib import Path

from tests.docs.test_pages import ROOT, blocks

PAGE = ROOT / "docs/tutorial.md"


def test_the_row_is_from_the_sample():
    (row,) = blocks(PAGE, "json")
    lines = (ROOT / "rel/data/sample_documents/train.jsonl").read_text(encoding="utf-8")
    assert json.loads(row) in map(json.loads, lines.splitlines())


def test_the_steps_run_in_order(command, toy_settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = toy_settings | {"parser": "arc-standard", "epochs": 1}
    for line in "".join(blocks(PAGE, "sh")).splitlines():
        call, _, output = line.partition(" > ")
        python, script, *words = shlex.split(call)
        assert (python, script) == ("python", "run.py")
        arguments = [ROOT / word if word.startswith("rel/") else word for word in words]
        # The later of two flags wins, so these replace the page's own.
        status, out, messages = command(*arguments, **(quick if "--plm" in words else {}))
        assert status == 0, f"{line}\n{messages}"
        if output:
            Path(output).write_text(out, encoding="utf-8")

    named = set(re.findall(r"`(\w+\.(?:html|jsonl|graphml))`", PAGE.read_text(encoding="utf-8")))
    assert named == {"errors.html", "relations.jsonl", "graph.graphml"}
    for name in (*named, "runs/tutorial/result.json"):
        assert Path(name).is_file(), name


def test_the_python_prints_each_edge(command, toy_run, toy_data, tmp_path, monkeypatch, capsys):
    """One epoch may find no relation, so this graph comes from a model that has learnt its data."""
    monkeypatch.chdir(tmp_path)
    assert command("extract", toy_run, toy_data / "test.jsonl", graph="graph.graphml")[0] == 0
    (code,) = blocks(PAGE, "python")
    exec(code, {})
    edges = Path("graph.graphml").read_text(encoding="utf-8").count("<edge ")
    assert len(capsys.readouterr().out.splitlines()) == edges > 0
