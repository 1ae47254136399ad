import csv
import io
import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import rel
from rel import UserError
from rel.parsers.arc_standard.model import ArcStandard
from rel.parsers.conllu import format_conllu
from rel.parsers.tree import Tree
from tests.tiny import toy_rows, write_rows

RUN = Path(rel.__file__).parent.parent / "run.py"


def tagged(row):
    words = list(row["tokens"])
    for name in "e1", "e2":
        words[row[name]["start"]] = f"<{name}>{words[row[name]['start']]}</{name}>"
    return {"text": " ".join(words).capitalize() + ".", "label": row["label"]}


def train_on_text(folder, settings, rename):
    rows = [
        tagged(row) | {"label": rename.get(row["label"], row["label"])} for row in toy_rows(150)
    ]
    data = write_rows(folder / "rows.jsonl", rows)
    return rel.train(data, out=folder / "run", **settings | {"parser": "arc-standard"})


@pytest.fixture(scope="module")
def model(tmp_path_factory, toy_settings):
    return train_on_text(tmp_path_factory.mktemp("text"), toy_settings, {})


@pytest.fixture
def parsed(monkeypatch):
    """Every sentence that reaches the parser."""
    parse, seen = ArcStandard.parse, []
    monkeypatch.setattr(
        ArcStandard, "parse", lambda self, words: seen.extend(words) or parse(self, words)
    )
    return seen


def test_a_prediction_has_the_documented_form_in_the_rows_own_units(model):
    text = "The storm causes rain flood."
    spans = {"e1": {"start": 4, "end": 9}, "e2": {"start": 22, "end": 27, "type": "EVENT"}}
    words = {
        "tokens": text[:-1].split(),
        "e1": {"start": 1, "end": 2},
        "e2": {"start": 3, "end": 5},
    }
    first, second, third = model.predict(
        [
            "The <e1>storm</e1> causes rain <e2>flood</e2>.",
            {"id": "b", "text": text, **spans},
            words,
        ]
    )
    assert first == {
        "id": "1",
        "label": "causes",
        "probability": pytest.approx(second["probability"]),
        "e1": {"start": 4, "end": 9, "text": "storm"},
        "e2": {"start": 22, "end": 27, "text": "flood"},
        "path": "storm causes flood",
    }
    assert (second["id"], second["e2"]["type"]) == ("b", "EVENT")
    assert third["e2"] == {"start": 3, "end": 5, "text": "rain flood"}


def test_an_order_that_was_never_seen_is_not_guessed_at(model):
    (answer,) = model.predict("The <e2>storm</e2> causes rain <e1>flood</e1>.")
    assert (answer["label"], answer["probability"]) == ("Other", None)
    assert "order" in answer["note"]


def test_labels_that_carry_the_direction_are_flipped(tmp_path, toy_settings):
    directed = train_on_text(
        tmp_path, toy_settings, {"causes": "Cause(e1,e2)", "part of": "Part(e2,e1)"}
    )
    text = "The <{0}>storm</{0}> causes rain <{1}>flood</{1}>."
    forward, backward = directed.predict([text.format("e1", "e2"), text.format("e2", "e1")])
    assert (forward["label"], backward["label"]) == ("Cause(e1,e2)", "Cause(e2,e1)")
    assert forward["probability"] == backward["probability"]
    assert (backward["e1"]["text"], backward["path"]) == ("flood", "flood causes storm")
    row = {
        "text": "storm causes flood",
        "entities": [{"start": 13, "end": 18}, {"start": 0, "end": 5}],
    }
    (only,) = directed.predict(row, all_pairs=True)
    assert only["e1"]["text"] == "storm"


def test_a_text_of_many_sentences_gives_relations_with_its_own_offsets(
    model, tmp_path, parsed, caplog
):
    text = "The storm causes rain flood.  Nothing here.\nThe wheel sits in tank car."
    terms = tmp_path / "terms.txt"
    terms.write_text("storm\nflood\nwheel\ncar\n")
    found = model.predict(text, entities=terms)
    assert [(r["e1"]["text"], r["label"], r["e2"]["text"]) for r in found] == [
        ("storm", "causes", "flood"),
        ("wheel", "part of", "car"),
    ]
    assert all(
        text[r[e]["start"] : r[e]["end"]] == r[e]["text"] for r in found for e in ("e1", "e2")
    )
    assert len(parsed) == 2
    assert len(model.predict(text, entities=terms, all_pairs=True)) == 4
    assert model.predict(text, entities=terms, threshold=1) == []
    assert not caplog.text and not model.predict("Bees make honey.", entities=terms)
    assert "No term" in caplog.text


