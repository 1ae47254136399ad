import multiprocessing

import pytest

from rel.parsers import cache
from rel.parsers.cache import parse_cached
from rel.parsers.tree import Tree
from rel.weights.errors import UserError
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


def test_a_damaged_cache_is_named():
    parse_cached(Recording(), SENTENCES, "")
    (path,) = cache_folder().iterdir()
    path.write_bytes(b"damaged" * 100)
    with pytest.raises(UserError, match=f"{path.name}: .*delete it"):
        parse_cached(Recording(), SENTENCES, "")
