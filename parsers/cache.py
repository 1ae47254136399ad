"""Parses kept between training runs, in one SQLite file that processes can share."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import fields

from tqdm import tqdm

from rel.parsers.tree import Parser, Tree
from rel.weights.errors import UserError
from rel.weights.storage import cache_folder

CHUNK = 512  # sentences parsed, then committed, at a time
WAIT_SECONDS = 120  # for another process's commit


def parse_cached(parser: Parser, sentences: Sequence[Sequence[str]], key: str) -> list[Tree]:
    """`parser.parse`, run only on the sentences that it has not yet parsed under this `key`."""
    identity = parser.identity
    digests = [hashlib.sha256(json.dumps([identity, key, *s]).encode()).digest() for s in sentences]
    distinct = dict(zip(digests, sentences, strict=True))
    trees = _fetch(distinct)
    # In order of length, so that a chunk fills the parser's batches with little padding.
    missing = sorted(distinct.keys() - trees.keys(), key=lambda d: (len(distinct[d]), d))
    if missing:
        logging.getLogger("rel").info("Parsing %s sentences", f"{len(missing):,}")
    total = sum(len(distinct[digest]) for digest in missing)
    with tqdm(total=total, desc="parsing", unit="word", leave=False, disable=None) as progress:
        for start in range(0, len(missing), CHUNK):
            chunk = missing[start : start + CHUNK]
            trees |= _fetch(chunk)  # another process may be ahead of this one
            if new := [digest for digest in chunk if digest not in trees]:
                parsed = dict(zip(new, parser.parse([distinct[d] for d in new]), strict=True))
                _store(parsed)
                trees |= parsed
            progress.update(sum(len(distinct[digest]) for digest in chunk))
    return [trees[digest] for digest in digests]


def _fetch(digests: Iterable[bytes]) -> dict[bytes, Tree]:
    with _database() as database:
        return {
            digest: Tree(*json.loads(stored))
            for digest in digests
            for (stored,) in database.execute("SELECT tree FROM parses WHERE digest = ?", [digest])
        }


def _store(trees: dict[bytes, Tree]) -> None:
    names = [field.name for field in fields(Tree)]
    rows = [(d, json.dumps([getattr(tree, name) for name in names])) for d, tree in trees.items()]
    with _database() as database:
        database.executemany("INSERT OR IGNORE INTO parses VALUES (?, ?)", rows)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """A connection whose changes are committed together at the end."""
    path = cache_folder() / "parses-1.sqlite"  # the number is the format's
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS parses (digest BLOB PRIMARY KEY, tree)")
            yield database
    except (OSError, sqlite3.Error, json.JSONDecodeError) as error:
        raise UserError(
            f"{path}: the parse cache cannot be used ({error}); delete it, or set XDG_CACHE_HOME "
            "to a folder that you can write to"
        ) from None