def test_evaluate_gives_no_credit_for_a_pair_that_predict_would_not_try(model, tmp_path):
    def score(text):
        entities = [{"start": 4, "end": 9}, {"start": len(text) - 6, "end": len(text) - 1}]
        row = {
            "text": text,
            "entities": entities,
            "relations": [{"e1": 0, "e2": 1, "label": "causes"}],
        }
        return model.evaluate(write_rows(tmp_path / "rows.jsonl", [row]))["official"]

    assert score("The storm causes a flood.") == 100
    assert score("The storm causes. A flood.") == 0


def test_a_table_with_no_header_is_not_read_as_text(model, tmp_path, command):
    (rows := tmp_path / "rows.txt").write_text(
        "a17\tThe <e1>storm</e1> and <e2>flood</e2>\tcauses\n"
    )
    answer = json.loads(command("predict", model.folder, rows)[1])
    assert (answer["id"], answer["e1"]["start"]) == ("a17", 4)


def test_noun_phrases_serve_as_entities(model, parsed):
    text = "It rained. The heavy storm caused a flash flood in New York."
    found = model.predict(text, entities="noun-phrases", all_pairs=True)
    assert {r["e1"]["text"] for r in found} == {"heavy storm", "flash flood", "New York"}
    assert all(text[r["e2"]["start"] : r["e2"]["end"]] == r["e2"]["text"] for r in found)
    assert len(parsed) == 2
    with pytest.raises(UserError, match="row 1: the text has no entities"):
        model.predict("Bees make honey.")


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (
            "One pump feeds the <e1>pump</e1> in the <e2>cellar</e2>.",
            {"pump cellar", "pump feeds cellar"},
        ),
        ("The <e1>valve (brass)</e1> fits the <e2>tank</e2>.", {"valve (brass) fits tank"}),
        ("<e1>steel <e2>pipe</e2></e1> joints leak", {"steel pipe pipe"}),
        ("<e1>蜜蜂</e1>酿造<e2>蜂蜜</e2>。", None),
        ("<e1>Smoke</e1> " + "and so on " * 200 + "<e2>stove</e2>", None),
    ],
)
def test_awkward_sentences_get_an_answer(model, text, path):
    (answer,) = model.predict(text, probabilities=True)
    assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert answer["path"].startswith(answer["e1"]["text"])
    assert answer["path"].endswith(answer["e2"]["text"])
    assert path is None or answer["path"] in path


def test_prediction_writes_nothing_to_the_cache(model):
    model.predict("A <e1>secret</e1> in a <e2>box</e2>.")
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).iterdir())


def test_a_model_of_given_heads_needs_heads_or_a_parser_of_its_scheme(toy_run, tmp_path):
    text, row = "The <e1>storm</e1> causes rain <e2>flood</e2>.", toy_rows(1)[0]
    with pytest.raises(UserError, match=r"row 1: .*`heads`.*--parser"):
        rel.load(toy_run).predict(text)
    assert rel.load(toy_run, parser="arc-standard").predict(text)[0]["path"] == "storm causes flood"
    with pytest.raises(UserError, match="the scheme is sb, but the model was trained on ud"):
        rel.load(toy_run, parser="arc-standard", scheme="sb")
    with pytest.raises(UserError, match=r"row 21: the scheme is conll08"):
        rel.load(toy_run).predict(
            [row] * 20 + [row | {"deprels": ["NMOD", "SBJ", "ROOT", "NAME", "OPRD"]}]
        )
    (tmp_path / "sb.conllu").write_text(format_conllu(Tree(["a", "b"], [0, 1], ["prep", "pobj"])))
    with pytest.raises(UserError, match="the scheme is sb"):
        rel.load(toy_run, parser=tmp_path / "sb.conllu")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:-100], "missing or damaged"),
        ("weights.safetensors", lambda c: c[:-9000] + bytes(4000) + c[-5000:], "checksum"),
        (
            "config.json",
            lambda content: content.replace(b'"format": 2', b'"format": 3'),
            "upgrade rel",
        ),
        ("config.json", lambda content: b"{}", "damaged"),
        ("tokenizer.json", lambda content: content[:50], "checksum"),
    ],
)
def test_a_damaged_folder_gets_one_message(toy_run, tmp_path, command, name, damage, message):
    folder = shutil.copytree(toy_run, tmp_path / "run")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    status, out, err = command("predict", folder, write_rows(tmp_path / "in.jsonl", toy_rows(1)))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert name in err
    assert message in err


