"""`evaluate --html`: one page that needs no other file and runs no script."""

import re
from collections.abc import Iterable
from html import escape
from itertools import pairwise
from typing import Any

from rel.data.labels import Answer
from rel.example import Example
from rel.models.answers import Answered
from rel.parsers.picture import draw
from rel.parsing.pictures import tree_row
from rel.paths import find_path
from rel.reports.summary import headline_lines
from rel.scoring import Scores
from rel.scoring.counting import NO_ANSWER

MAX_ERRORS = 30
PAGE_FORM = re.compile(rb"<!doctype html>\n.*\n<h2>The most confident errors \(", re.DOTALL)
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1e21; max-width: 70rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child { text-align: left }
.matrix td { text-align: center; border: 1px solid #eee }
.matrix thead th + th { writing-mode: vertical-rl; rotate: 180deg; text-align: left; border: 0 }
.wide { overflow-x: auto }
article { border-top: 1px solid #ddd; padding: .3rem 0 }
article p { margin: .3rem 0 }
.e1 { background: #d6e6fb } .e2 { background: #d5f0df } .path { color: #d11414 }
"""


def render_error_page(name: str, scores: Any, answered: Answered) -> str:
    judged = zip(answered.examples, answered.answers, answered.labels, strict=True)
    errors = [(example, answer) for example, answer, label in judged if example.label != label]
    errors.sort(key=lambda pair: -(pair[1].probability or 0))
    headline, *caveats = headline_lines(scores)
    origin = f"Data: {scores['data']}. Parser: {scores['parser']}. {' '.join(caveats)}"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(name)}</title>
<style>{STYLE}</style>
<h1>{escape(name)}</h1>
<p><strong>{escape(headline)}</strong><br>{escape(origin)} {len(answered.examples):,} examples.</p>
<h2>Scores by class</h2>
{_class_table(scores)}
<h2>Confusion matrix</h2>
<p>Rows are gold labels, and columns are predictions.</p>
{_matrix(scores)}
<h2>The most confident errors ({min(len(errors), MAX_ERRORS)} of {len(errors):,})</h2>
{"".join(_error(example, answer) for example, answer in errors[:MAX_ERRORS])}
</html>
"""


def _table(header: Iterable[str], rows: Iterable[tuple[str, str]], kind: str = "") -> str:
    """Each row is its heading and the HTML of its cells."""
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "".join(f"<tr><th>{escape(label)}</th>{cells}</tr>\n" for label, cells in rows)
    table = f'<table class="{kind}"><thead><tr>{head}</tr></thead>\n{body}</table>'
    return f'<div class="wide">{table}</div>'


def _class_table(scores: Scores) -> str:
    averages = [(f"{kind} average", scores[kind]) for kind in ("micro", "macro")]
    cells = "<td>{p:.2f}</td><td>{r:.2f}</td><td>{f1:.2f}</td><td>{support}</td>"
    rows = [
        (label, cells.format(**{"support": "", **figures}))
        for label, figures in [*scores["per_class"].items(), *averages]
    ]
    return _table(["", "precision", "recall", "F1", "support"], rows)


def _matrix(scores: Scores) -> str:
    confusion = scores["confusion"]
    columns = list(dict.fromkeys([*confusion, *(c for row in confusion.values() for c in row)]))

    def cell(gold: str, predicted: str) -> str:
        count = confusion[gold].get(predicted)
        if not count:
            return "<td></td>"
        colour = "27 122 67" if gold == predicted else "209 20 20"
        strength = 0.08 + 0.5 * count / sum(confusion[gold].values())
        return f'<td style="background: rgb({colour} / {strength:.2f})">{count}</td>'

    rows = [(gold, "".join(cell(gold, column) for column in columns)) for gold in confusion]
    return _table(["", *columns], rows, "matrix")


def _error(example: Example, answer: Answer) -> str:
    probability = "" if answer.probability is None else f" at {answer.probability:.1%}"
    parts = [
        f"<p>{escape(example.id)}: gold <strong>{escape(str(example.label))}</strong>, predicted "
        f"<strong>{escape(answer.label or NO_ANSWER)}</strong>{probability}</p>",
        f'<p dir="auto">{_highlighted(example)}</p>',
    ]
    if answer.note:
        parts.append(f"<p>{escape(answer.note)}</p>")
    if example.tree and not example.skipped:
        parts.append(f'<p class="path">{escape(find_path(example).labelled)}</p>')
        parts.append(f'<div class="wide">{draw([tree_row("", example)]).svg}</div>')
    return f"<article>{''.join(parts)}</article>\n"


def _highlighted(example: Example) -> str:
    entities = {"e1": example.e1, "e2": example.e2}
    cuts = sorted(
        {0, len(example.text), *(at for e in entities.values() for at in (e.start, e.end))}
    )
    parts = []
    for start, end in pairwise(cuts):
        names = " ".join(name for name, e in entities.items() if e.start <= start < e.end)
        text = escape(example.text[start:end])
        parts.append(f'<mark class="{names}" title="{names}">{text}</mark>' if names else text)
    return "".join(parts)
