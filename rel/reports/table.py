"""Tables of plain text, images, and their two renderers. They alone escape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

NOT_RUN = "not run"
NOTHING = "–"  # no such figure exists, as opposed to one that a run could supply
LONG_CELL = 30  # characters; Markdown columns are padded no further
LATEX_LINE, LATEX_GAP = 150, 3  # characters across the page, and between two columns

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
PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\parindent}{0pt}
\begin{document}
\footnotesize"""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Image:
    title: str
    file: str | None  # beside the report; None if there was nothing to draw
    notes: Sequence[str] = ()
    content: bytes = b""  # of the file


Section = Table | Image


def figure(values: Sequence[float]) -> str:
    """The mean over seeds, with the sample standard deviation if there are several."""
    if not values:
        return NOT_RUN
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def to_markdown(sections: Sequence[Section]) -> str:
    blocks = []
    for section in sections:
        title = _markdown(section.title)
        if isinstance(section, Table):
            body = _markdown_table(section)
        else:
            body = f"![{title}]({section.file})" if section.file else NOT_RUN
        blocks += [f"## {title}", body, *map(_markdown, section.notes)]
    return "\n\n".join(blocks) + "\n"


def to_latex(sections: Sequence[Section]) -> str:
    """A whole document, from which each table can also be copied."""
    blocks = [PREAMBLE]
    for section in sections:
        body = _latex_table(section) if isinstance(section, Table) else _latex_image(section)
        blocks += [rf"\subsection*{{{_latex(section.title)}}}", body, *map(_latex, section.notes)]
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"


def _markdown_table(table: Table) -> str:
    rows = [list(map(_markdown, row)) for row in (table.header, *table.rows)]
    widths = [min(max(3, *map(len, column)), LONG_CELL) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def _latex_table(table: Table) -> str:
    lengths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    room = LATEX_LINE - LATEX_GAP * len(lengths)
    # The longest columns wrap, at the greatest width that lets the table fit the page.
    limit = next((n for n in range(room, 4, -1) if sum(min(n, x) for x in lengths) <= room), 4)
    wrapping = rf"p{{{limit / LATEX_LINE:.3f}\linewidth}}"
    columns = "".join(wrapping if length > limit else "l" for length in lengths)
    header, *rows = (" & ".join(map(_latex, r)) + r" \\" for r in (table.header, *table.rows))
    lines = [r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{longtable}}[l]{{{columns}}}", *lines, r"\end{longtable}"])


def _latex_image(image: Image) -> str:
    if not image.file:
        return NOT_RUN
    if image.file.endswith(".svg"):  # which LaTeX cannot include
        return f"See {_latex(image.file)}."
    size = r"width=\linewidth,height=0.8\textheight,keepaspectratio"
    return rf"\includegraphics[{size}]{{{image.file}}}"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))  # -- would be a dash


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()
