"""A table of plain text, and its two renderers. They alone escape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

NOT_RUN = "not run"
NOTHING = "–"  # no such figure exists, as opposed to one that a run could supply
LONG_CELL = 30  # characters; a column with a longer cell wraps in LaTeX, and is not padded

# An underscore inside a word means nothing to Markdown. A colon, dot or @ can make a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*"},  # the \\ before a row would read them
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "←": r"$\leftarrow$",
        "→": r"$\rightarrow$",
        "±": r"$\pm$",
    }
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,longtable}
\setlength{\parindent}{0pt}
\begin{document}
\footnotesize"""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


def figure(values: Sequence[float]) -> str:
    """The mean over seeds, with the sample standard deviation if there are several."""
    if not values:
        return NOT_RUN
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        rows = [list(map(_markdown, row)) for row in (table.header, *table.rows)]
        widths = [min(max(3, *map(len, column)), LONG_CELL) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
        blocks += [f"## {_markdown(table.title)}", "\n".join(lines), *map(_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def to_latex(tables: Sequence[Table]) -> str:
    """A whole document, from which each table can also be copied."""
    blocks = [_PREAMBLE]
    for table in tables:
        wraps = [
            max(map(len, column)) > LONG_CELL
            for column in zip(table.header, *table.rows, strict=True)
        ]
        width = max(0.15, (0.9 - 0.08 * wraps.count(False)) / max(1, sum(wraps)))
        columns = "".join(rf"p{{{width:.2f}\linewidth}}" if wrap else "l" for wrap in wraps)
        header, *rows = (" & ".join(map(_latex, r)) + r" \\" for r in (table.header, *table.rows))
        lines = [
            rf"\subsection*{{{_latex(table.title)}}}",
            rf"\begin{{longtable}}[l]{{{columns}}}",
            *(r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule"),
            r"\end{longtable}",
        ]
        blocks += ["\n".join(lines), *map(_latex, table.notes)]
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))  # -- would be a dash


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()
