"""`evaluate --html`: one page that needs no other file and runs no script."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise
from typing import Any

from rel.data.labels import Answer
from rel.example import Example
from rel.models.answers import Answered
from rel.parsers.picture import draw
from rel.parsing.pictures import around_path, tree_row
from rel.paths import find_path
from rel.reports.summary import headline_lines
from rel.scoring import Scores
from rel.scoring.counting import NO_ANSWER

MAX_SENTENCES = 30
PAGE_FORM = re.compile(rb"<!doctype html>\n.*\n<h2>The most confident errors \(", re.DOTALL)
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1e21; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child { text-align: left }
.matrix { font-size: 12px; line-height: 1.3 } .matrix th { padding: 0 .2rem; white-space: nowrap }
.matrix td { text-align: center; border: 1px solid #eee; padding: 0 1px; min-width: 1.4em }
.matrix thead th + th { writing-mode: vertical-rl; rotate: 180deg; text-align: left; border: 0 }
.wide { overflow-x: auto } svg { max-width: 100%; height: auto }
article { border-top: 1px solid #ddd; padding: .3rem 0 }
article p { margin: .3rem 0 }
.e1 { background: #d6e6fb } .e2 { background: #d5f0df } .path { color: #d11414 }
"""


def render_error_page(name: str, scores: Any, answered: Answered) -> str:
    by_sentence = defaultdict(list)
    judged = zip(answered.examples, answered.answers, answered.labels, strict=True)
    errors = [(example, answer) for example, answer, label in judged if example.label != label]
    for example, answer in sorted(errors, key=lambda pair: -(pair[1].probability or 0)):
        by_sentence[example.text or example.where].append((example, answer))
    shown = list(by_sentence.values())[:MAX_SENTENCES]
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
<h2>The most confident errors ({sum(map(len, shown))} of {len(errors):,})</h2>
{"".join(map(_sentence, shown))}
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


def _sentence(errors: Sequence[tuple[Example, Answer]]) -> str:
    """Once, with the entities and the tree of its most confident error, and a line for each."""
    first, _ = errors[0]
    parts = [f'<p dir="auto">{_highlighted(first)}</p>', *(_error(*error) for error in errors)]
    if first.tree and not first.skipped:
        parts.append(draw([around_path(tree_row("", first))]).svg)
    return f"<article>{''.join(parts)}</article>\n"


def _error(example: Example, answer: Answer) -> str:
    e1, e2 = (escape(example.text[e.start : e.end]) for e in (example.e1, example.e2))
    probability = ""
    if answer.probability is not None:  # no model is certain, however its figure rounds
        probability = f" at {min(answer.probability, 0.999):.1%}"
    details = [f"({escape(answer.note)})"] if answer.note else []
    if example.tree and not example.skipped:
        details.append(f'<span class="path">{escape(find_path(example).labelled)}</span>')
    return (
        f'<p>{escape(example.id)}: <span class="e1">{e1}</span>, <span class="e2">{e2}</span>: '
        f"gold <strong>{escape(str(example.label))}</strong>, predicted "
        f"<strong>{escape(answer.label or NO_ANSWER)}</strong>{probability}<br>"
        f"{' '.join(details)}</p>"
    )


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
