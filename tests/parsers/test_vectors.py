import struct

import pytest

from rel.parsers.vectors import read_vectors
from rel.weights.errors import UserError

TABLE = {"the": [0.5, -1.0], "café": [2.0, 0.25], "1.5": [3.0, 4.0]}
GLOVE = "".join(f"{word} {a} {b}\n" for word, (a, b) in TABLE.items())
BINARY = b"3 2\n" + b"".join(
    f"{w} ".encode() + struct.pack("<2f", *v) + b"\n" for w, v in TABLE.items()
)


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    vectors = read_vectors(tmp_path / name, **options)
    return dict(zip(vectors.words, vectors.table.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("tabs.tsv", GLOVE.replace(" ", "\t")),
        ("windows.txt", "\ufeff" + GLOVE.replace("\n", "\r\n") + "\r\n"),
        ("word2vec.vec", "3 2\n" + GLOVE.replace("\n", " \n")),
        ("repeated.txt", GLOVE + "the 9 9\n"),
        ("word2vec.bin", BINARY),
        ("unbroken.BIN", b"3 2\n" + BINARY[4:].replace(b"\n", b"")),
    ],
)
def test_every_format_reads_the_same(tmp_path, name, content):
    assert read(tmp_path, name, content) == TABLE


def test_keeps_the_first_words_and_the_wanted_ones(tmp_path):
    assert list(read(tmp_path, "v.txt", GLOVE, wanted={"1.5"}, first=1)) == ["the", "1.5"]


def test_a_word_may_hold_spaces(tmp_path):
    assert read(tmp_path, "v.txt", GLOVE + ". . . 7 8\n")[". . ."] == [7, 8]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", GLOVE + "short 1.0\n", "v.txt:4: expected 2 numbers"),
        ("v.txt", GLOVE + "long 1.0 2.0 3.0\n", "v.txt:4: expected 2 numbers"),
        ("v.txt", GLOVE + "word 1,5 2\n", "v.txt:4: expected a word and then numbers"),
        ("v.txt", GLOVE + "word nan 2\n", "v.txt:4: .* not finite"),
        ("v.txt", "a,1,2\n", "v.txt:1: expected a word and numbers"),
        ("v.txt", "", "no vector"),
        ("v.bin", BINARY[:-5], "cut short or damaged at word 3 of 3"),
        ("v.bin", GLOVE, "starts with its count and width"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)
