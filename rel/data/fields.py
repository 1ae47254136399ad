"""Checks on the single values of a row, and the limits on a sentence."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Sequence

from rel.parsers.tokeniser import word_spans
from rel.parsers.tree import MAX_WORDS
from rel.weights.errors import UserError

MAX_CHARACTERS = 50_000  # in one sentence
MAX_ENTITIES = 100  # in one sentence, whose pairs grow with the square

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def shown(value: object) -> str:
    """A user's value as a message quotes it: escaped, and short whatever its size."""
    short = reprlib.Repr()
    short.maxstring = 60
    return short.repr(value)


def folded(text: str) -> str:
    """For comparing texts apart from their case, spacing and Unicode form."""
    return unicodedata.normalize("NFKC", "".join(text.split())).casefold()


def as_text(value: object, field: str) -> str:
    if not isinstance(value, str):
        raise UserError(f"{field} must be a string, not {shown(value)}")
    if (not value.isascii() or "\0" in value) and (found := _NOT_TEXT.search(value)):
        kind = "a NUL character" if found[0] == "\0" else "half of a surrogate pair"
        raise UserError(f"{field} holds {kind} ({shown(found[0])}) at character {found.start()}")
    return value


def as_name(value: object, field: str) -> str | None:
    """An id, label or type: one line with no space at its ends, or None if it is blank."""
    if value is None:
        return None
    if type(value) is str and value.isprintable():  # most names, quickly
        return sys.intern(value.strip()) or None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    name = as_text(str(value) if isinstance(value, int) else value, field).strip()
    if "\t" in name or len(name.splitlines()) > 1:
        raise UserError(f"{field} {shown(name)} holds a tab or a line break")
    return sys.intern(name) or None


def as_integer(value: object, field: str) -> int:
    if type(value) is int:
        return value
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:  # as TACRED's heads are
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None:
        raise UserError(f"{field} is missing")
    raise UserError(f"{field} must be a whole number, not {shown(value)}")


def as_list(value: object, field: str) -> list:
    if not isinstance(value, (list, tuple)):
        raise UserError(f"{field} must be a list, not {shown(value)}")
    return list(value)


def as_words(value: object, field: str, blanks: bool = False) -> list[str]:
    """Tokens or their tags. They are interned, as a corpus repeats them endlessly.

    blanks: a blank entry is allowed, and becomes empty.
    """
    words = as_list(value, field)
    try:
        joined = " ".join(words)
    except TypeError:
        odd = next(word for word in words if not isinstance(word, str))
        raise UserError(f"{field} must hold strings, not {shown(odd)}") from None
    if as_text(joined, field).split() != words:
        words = [word.strip() for word in words]
        if "" in words and not blanks:
            raise UserError(f"{field} has a blank entry at index {words.index('')}")
    return list(map(sys.intern, map(str, words)))


def check_sentence(text: str, tokens: Sequence[str] | None = None) -> None:
    if len(text) > MAX_CHARACTERS:
        raise UserError(
            f"the sentence has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}"
        )
    # A text of few characters cannot have too many words, so most are never tokenised here.
    if len(text) > MAX_WORDS and (count := len(tokens or word_spans(text))) > MAX_WORDS:
        raise UserError(f"the sentence has {count:,} words, over the limit of {MAX_WORDS:,}")