@pytest.mark.parametrize("bad", ["<e1>open", "No entities.", "<e1>No</e1> <e2>heads</e2>."])
def test_rows_before_a_bad_one_are_answered_in_order(toy_run, tmp_path, command, bad):
    rows = write_rows(tmp_path / "in.jsonl", [*toy_rows(1100), {"text": bad}, *toy_rows(9)])
    status, out, err = command("predict", toy_run, rows)
    assert [json.loads(line)["id"] for line in out.splitlines()] == [
        f"row-{n}" for n in range(1100)
    ]
    assert status == 2
    assert "in.jsonl:1101" in err


def test_formulas_and_scripts_stay_text(toy_run, tmp_path, command):
    rows = toy_rows(6)
    for row in rows:
        row["tokens"][1], row["tokens"][0] = "=1+1", "<script>alert(1)</script>"
        row["id"], row["label"] = f"<img src=x>{row['id']}", "causes"
    data = write_rows(tmp_path / "in.jsonl", rows)
    table = list(
        csv.DictReader(
            io.StringIO(command("predict", toy_run, data, "--probabilities", format="csv")[1])
        )
    )
    assert [row["e1_text"] for row in table] == ["'=1+1"] * 6
    assert 0 < float(table[0]["p(part of)"]) < 1

    command("evaluate", toy_run, data=data, html=tmp_path / "page.html")
    for page in (
        (tmp_path / "page.html").read_text(),
        command("paths", "--svg", data=data, parser="given")[1],
    ):
        tags, reader = set(), HTMLParser()
        reader.handle_starttag = lambda tag, _, tags=tags: tags.add(tag)
        reader.feed(page)
        assert "svg" in tags
        assert tags.isdisjoint({"script", "img", "link"})
        assert "&lt;script&gt;" in page


def test_a_pipe_is_answered_as_it_goes_and_closed_quietly(toy_run):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    row = toy_rows(1)[0]
    row["tokens"][1] = "tempête"
    line = json.dumps(row, ensure_ascii=False).encode() + b"\n"
    with subprocess.Popen(
        [sys.executable, RUN, "predict", toy_run, "-"], env=environment, bufsize=0, **pipes
    ) as process:
        process.stdin.write(line)
        assert json.loads(process.stdout.readline())["e1"]["text"] == "tempête"
        process.stdout.close()
        process.stdin.write(line)
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_an_ensemble_averages_and_refuses_unlike_runs(
    toy_run, toy_data, toy_settings, model, command, tmp_path
):
    baseline = rel.train(
        toy_data, out=tmp_path, **toy_settings | {"parser": "none", "epochs": 1}
    ).folder
    rows = toy_rows(5)
    first, second, both = (
        rel.load(folders, precision="fp32").predict(rows, probabilities=True)
        for folders in (toy_run, baseline, [toy_run, baseline])
    )
    for a, b, mean in zip(first, second, both, strict=True):
        expected = {
            label: (p + b["probabilities"][label]) / 2 for label, p in a["probabilities"].items()
        }
        assert mean["probabilities"] == pytest.approx(expected, abs=1e-5)
    assert (
        "given (heads in the data), none"
        in command("evaluate", toy_run, baseline, data=toy_data)[1]
    )
    with pytest.raises(UserError, match="its test set is not that of"):
        rel.load([toy_run, model.folder])


@pytest.mark.parametrize(
    "names", [{"Other": "no_relation"}, {"Other": "other", "causes": "Causes"}]
)
def test_evaluation_reads_another_spelling_as_the_models_own(model, names, caplog):
    rows = list(map(tagged, toy_rows(150)))
    respelt = [row | {"label": names.get(row["label"], row["label"])} for row in rows]
    assert model.evaluate(respelt)["micro"] == model.evaluate(rows)["micro"]
    assert "is read as the model's 'Other'" in caplog.text


def test_a_batch_may_hold_sentences_or_tokens(model):
    rows = toy_rows(3)
    batch = {name: [row[name] for row in rows] for name in ("id", "tokens", "e1", "e2")}
    assert [p["label"] for p in model.predict(batch)] == [p["label"] for p in model.predict(rows)]
    assert len(model.predict({"sentence": [tagged(row)["text"] for row in rows]})) == 3
