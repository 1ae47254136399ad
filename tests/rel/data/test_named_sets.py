import hashlib
import json
import re
import socket
import threading
from collections import Counter
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import rel
from rel.data.datasets import load_dataset
from rel.data.sets import (
    NAMED_SETS,
    conll04,
    crossre,
    download,
    kbp37,
    scierc,
    semeval2010_task8,
    semeval2018_task7,
)
from rel.data.sources import find_source
from rel.example import BadRow
from rel.weights.errors import UserError
from rel.weights.storage import file_hash

ITEMS = (
    b'1\t"<e1>a</e1> <e2>b</e2>"\r\nOther\r\n\r\n'
    b'2\t"<e1>c</e1> <e2>d</e2>"\r\nCause-Effect(e1,e2)\r\n'
)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Downloads go to a loopback port that is held but not listening."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def requests(offline, monkeypatch):
    """Serve ITEMS at every address, and list the addresses asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(ITEMS)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


def test_a_named_set_is_downloaded_once(requests, tmp_path, monkeypatch):
    files = [replace(f, sha256=hashlib.sha256(ITEMS).hexdigest()) for f in semeval2010_task8.FILES]
    monkeypatch.setattr(semeval2010_task8, "FILES", files)
    monkeypatch.setenv("REL_DATA", str(tmp_path))
    for _ in range(2):
        assert len(load_dataset("semeval").test) == 2
    assert requests == [f"/{file.origin}" for file in files]
    assert (tmp_path / "semeval2010" / "TRAIN_FILE.TXT").read_bytes() == ITEMS


def test_a_download_with_another_hash_is_not_kept(requests, tmp_path):
    with pytest.raises(UserError, match=r"TRAIN_FILE\.TXT: the download's sha256"):
        load_dataset("semeval", data_dir=tmp_path)
    assert list((tmp_path / "semeval2010").iterdir()) == []


def test_offline_the_message_says_what_to_put_where(tmp_path):
    with pytest.raises(UserError, match="could not be downloaded") as caught:
        load_dataset("semeval", data_dir=tmp_path)
    for needed in [tmp_path / "semeval2010", *(file.url for file in semeval2010_task8.FILES)]:
        assert str(needed) in str(caught.value)


def test_the_pins_are_those_of_the_published_files(data_dir):
    for name, files in [
        ("semeval2010", semeval2010_task8.FILES),
        ("semeval2018", semeval2018_task7.FILES),
        ("crossre", crossre.FILES),
        ("conll04", conll04.FILES),
        ("scierc", scierc.FILES),
        ("kbp37", kbp37.FILES),
    ]:
        assert [file_hash(data_dir / name / f.name) for f in files] == [f.sha256 for f in files]


def test_semeval2010(data_dir):
    data = load_dataset("semeval2010", data_dir=data_dir)
    assert (len(data.train), data.dev, len(data.test)) == (8000, [], 2717)
    assert (data.metric, data.negative) == ("semeval2010", "Other")
    assert [sum(e.label == "Other" for e in x) for x in (data.train, data.test)] == [1410, 454]
    assert len({e.label for e in data.train}) == 19
    assert [e.id for e in data.train + data.test] == [str(n) for n in range(1, 10718)]


def test_semeval2018(data_dir):
    data = load_dataset("semeval2018", data_dir=data_dir)
    assert (len(data.train), len(data.test), data.negative) == (1228 + 1248, 355, None)
    assert sorted(Counter(e.label for e in data.test).values()) == [3, 20, 21, 66, 70, 175]
    assert len(load_dataset("semeval2018-1.1", data_dir=data_dir).train) == 1228
    noisy = load_dataset("semeval2018-1.2", data_dir=data_dir).test
    assert (len(noisy), sum(e.label == "TOPIC" for e in noisy)) == (355, 69)

    xml = (data_dir / "semeval2018" / "1.2.test.text.xml").read_text(encoding="utf-8")
    spellings = dict(re.findall(r'<entity id="([^"]+)">([^<]*)</entity>', xml))
    for example in noisy:
        first, second, *reverse = example.id.split(",")
        expected = [spellings[name].split() for name in (first, second)]
        found = [example.text[e.start : e.end].split() for e in (example.e1, example.e2)]
        assert found == (expected[::-1] if reverse else expected)


def test_crossre(data_dir):
    data = load_dataset("crossre", data_dir=data_dir)
    assert [len(split) for split in (data.train, data.dev, data.test)] == [2213, 7891, 8772]
    assert (data.metric, data.negative, len({e.label for e in data.test})) == ("micro", None, 17)
    with (data_dir / "crossre" / "ai-train.json").open(encoding="utf-8") as file:
        record = json.loads(file.readline())
    first, (start, end, *_) = data.train[0], record["relations"][0]
    assert first.text[first.e1.start : first.e1.end].split() == record["sentence"][start : end + 1]


def test_a_model_of_one_domain_is_scored_on_another(data_dir, tiny_bert, tmp_path):
    domains = [find_source(name).files for name in NAMED_SETS if name.startswith("crossre-")]
    assert sum(domains, ()) == find_source("crossre").files
    flags = {"plm": tiny_bert, "parser": "none", "epochs": 1, "train_size": 20, "out": tmp_path}
    scores = rel.train("crossre-ai", model="cnn", feature_maps=4, **flags).evaluate(
        "crossre-science"
    )
    assert (scores["data"], scores["left_out"]) == ("crossre-science", 0)
    assert sum(x["support"] for x in scores["per_class"].values()) == 1446


def test_all_training_sizes_share_their_dev_and_test_sets(data_dir):
    whole, part = (load_dataset("conll04", train_size=size) for size in (None, 30))
    assert (len(part.train), part.dev, part.test) == (30, whole.dev, whole.test)
    assert {x.label for x in part.train} == {x.label for x in whole.train}


def counts(rows):
    return len(rows), sum(len(r.entities) for r in rows), sum(len(r.relations) for r in rows)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("conll04", [(922, 3377, 1283), (231, 893, 343), (288, 1079, 422)]),
        ("scierc", [(1861, 5598, 3219), (275, 811, 455), (551, 1685, 974)]),
    ],
)
def test_published_sentences_entities_and_relations(data_dir, name, published):
    source = find_source(name, data_dir)
    assert [counts(list(read())) for read in source.splits.values()] == published


def test_scierc_has_161_symmetric_test_relations(data_dir):
    source = find_source("scierc", data_dir)
    labels = [label for row in source.splits["test"]() for _, _, label in row.relations]
    assert sum(label in source.symmetric for label in labels) == 161


def test_kbp37(data_dir):
    source = find_source("kbp37", data_dir)
    splits = [list(read()) for read in source.splits.values()]
    assert list(map(len, splits)) == [15917, 1724, 3405]
    bad = [[row for row in rows if isinstance(row, BadRow)] for rows in splits]
    assert (sum(map(len, bad)), len(bad[2]), source.skips_bad_rows) == (146, 26, True)
    assert all(len(row.labels) == 1 and "is empty" in row.cause for rows in bad for row in rows)


def test_a_published_prodigy_export(data_dir):
    if not (path := data_dir / "prodigy" / "annotations.jsonl").exists():
        pytest.skip("the export is not among the data")
    sentences, _, relations = counts(list(find_source(path).splits["train"]()))
    assert (sentences, relations) == (149, 267)


@pytest.fixture
def made_up_tacred(tmp_path):
    def save(name, value):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(value))

    record = {"token": ["Ada", "is", "9"], "subj_start": 0, "subj_end": 0, "subj_type": "PERSON"}
    record |= {"obj_start": 2, "obj_end": 2, "obj_type": "NUMBER"}
    for split in "train", "dev", "test":
        labels = {"a": "per:age", "b": "no_relation", "c": "no_relation"}
        save(f"tacred/{split}.json", [record | {"id": i, "relation": labels[i]} for i in labels])
        save(f"tacrev/{split}_patch.json", [{"id": "c", "relation": "per:age"}])
        save(f"retacred/{split}_id2label.json", {"c": "per:age", "a": "no_relation"})
    return tmp_path


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("tacred", "a+ b- c-", "a+ b- c-"),
        ("tacrev", "a+ b- c-", "a+ b- c+"),
        ("retacred", "a- c+", "a- c+"),
    ],
)
def test_tacred_and_its_relabellings(made_up_tacred, name, train, test):
    data = load_dataset(name, data_dir=made_up_tacred)
    for split, expected in (data.train, train), (data.dev, test), (data.test, test):
        assert " ".join(e.id + "+-"[e.label == data.negative] for e in split) == expected
    assert (data.name, data.metric, data.type_pairs) == (name, "tacred", {("PERSON", "NUMBER")})


@pytest.mark.parametrize(
    ("patch", "message"), [('{"z": "x"}', "such as 'z', are not in"), ("[1]", "not a patch file")]
)
def test_a_patch_must_fit(made_up_tacred, patch, message):
    (made_up_tacred / "retacred" / "dev_id2label.json").write_text(patch)
    with pytest.raises(UserError, match=message):
        load_dataset("retacred", data_dir=made_up_tacred)


def test_without_tacred_the_message_says_what_to_get(tmp_path):
    with pytest.raises(UserError, match=rf"LDC2018T24.*train\.json.*{tmp_path / 'tacred'}"):
        load_dataset("tacrev", data_dir=tmp_path)
