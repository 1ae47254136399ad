import multiprocessing
import os
import sqlite3
from pathlib import Path

import pytest

from rel.parsers import cache
from rel.parsers.cache import parse_cached
from rel.parsers.tree import Tree
from rel.weights.storage import cache_folder

SENTENCES = [[f"w{number}", "é"] for number in range(10)]


def chain(words):
    return Tree(list(words), list(range(len(words))), ["dep"] * len(words), None, None, "(S x)")


class Recording:
    def __init__(self, identity="a", dies_after=None):
        self.identity, self.dies_after, self.seen = identity, dies_after, []

    def parse(self, sentences):
        if len(self.seen) == self.dies_after:
            raise KeyboardInterrupt
        self.seen += sentences
        return [chain(words) for words in sentences]


def test_each_distinct_sentence_is_parsed_once():
    parser, sentences = Recording(), [["a b"], ["a", "b"], ["a b"], ["c"]]
    for _ in range(2):
        assert parse_cached(parser, sentences, "fp32") == [chain(words) for words in sentences]
    assert sorted(parser.seen) == [["a", "b"], ["a b"], ["c"]]


@pytest.mark.parametrize(("identity", "key"), [("b", "fp32"), ("a", "bf16")])
def test_other_weights_or_precision_miss(identity, key):
    parse_cached(Recording(), SENTENCES, "fp32")
    parser = Recording(identity)
    parse_cached(parser, SENTENCES, key)
    assert sorted(parser.seen) == SENTENCES


def test_an_interrupted_run_keeps_its_chunks(monkeypatch):
    monkeypatch.setattr(cache, "CHUNK", 3)
    first, second = Recording(dies_after=6), Recording()
    with pytest.raises(KeyboardInterrupt):
        parse_cached(first, SENTENCES, "")
    parse_cached(second, SENTENCES, "")
    assert sorted(first.seen + second.seen) == SENTENCES


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_share_the_cache(monkeypatch):
    monkeypatch.setattr(cache, "CHUNK", 1)
    context = multiprocessing.get_context("fork")
    jobs = [(Recording(name), SENTENCES, "") for name in "aab"]
    workers = [context.Process(target=parse_cached, args=job) for job in jobs]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    for name in "ab":
        assert parse_cached(Recording(name, dies_after=0), SENTENCES, "") == [
            *map(chain, SENTENCES)
        ]


@pytest.fixture
def path():
    """Of a cache that holds the first four sentences."""
    parse_cached(Recording(), SENTENCES[:4], "")
    (path,) = cache_folder().iterdir()
    return path


def parsed_anew():
    parser = Recording()
    assert parse_cached(parser, SENTENCES, "") == [*map(chain, SENTENCES)]
    return sorted(parser.seen)


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"damaged" * 100,
        lambda content: content[:5000],
        lambda content: content[:4096] + bytes(len(content) - 4096),
        lambda content: content.replace(b'"w2"', b'"w2 '),
        lambda content: content.replace(b'"w2"', b'"\xff2"'),
        lambda content: content.replace(b'"w2"', b'"x2"'),
        lambda content: content.replace(b"[0, 1]", b"[0, 9]"),
    ],
)
def test_a_damaged_cache_is_rebuilt(path, damage, caplog):
    path.write_bytes(damage(path.read_bytes()))
    assert parsed_anew() == SENTENCES
    assert parsed_anew() == []
    (line,) = warnings(caplog)
    assert "was damaged" in line


def test_a_read_only_cache_gives_what_it_has(path, caplog, monkeypatch):
    connect = sqlite3.connect  # a file's rights would not bind the superuser
    monkeypatch.setattr(sqlite3, "connect", lambda p, **_: connect(f"file:{p}?mode=ro", uri=True))
    monkeypatch.setattr(cache, "CHUNK", 2)
    assert parsed_anew() == parsed_anew() == SENTENCES[4:]
    (line,) = warnings(caplog)
    assert "readonly" in line


def test_a_locked_cache_is_not_taken_for_a_damaged_one(path, caplog, monkeypatch):
    monkeypatch.setattr(cache, "WAIT_SECONDS", 0)
    other = sqlite3.connect(path)
    other.execute("BEGIN EXCLUSIVE")
    assert parsed_anew() == SENTENCES
    other.close()
    assert parsed_anew() == SENTENCES[4:]
    (line,) = warnings(caplog)
    assert "locked" in line


def test_a_folder_that_cannot_be_made_stops_nothing(caplog):
    cache_folder().touch()
    assert parsed_anew() == SENTENCES
    assert len(warnings(caplog)) == 1


def test_only_the_owner_can_read_the_cache_and_its_journal():
    before = os.umask(0)
    try:
        with cache._database(cache_folder() / "new.sqlite") as database:
            database.execute("INSERT INTO parses VALUES (1, 2)")
            assert [file.stat().st_mode & 0o777 for file in cache_folder().iterdir()] == [0o600] * 2
    finally:
        os.umask(before)


def test_wider_rights_are_taken_away_even_if_nothing_is_new(path):
    (journal := Path(f"{path}-journal")).touch()
    path.chmod(0o644)
    journal.chmod(0o644)
    parse_cached(Recording(dies_after=0), SENTENCES[:4], "")
    assert {file.stat().st_mode & 0o777 for file in cache_folder().iterdir()} == {0o600}


def test_no_text_is_added_to_a_file_that_cannot_be_made_private(path, caplog, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path.chmod(0o666)
    monkeypatch.setattr(Path, "chmod", refuse)
    assert parsed_anew() == parsed_anew() == SENTENCES[4:]
    (line,) = warnings(caplog)
    assert "others can read it" in line
