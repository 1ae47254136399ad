import csv
import io
import json
import random
from pathlib import Path

import networkx
import pytest

from rel.data.labels import Labels
from rel.data.rows import parse_row
from rel.inference import documents
from rel.inference.graph import Graph
from rel.inference.negation import is_negated
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from tests.rel.inference.test_prediction import train_on_text
from tests.tiny import write_rows

REPORT = (
    "A report\n\nThe storm\ncauses rain\nflood. The wheel sits in tank car.\n\n\n"
    "No pump causes rain smoke.\n"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory, toy_settings):
    return train_on_text(tmp_path_factory.mktemp("text"), toy_settings, {})


@pytest.fixture
def terms(tmp_path):
    (path := tmp_path / "terms.tsv").write_text(
        "".join(f"{x}\tTHING\n" for x in ("storm", "flood", "wheel", "car", "pump", "smoke"))
    )
    return path


def triples(found):
    return [(r["e1"]["text"], r["label"], r["e2"]["text"], r["negated"]) for r in found]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_wrapped_text_loses_nothing_and_offsets_count_in_the_file(
    model, terms, tmp_path, command, end
):
    text = REPORT.replace("\n", end)
    (folder := tmp_path / "reports/2020").mkdir(parents=True)
    (folder / "a.txt").write_bytes(text.encode("utf-8-sig"))
    (folder / "scan.pdf").touch()
    status, out, err = command("extract", model.folder, tmp_path / "reports", entities=terms)
    found = list(map(json.loads, out.splitlines()))
    assert triples(found) == triples(model.extract(text, entities=terms))
    assert triples(found) == [
        ("storm", "causes", "flood", False),
        ("wheel", "part of", "car", False),
        ("pump", "causes", "smoke", True),
    ]
    for part in (row[name] for row in found for name in ("e1", "e2", "sentence")):
        assert text[part["start"] : part["end"]].split() == part["text"].split()
    assert found[0]["sentence"]["text"].split() == ["The", "storm", "causes", "rain", "flood."]
    assert (status, found[0]["document"]) == (0, str(folder / "a.txt")) and "scan.pdf" in err


@pytest.mark.parametrize("seed", range(5))
def test_a_text_without_blank_lines_is_passed_on_in_whole_sentences(monkeypatch, seed):
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 40)
    rng = random.Random(seed)
    text = "".join(
        f"Rain{rng.choice('  ' + chr(10))}fell on day {n}.{rng.choice(' ' + chr(10))}"
        for n in range(60)
    )
    parts = list(documents.memory_documents(text))
    assert "".join(part.text for part in parts) == text.replace("\n", " ")
    assert all(p.text.startswith("Rain") and len(p.text) < 300 for p in parts if p.text.strip())
    assert all(text.replace("\n", " ").startswith(part.text, part.offset) for part in parts)


def test_a_taggers_rows_keep_their_ids_and_a_bad_piece_costs_only_itself(model, tmp_path, command):
    entities = [
        {"id": "T7", "start": 4, "end": 9, "entity_group": "THING"},
        {"start": 19, "end": 21, "entity_group": "THING", "word": "##in"},
        {"id": 8, "start": 22, "end": 27, "entity_group": "THING"},
    ]
    row = {"id": "memo", "text": "The storm causes rain flood.", "entities": entities}
    status, out, err = command(
        "extract", model.folder, write_rows(tmp_path / "in.jsonl", [row]), format="csv"
    )
    (found,) = csv.DictReader(io.StringIO(out))
    assert [found[k] for k in ("document", "e1_id", "e2_id", "e1_type", "negated")] == [
        "memo",
        "T7",
        "8",
        "THING",
        "False",
    ]
    assert status == 0 and found["sentence_text"] == row["text"] and "in.jsonl:1: entity 1" in err
    assert model.extract([row])[0]["e2"]["id"] == 8


