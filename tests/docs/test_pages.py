"""The manual's code runs, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from rel.cli import parse_arguments

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_python_quick_start(tiny_bert, tmp_path, monkeypatch, capsys, real):
    monkeypatch.chdir(tmp_path)
    (code,) = blocks(ROOT / "docs/prediction.md", "python")
    exec(code if real else code.replace('"minilm"', f"{tiny_bert!r}, epochs=1"))
    score, answer, path, micro = capsys.readouterr().out.splitlines()
    assert answer.endswith(" leak caused short circuit")
    assert (path, micro[:5]) == ("[0, 1, 2]", "66.66")
    assert not real or (float(score) > 75 and answer.startswith("causes"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_exist(page):
    for block in blocks(page, "sh"):
        for line in re.findall(r"run\.py ([^#>\n]*)", block.replace("\\\n", " ")):
            assert callable(parse_arguments(shlex.split(line)).run)
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
