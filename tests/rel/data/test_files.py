import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rel.data.files import read_rows
from rel.example import BadRow, Example
from rel.parsers.textfile import MAX_LINE_BYTES
from rel.weights.errors import UserError

ROOT = Path(__file__).parents[3]
A, B = '"Old" <e1>café</e1>, made <e2>tea</e2>.', "A <e1>bee</e1> has <e2>wings</e2>."
QUOTED = '"' + A.replace('"', '""') + '"'
ROWS = [{"text": A, "label": "makes"}, {"text": B, "label": "has part"}]
EXPECTED = [('"Old" café, made tea.', "makes"), ("A bee has wings.", "has part")]
JSON_LINES = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
CSV = f"text,label\n{QUOTED},makes\n{B},has part\n"
FORMS = [
    ("a.jsonl", JSON_LINES),
    ("a.json", JSON_LINES),
    ("opennre.txt", JSON_LINES),
    ("a.json", json.dumps(ROWS)),
    ("a.json", json.dumps(ROWS, indent=2)),
    ("a.json", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
    ("a.csv", CSV),
    ("no_suffix", CSV),
    ("a.CSV", f"My data;;\n;;\n Sentence ;Relation;\n{QUOTED};makes ;\n;;\n{B};has part;\n"),
    ("a.csv", f"sep=,\nnote,LABEL,Text\nx,makes,{QUOTED}\nnote,LABEL,Text\n, has part,{B}"),
    ("a.tsv", f"text\tlabel\n{QUOTED}\tmakes\n{B}\thas part\n"),
    ("rbert.tsv", f"makes\t{A}\nhas part\t{B}\n"),
    ("a.txt", f"{A}\tmakes\n{B}\thas part\n"),
    ("a.TXT", f'1\t"{A}"\nmakes\nComment: on <e1>\n\n2\t"{B}"\nhas part\nComment:\n\n'),
]


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        rows = list(read_rows(path))
        if bad := [row for row in rows if isinstance(row, BadRow)]:
            raise UserError(f"{bad[0].where}: {bad[0].cause}")
        return rows

    return read


@pytest.mark.parametrize(("name", "content"), FORMS, ids=range(len(FORMS)))
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n \n", "\r")])
def test_every_format_as_people_save_it(read, name, content, start, line_end):
    rows = read(name, start + content.replace("\n", line_end))
    assert [(row.text, row.label) for row in rows] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{A}\n\n{B}"),
        ("a.txt", f'1\t"{A}"\n2\t"{B}"\n'),
        ("a.csv", f"text\n{QUOTED}\n{B}"),
        ("a.jsonl", f"{json.dumps(A)}\n{json.dumps(B)}"),
        ("a.json", json.dumps([A, B])),
    ],
)
def test_labels_are_optional(read, name, content):
    rows = read(name, content)
    assert [(row.text, row.label) for row in rows] == [(text, None) for text, _ in EXPECTED]


@pytest.mark.parametrize("line", ["Bees, text, honey.", "[1] Bees.", "{Bees}", "Bees\tmake honey."])
def test_plain_text_is_not_mistaken_for_another_format(read, line):
    assert [(row.text, row.entities) for row in read("a.txt", line)] == [(line, None)]


def test_places_are_first_lines(read):
    rows = read("a.csv", f'id,text\nx,"{B}\nMore."\n\n,{B}')
    assert [(row.id, row.where[-7:]) for row in rows] == [("x", "a.csv:2"), ("5", "a.csv:5")]
    assert rows[0].text.endswith("\nMore.")
    assert read("a.json", "\n" + json.dumps(ROWS, indent=1))[1].where.endswith(":7 (record 2)")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.txt"])