def test_the_graph_merges_mentions_and_leaves_out_what_is_denied(model, terms, tmp_path, command):
    (text := tmp_path / "a.txt").write_text(REPORT + "\nThe Storm brings rain flood & <b>.\n")
    for name in "graph.graphml", "graph.graphml", "graph.csv":
        status, out, _ = command(
            "extract", model.folder, text, entities=terms, graph=tmp_path / name
        )
        assert status == 0
    graph = networkx.read_graphml(tmp_path / "graph.graphml")
    edges = {
        (graph.nodes[a]["label"], graph.nodes[b]["label"]): edge
        for a, b, edge in graph.edges(data=True)
    }
    assert {pair: edge["count"] for pair, edge in edges.items()} == {
        ("storm", "flood"): 2,
        ("wheel", "car"): 1,
    }
    best = max(
        (r for r in map(json.loads, out.splitlines()) if r["e2"]["text"] == "flood"),
        key=lambda r: r["probability"],
    )
    assert (edges["storm", "flood"]["probability"], edges["storm", "flood"]["evidence"]) == (
        best["probability"],
        best["sentence"]["text"],
    )
    assert len((tmp_path / "graph.csv").read_text().splitlines()) == 3
    (tmp_path / "mine.csv").write_text("my,notes\n")
    for name, cause in ("mine.csv", "would overwrite"), ("graph.png", "must end in"):
        assert (
            cause
            in command("extract", model.folder, text, entities=terms, graph=tmp_path / name)[2]
        )


def test_edges_follow_their_labels_direction_and_text_stays_text(tmp_path):
    def row(e1, label, e2):
        facts = {
            "probability": 0.5,
            "document": "d",
            "sentence": {"text": "]]>\x0b\x01"},
            "negated": False,
        }
        return {"e1": {"text": e1}, "label": label, "e2": {"text": e2}, **facts}

    graph, odd = Graph(Labels([], "Other", True, [], [], None, ["wed"])), '=A1&"<x>'
    rows = [
        row(odd, "owns(e1,e2)", "US"),
        row("US", "owns(e2,e1)", odd),
        row("US", "wed", "us"),
        row("us", "wed", "US"),
    ]
    list(graph.collecting([[*rows, row("a", "Other", "b"), {"id": "1", "error": "bad"}]]))
    graph.save(tmp_path / "g.graphml"), graph.save(tmp_path / "g.csv")
    assert [label for _, label in networkx.read_graphml(tmp_path / "g.graphml").nodes("label")] == [
        odd,
        "US",
        "us",
    ]
    table = csv.DictReader((tmp_path / "g.csv").read_text().splitlines())
    assert [(r["source"], r["label"], r["target"], r["count"]) for r in table] == [
        (f"'{odd}", "owns", "US", "2"),
        ("US", "wed", "us", "2"),
    ]


@pytest.mark.parametrize("parser", ["arc-standard", pytest.param("lal", marks=pytest.mark.slow)])
def test_negation_on_model_labelled_sentences(parser):
    """The second half was written after the rule, which has not been changed to fit it."""
    lines = Path(__file__).with_name("negation_cases.tsv").read_text(encoding="utf-8").splitlines()
    cases = [line.split("\t") for line in lines[1:]]
    examples = TreeSource(TreeSettings(parser=parser)).attach(
        [parse_row(text, text, "1") for *_, text in cases]
    )
    for part, at_least in ("before", 24), ("after", 17):
        marked = [
            gold
            for (own, gold, _), x in zip(cases, examples, strict=True)
            if own == part and is_negated(x)
        ]
        assert marked.count("1") >= at_least and marked.count("0") <= 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Notes\nA b\n- c\n  d\n- e\n2. f", ["# Notes", "A b", "- c d", "- e", "2. f"]),
        ("These:\n* a\n* b", ["These:", "* a", "* b"]),
        (
            "\ufeffA leak\n- a big one - began on May\n5th.",
            ["A leak - a big one - began on May 5th."],
        ),
    ],
)
def test_items_and_headings_are_paragraphs_in_a_text_or_an_open_file(text, expected):
    for given in text, io.StringIO(text):
        found = list(documents.memory_documents(given))
        assert [" ".join(passage.text.split()) for passage in found] == expected
        assert all(text[p.offset + 1 :].split()[0] == p.text[1:].split()[0] for p in found)


def test_a_folder_job_outlasts_a_bad_file_and_its_own_graph(model, terms, tmp_path, command):
    (folder := tmp_path / "texts").mkdir()
    (folder / "a.txt").write_bytes(b"Fine.\nCaf\xe9.")
    (folder / "b.txt").write_text(REPORT)
    write_rows(folder / "c.jsonl", [{"text": "A b", "entities": [{"start": 7, "end": 9}]}])
    status, _, err = command("extract", model.folder, folder, entities=terms)
    assert status == 2 and "a.txt:2: the encoding" in err
    for _ in range(2):
        graph = folder / "graph.csv"
        status, out, _ = command(
            "extract", model.folder, folder, "--skip-bad-rows", entities=terms, graph=graph
        )
        assert (status, out.count('"error"')) == (0, 1) and "storm" in graph.read_text()
