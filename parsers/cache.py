"""Parses kept between training runs, in one SQLite file that processes can share.

The cache only saves time, so no fault in it stops a run.
"""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import fields
from functools import cache
from pathlib import Path

from tqdm import tqdm

from rel.parsers.tree import Parser, Tree, check_heads
from rel.weights.storage import cache_folder

CHUNK = 512  # sentences parsed, then committed, at a time
WAIT_SECONDS = 120  # for another process's commit
UNAVAILABLE = ("READONLY", "CANTOPEN", "PERM", "FULL", "IOERR", "BUSY", "LOCKED", "NOMEM")

log = logging.getLogger("rel")


def parse_cached(parser: Parser, sentences: Sequence[Sequence[str]], key: str) -> list[Tree]:
    """`parser.parse`, run only on the sentences that it has not yet parsed under this `key`."""
    identity = parser.identity
    digests = [hashlib.sha256(json.dumps([identity, key, *s]).encode()).digest() for s in sentences]
    distinct = dict(zip(digests, sentences, strict=True))
    trees = _fetch(distinct)
    # In order of length, so that a chunk fills the parser's batches with little padding.
    missing = sorted(distinct.keys() - trees.keys(), key=lambda d: (len(distinct[d]), d))
    if missing:
        log.info("Parsing %s sentences", f"{len(missing):,}")
    total = sum(len(distinct[digest]) for digest in missing)
    with tqdm(total=total, desc="parsing", unit="word", leave=False, disable=None) as progress:
        for start in range(0, len(missing), CHUNK):
            chunk = missing[start : start + CHUNK]
            trees |= _fetch({d: distinct[d] for d in chunk})  # another process may be ahead
            if new := [digest for digest in chunk if digest not in trees]:
                parsed = dict(zip(new, parser.parse([distinct[d] for d in new]), strict=True))
                _store(parsed)
                trees |= parsed
            progress.update(sum(len(distinct[digest]) for digest in chunk))
    return [trees[digest] for digest in digests]


def _fetch(sentences: Mapping[bytes, Sequence[str]]) -> dict[bytes, Tree]:
    with _forgiving() as path, _database(path) as database:
        return {
            digest: _checked_tree(stored, words)
            for digest, words in sentences.items()
            for (stored,) in database.execute("SELECT tree FROM parses WHERE digest = ?", [digest])
        }
    return {}


def _checked_tree(stored: str, words: Sequence[str]) -> Tree:
    """SQLite does not notice damage inside a value."""
    tree = Tree(*json.loads(stored))
    if tree.words != list(words) or not len(tree.heads) == len(tree.deprels) == len(words):
        raise ValueError("a parse does not fit its sentence")
    check_heads(tree.heads)
    return tree


def _store(trees: dict[bytes, Tree]) -> None:
    names = [field.name for field in fields(Tree)]
    rows = [(d, json.dumps([getattr(tree, name) for name in names])) for d, tree in trees.items()]
    with _forgiving() as path, _database(path) as database:
        if path.stat().st_mode & 0o077 and os.name == "posix":
            raise PermissionError("others can read it")
        database.executemany("INSERT OR IGNORE INTO parses VALUES (?, ?)", rows)


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection whose changes are committed together at the end."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # it holds the user's text; SQLite gives its journal the same rights
    for file in _files(path):
        with suppress(OSError):  # it can still be read, and `_store` will not add to it
            file.chmod(file.stat().st_mode & 0o700)
    with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS parses (digest BLOB PRIMARY KEY, tree)")
        yield database


@contextmanager
def _forgiving() -> Iterator[Path]:
    """Yield the cache's path. A fault ends only the block, and a damaged file is removed."""
    path = cache_folder() / "parses-1.sqlite"  # the number is the format's
    try:
        yield path
    except (OSError, sqlite3.Error, ValueError, TypeError) as error:
        if _is_damage(error) and _removed(path):
            _warn_once(f"{path}: the parse cache was damaged, so it is started afresh.")
        else:
            _warn_once(
                f"{path}: the parse cache cannot be used ({error}), so new parses are not kept. "
                "XDG_CACHE_HOME chooses another folder."
            )


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return not isinstance(error, OSError) and not code.startswith(UNAVAILABLE)


def _removed(path: Path) -> bool:
    try:
        for file in _files(path):
            file.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _files(path: Path) -> tuple[Path, Path]:
    return path.with_name(f"{path.name}-journal"), path


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