def test_an_empty_file_has_no_rows(read, name):
    assert read(name, "\n") == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.encode("latin-1"), ":2: the encoding is not UTF-8 .Latin-1"),
        ("a.csv", CSV.encode("utf-16"), ":1: the encoding is not UTF-8"),
        ("a.csv", CSV.encode("utf-16-le"), ":1: .*UTF-16"),
        ("a.csv", f"text,label\nSo, {B},x", ":2: the row has 3 cell.s. for 2"),
        ("a.csv", f'text,label\n"{B},x\n{B},y', ":2: not valid CSV"),
        ("a.csv", f"In May, {B}", ":1: found no header"),
        ("a.csv", f"phrase,kind\n{B},x", ":2: found no header"),
        ("a.csv", f"text,label,relation\n{B},x,y", ":1: more than one column could be the label"),
        ("a.tsv", f"has part;{B}", ":1: found no header"),
        ("a.tsv", f"x\t{B}\ty", ":1: found no header"),
        ("a.tsv", "0\ta [E11] bee [E12] has [E21] wings [E22]\t3", r":1: .*marked with \[E11\]"),
        ("a.txt", str(ROWS[0]), ":1: .*Python's notation"),
        ("a.json", str(ROWS), ":1: .*Python's notation"),
        ("a.tsv", 'text\tlabel\n"Two\nlines"\tx', ":2: .*takes one line"),
        ("a.jsonl", JSON_LINES + '\n{"text": ', ":4: not valid JSON"),
        ("a.jsonl", '{"text": "a", "text": "b"}', ":1: .*'text' occurs twice"),
        ("a.jsonl", '{"text": "a\\ud800"}', ":1: .*surrogate"),
        ("a.jsonl", '{"text": "a\\u0000"}', ":1: .*NUL"),
        ("a.jsonl", '{"a":' * 5000, ":1: .*nests too deeply"),
        ("a.json", '[\n"a",\n"b"', ":3: not valid JSON"),
        ("a.json", '[\n"a"\n"b"]', ":3: not valid JSON"),
        ("a.json", '["a"]\n["b"]', ":2: not valid JSON"),
        ("a.json", '[\n"a",\n7]', r":3 \(record 2\): a row must be"),
        ("a.txt", f'1\t"{B}"\nx\n\n2\t"{B}\ny', ":4: expected id<TAB>"),
        ("a.txt", f'1\t"{B}"\nx\n2\t"<e1>a</e1>"\ny', ":3: <e2> is missing"),
        ("a.xlsx", b"PK", ": .xlsx files are not read"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_files_name_the_line_and_cause(read, name, content, message):
    with pytest.raises(UserError, match=name + message):
        read(name, content)


def test_only_a_json_file_may_pass_the_line_limit(read):
    line = json.dumps([{"text": B, "note": "x" * MAX_LINE_BYTES}])
    assert len(read("a.json", line)) == 1
    with pytest.raises(UserError, match=r"a\.jsonl:1: the line is over the limit"):
        read("a.jsonl", line)


@pytest.mark.parametrize("start", [json.dumps(ROWS[0]), A, f"makes\t{A}", f"id,text\n1,{QUOTED}"])
def test_standard_input_streams_in_any_locale_without_heavy_imports(start):
    script = (
        "import sys, pathlib, rel.data.datasets, rel.data.files as files\n"
        "row = next(files.read_rows(pathlib.Path('-')))\n"
        "print(ascii(row.text), {'torch', 'numpy'} & set(sys.modules))"
    )
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=ROOT, env=ascii_locale, **pipes) as child:
        child.stdin.write(f"{start}\n".encode())
        child.stdin.flush()
        assert child.wait(timeout=60) == 0  # while its input is still open
        assert child.stdout.read().decode() == f"{EXPECTED[0][0]!a} set()\n"


BAD = "<e1>A</e1> <e2></e2>"


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.jsonl", f'"{B}"\n{{"text": \n"{B}"', ()),
        ("a.jsonl", f'"{B}"\n{{"text": "{BAD}", "label": "x"}}\n"{B}"', ("x",)),
        ("a.json", f'["{B}",\n{{"a": 1, "a": 2}},\n"{B}"]', ()),
        ("a.csv", f"text,label\n{B},y\nSo, {B},x\n{B},y", ("x",)),
        ("a.csv", f'text,label\n{B},y\n"{B},x\n{B},y', ()),
        ("a.csv", f'text,label\n{B},y\n"{B},x\n"{B}",y', ()),
        ("a.tsv", f"y\t{B}\nx\t{B}\tmore\ny\t{B}", ("x",)),
        ("a.txt", f'1\t"{B}"\ny\n2\t"{BAD}"\nx\n\n3\t"{B}"\ny', ("x",)),
        ("a.txt", f'1\t"{B}"\n2\t"No tags, no end\nx\n\n3\t"{B}"\ny', ("x",)),
    ],
    ids=range(9),
)
def test_a_bad_row_spoils_no_other(tmp_path, name, content, labels):
    (tmp_path / name).write_text(content)
    first, bad, last = read_rows(tmp_path / name)
    assert first.text == last.text == EXPECTED[1][0]
    assert (type(bad), bad.labels) == (BadRow, labels or None)
    assert name in bad.where and name not in bad.cause


def test_quotes_that_never_close_take_linear_time(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n" + 'a","b\n' * 20_000)
    with pytest.raises(UserError, match=r"a\.csv:3: not valid CSV"):
        list(read_rows(tmp_path / "a.csv"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"text": B, "label": ["x", "y"]})),
        ("a.jsonl", json.dumps({"text": B, "entities": [], "relations": [{"head": 1, "tail": 9}]})),
        ("a.csv", f"text,label,relation\n{B},x,y"),
        ("a.tsv", f"x\ty\t{B}"),
    ],
)
def test_prediction_reads_no_gold_field(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (row,) = read_rows(tmp_path / name, gold=False)
    assert (row.label if isinstance(row, Example) else row.relations) is None


@pytest.mark.parametrize(
    ("line", "ids", "column"),
    [
        ("x\t{text}\tANIMAL\tPART", ["1", "2"], 1),
        ("s{n}\t{text}\tx\tANIMAL\tPART", ["s7", "s8"], 3),
        ("PART\tANIMAL\t{text}\tx", ["1", "2"], 4),
        ("{n}\tx\t{text}", ["7", "8"], 2),
    ],
)
def test_more_columns_and_no_header(read, caplog, line, ids, column):
    rows = read("a.tsv", "\n".join(line.format(n=n, text=B) for n in (7, 8)))
    assert [(row.id, row.label) for row in rows] == [(row_id, "x") for row_id in ids]
    assert f"column {column} is taken as the label" in caplog.text


def test_a_table_names_its_documents(read):
    assert read("a.csv", f"doc_id,text\nd1,{B}")[0].document == "d1"
