import random
import re

import pytest

from rel.data.terms import read_terms
from rel.example import Entity
from rel.weights.errors import UserError


@pytest.fixture
def terms(tmp_path):
    def terms(content, name="terms.txt"):
        (tmp_path / name).write_bytes(content.encode())
        return read_terms(tmp_path / name)

    return terms


def test_whole_words_ignoring_case_longest_first(terms):
    known = terms("\ufeffpump\tPART\r\n\r\nheat pump \t UNIT\r\nStraße\nC++\n洪水\ncafé\nacid")
    text = "İ HEAT\n pump, pumps, a Pump; STRASSE C++ 了洪水了 cafe\u0301 acid-soaked"
    assert [(text[e.start : e.end], e.type) for e in known.find(text)] == [
        ("HEAT\n pump", "UNIT"),
        ("Pump", "PART"),
        *((term, None) for term in ["STRASSE", "C++", "洪水", "cafe\u0301", "acid"]),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "leak,EVENT\nshort circuit, EVENT\nIT,ORG"),
        ("a.csv", 'My terms;\nType;Term;Note\nEVENT;leak;x\n;;\nEVENT;"short circuit"\nORG;IT;'),
        ("a.txt", "leak,EVENT\nshort circuit,EVENT\nIT,ORG"),
        ("a.tsv", "term\ttype\nleak\tEVENT\t\nshort circuit\tEVENT\nIT\tORG"),
    ],
)
def test_tables_of_terms_and_terms_in_capitals(terms, name, content):
    text = "IT saw the LEAK and a short circuit; it was a term. It ended."
    found = [(text[e.start : e.end], e.type) for e in terms(content, name).find(text)]
    assert found == [("IT", "ORG"), ("LEAK", "EVENT"), ("short circuit", "EVENT")]


def test_a_comma_may_be_part_of_a_term(terms):
    text = "1,2-diol in Austin, TX"
    assert terms("1,2-diol\nAustin, TX").find(text) == [Entity(0, 8), Entity(12, 22)]


def test_terms_cover_whole_tokens(terms):
    tokens = ["acid-soaked", "non-acid", "acid"]
    assert terms("acid").find(" ".join(tokens), tokens) == [Entity(21, 25)]


def test_equals_a_regular_expression(terms):
    rng = random.Random(0)
    for _ in range(100):
        phrases = [" ".join(rng.choices(["a", "b", "ab"], k=rng.randint(1, 3))) for _ in range(4)]
        text = " ".join(rng.choices(["a", "B", "ab"], k=30))
        pattern = "|".join(sorted(phrases, key=len, reverse=True))
        expected = [Entity(*found.span()) for found in re.finditer(rf"(?i)\b({pattern})\b", text)]
        assert terms("\n".join(phrases)).find(text) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ab\tX\nAb\tY", ":2: 'Ab' has another type on line 1"),
        ("a\tX\tY", ":1: the line has more than a term and a type"),
        ('{"label": "X", "pattern": "a"}', ": this is JSON"),
        ("a " * 51, ":1: a term has 1 to 50 words"),
        ("\n", ": the file has no terms"),
    ],
)
def test_bad_term_files(terms, content, message):
    with pytest.raises(UserError, match=f"terms.txt{message}"):
        terms(content)
