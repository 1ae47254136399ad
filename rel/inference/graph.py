"""`extract --graph`: mentions with the same words and type as one node, and relations as edges."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from rel.data.direction import flipped
from rel.data.labels import Labels
from rel.data.spreadsheet import csv_text
from rel.inference.output import Mention
from rel.outputs import checked_output
from rel.parsers.picture import NOT_XML
from rel.scoring.directed import relation_of
from rel.weights.errors import UserError
from rel.weights.storage import write_text

NODE_FIELDS = {"label": "string", "type": "string"}
EDGE_FIELDS = {"label": "string", "count": "int", "probability": "double"}
EDGE_FIELDS |= {"evidence": "string", "document": "string"}
HEADER = ["source", "source_type", "target", "target_type", *EDGE_FIELDS]
OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n<desc>rel extract</desc>\n'
)
GRAPH_FORMS = {
    ".csv": re.compile(re.escape(",".join(HEADER)).encode()),
    ".graphml": re.compile(re.escape(OPENING).encode()),
}


@dataclass(slots=True)
class Edge:
    label: str
    count: int = 0
    probability: float = 0.0  # the best
    evidence: str = ""  # the sentence that had it
    document: str = ""


class Graph:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.numbers: dict[tuple[str, str], int] = {}
        self.nodes: list[tuple[str, str]] = []  # the first spelling, and the type
        self.edges: dict[tuple[int, int, str], Edge] = {}

    def collecting(self, chunks: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        """Pass `extract`'s output on, and keep the relations that hold."""
        for chunk in chunks:
            for row in chunk:
                if row.get("label") not in (None, self.labels.negative) and not row["negated"]:
                    self._add(row)
            yield chunk

    def _add(self, row: Any) -> None:
        source, target, label = self._node(row["e1"]), self._node(row["e2"]), row["label"]
        points_back = flipped(label).lower() < label.lower()  # it ends in (e2,e1)
        if points_back or (label in self.labels.symmetric and target < source):
            source, target = target, source
        label = relation_of(label)
        edge = self.edges.setdefault((source, target, label), Edge(label))
        edge.count += 1
        if row["probability"] > edge.probability:
            edge.probability, edge.document = row["probability"], row["document"]
            edge.evidence = " ".join(row["sentence"]["text"].split())

    def _node(self, mention: Mention) -> int:
        words, kind = " ".join(mention["text"].split()), mention.get("type", "")
        is_acronym = words.isupper()  # US is not us
        key = words if is_acronym else words.casefold(), kind
        if key not in self.numbers:
            self.numbers[key] = len(self.nodes)
            self.nodes.append((words, kind))
        return self.numbers[key]

    def save(self, path: Path) -> None:
        write_text(path, self._as_csv() if path.suffix.lower() == ".csv" else self._as_graphml())

    def _as_csv(self) -> str:
        rows = (
            [*self.nodes[source], *self.nodes[target], *astuple(edge)]
            for (source, target, _), edge in self.edges.items()
        )
        return csv_text(HEADER, rows)

    def _as_graphml(self) -> str:
        lines = [
            f'<key id="{kind}_{name}" for="{kind}" attr.name="{name}" attr.type="{unit}"/>'
            for kind, fields in (("node", NODE_FIELDS), ("edge", EDGE_FIELDS))
            for name, unit in fields.items()
        ]
        lines.append('<graph edgedefault="directed">')
        for number, node in enumerate(self.nodes):
            data = "".join(_data(f"node_{n}", v) for n, v in zip(NODE_FIELDS, node, strict=True))
            lines.append(f'<node id="n{number}">{data}</node>')
        for (source, target, _), edge in self.edges.items():
            data = "".join(_data(f"edge_{name}", getattr(edge, name)) for name in EDGE_FIELDS)
            lines.append(f'<edge source="n{source}" target="n{target}">{data}</edge>')
        return OPENING + "\n".join([*lines, "</graph>", "</graphml>"]) + "\n"


def graph_output(name: str, inputs: Iterable[Path]) -> Path:
    if (suffix := Path(name).suffix.lower()) not in GRAPH_FORMS:
        raise UserError(f"--graph {name}: the name must end in {' or '.join(GRAPH_FORMS)}")
    return checked_output(name, GRAPH_FORMS[suffix], inputs)


def is_graph(path: Path) -> bool:
    """Whether `--graph` wrote it, perhaps into the folder that it read."""
    if (form := GRAPH_FORMS.get(path.suffix.lower())) is None:
        return False
    with path.open("rb") as file:
        return bool(form.match(file.read(len(OPENING))))


def _data(key: str, value: object) -> str:
    text = escape(NOT_XML.sub("\ufffd", str(value)))
    return f'<data key="{key}">{text}</data>'
