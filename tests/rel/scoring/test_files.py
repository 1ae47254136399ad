import pytest

from rel.scoring import format_answers, score, score_files
from rel.weights.errors import UserError

CAUSE = "Cause-Effect(e1,e2)"
CLEAN = {
    "micro": "1\tpart of\n2\tOther\n",
    "tacred": "per:age\nno_relation\n",
    "semeval2010": f"1\t{CAUSE}\n2\tOther\n",
    "semeval2018": "USAGE(A.1,A.2,REVERSE)\nTOPIC(A.3,A.4)\n",
}


@pytest.fixture
def scored(tmp_path):
    def run(gold, predicted, *options):
        (tmp_path / "gold").write_bytes(gold.encode())
        (tmp_path / "predicted").write_bytes(predicted.encode())
        return score_files(tmp_path / "gold", tmp_path / "predicted", *options)

    return run


@pytest.mark.parametrize(
    ("metric", "text"),
    [
        ("micro", "\ufeff2\tOther \r\n\r\n\t\r\n1\tpart of\t\r\n"),
        ("micro", 'ID\tLabel\n"1"\t"part of"\n"2"\t"Other"'),
        ("micro", "label\npart of\nOther\n"),
        ("tacred", "a\tPER:AGE\nb\tNO_RELATION\n"),
        ("semeval2010", f'id,label\n1,"{CAUSE}"\n,\n2,Other\n'),
        ("semeval2010", f"1  {CAUSE.upper()}\n2;other\n"),
        ("semeval2010", f"{CAUSE}\nOther\n"),
        (
            "semeval2010",
            f'1\t"<e1>A</e1> <e2>b</e2>"\n{CAUSE}\nComment: <e1>\n\n2\t"<e1>C</e1>"\nOther\n',
        ),
        ("semeval2018", "topic(A.3, A.4)\r\n\r\nUSAGE (A.1,A.2,reverse)"),
    ],
)
def test_untidy_files_read_like_clean_ones(scored, metric, text):
    clean = CLEAN[metric]
    expected = scored(clean, clean, metric)
    assert expected["official"] == 100
    assert scored(clean, text, metric) == scored(text, clean, metric) == expected


@pytest.mark.parametrize(
    ("metric", "text", "message"),
    [
        ("micro", "\n", "predicted: the file holds no labels"),
        ("micro", "1\ta\n2\ta\n1\ta\n", "predicted:3: the id '1' occurs twice, first at .*:1"),
        ("micro", "1\ta\n3\ta\n", "predicted:2: the id '3' is not among the gold ids"),
        ("micro", "1\ta\n", "gold:2: the id '2' has no prediction"),
        ("micro", "1\ta\n2\t\n", "predicted:2: .*write every line the same way"),
        ("micro", "My results\n1\ta\n2\ta\n", "predicted:2: .*remove any title"),
        ("micro", "1\ta\t0.9\n", "predicted:1: .*3 columns"),
        ("micro", "1,part of\n2,Other\n", "predicted:1: .*no tab"),
        ("micro", '{"label": "a"}\n', "predicted:1: this is JSON"),
        ("micro", "1\tPart Of\n2\tOther\n", "predicted:1: .*only in letter case"),
        ("micro", "1\tpart of\n2\tOther.\n", "predicted:2: .*spell them alike"),
        ("tacred", "per:age\n", "predicted:1: .*end after 1 labels, but gold has 2"),
        ("semeval2010", "1\tCause-Effect\n", "predicted:1: Cause-Effect has no direction"),
        ("semeval2010", "1\tCause-Efect(e1,e2)\n", "predicted:1: .*did you mean Cause-Effect"),
        ("semeval2010", "3\tOther\n", "predicted:1: the id '3' is not among the gold ids"),
        ("semeval2010", '1\t"<e1>A</e1>"\n2\t"<e1>B</e1>"\n', "predicted:1: .*no label under"),
        ("semeval2018", "(A.1,A.2)\n", "predicted:1: the pair has no label"),
        ("semeval2018", "USAGE(A.1)\n", "predicted:1: expected LABEL"),
        ("semeval2018", "USES(A.1,A.2)\n", "predicted:1: 'USES' is not a SemEval-2018 label"),
    ],
)
def test_mistakes_name_the_file_and_line(scored, metric, text, message):
    with pytest.raises(UserError, match=message):
        scored(CLEAN[metric], text, metric)


def test_a_named_negative_must_occur(scored):
    assert scored("a\nb\n", "a\na\n", "macro", "a")["official"] == 0
    with pytest.raises(UserError, match="'c' is not among the labels"):
        scored("a\nb\n", "a\na\n", "macro", "c")


def test_files_with_no_label_in_common_get_a_warning(scored, caplog):
    assert scored(CLEAN["micro"], "1\n2\n", "micro")["official"] == 0
    assert "predicted:1: no predicted label" in caplog.text


def test_written_answers_read_back(scored):
    ids, labels = ["first row", "a\tb", "3"], ["relation", "part of", "relation"]
    text = format_answers(ids, labels, "micro")
    assert scored(text, text, "micro") == score(labels, labels)


@pytest.mark.parametrize(
    ("metric", "ids", "labels"),
    [
        ("micro", ["1", "2"], ["part of", "Other"]),
        ("tacred", ["1", "2"], ["per:age", "no_relation"]),
        ("semeval2010", ["1", "2"], [CAUSE, "Other"]),
        ("semeval2018", ["A.1,A.2,REVERSE", "A.3,A.4"], ["USAGE", "TOPIC"]),
    ],
)
def test_answers_are_written_in_the_official_format(metric, ids, labels):
    assert format_answers(ids, labels, metric) == CLEAN[metric]
