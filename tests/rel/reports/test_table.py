import html
import random
import re

import pytest

from rel.reports.table import Table, figure, to_latex, to_markdown


def test_figure():
    assert [figure([]), figure([1]), figure([1, 2, 3])] == ["not run", "1.00", "2.00 ± 1.00"]


def test_text_stays_text_in_markdown():
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    chooser = random.Random(0)
    parts = [*"|\\*_`~<>&![]()#$ a\n", "<b>", "&amp;", "[a](b)", "_a_", "**a**"]
    texts = ["".join(chooser.choices(parts, k=8)) for _ in range(300)]
    page = renderer.render(to_markdown([Table("T", ["A", "B"], [[t, "x"] for t in texts])]))
    shown = re.findall("<td>([^<]*)</td>", page)
    assert [html.unescape(text) for text in shown[::2]] == [" ".join(t.split()) for t in texts]


def test_text_stays_text_in_latex():
    rows = [["[a] 5% & $b_c #{}", "\\input ~^\n\n<--> ←"]]
    lines = to_latex([Table("a_b", ["A", "B"], rows, ["100%"])]).splitlines()
    assert (
        r"{[}a{]} 5\% \& \$b\_c \#\{\} & \textbackslash{}input \textasciitilde{}"
        r"\textasciicircum{} \textless{}-{}-\textgreater{} $\leftarrow$ \\"
    ) in lines
    assert {r"\subsection*{a\_b}", r"100\%", r"\begin{longtable}[l]{ll}"} <= set(lines)
