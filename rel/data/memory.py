"""Rows from Python objects. Other libraries' are known by what they offer, never by import."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from rel.data.fields import shown
from rel.data.files import BINARY_SUFFIXES, SUFFIXES, read_rows, sniffed_values
from rel.data.record_rows import parse_records
from rel.example import Row
from rel.weights.errors import UserError

_SPLIT_KEYS = {"train", "dev", "validation", "test"}
_TEXT_KEYS = {"text", "sentence", "tokens", "token"}
_LISTS = ("entities", "relations", "spans")


def memory_rows(value: Any, gold: bool = True, name: str = "row", first: int = 1) -> Iterator[Row]:
    """Lazily, from one row or many, a data frame, a Hugging Face dataset, spaCy Docs or a path.

    A row's place is `name` and its number from `first`, which is also its id if it has none.
    """
    if path := named_path(value):
        return read_rows(path, gold)
    if isinstance(value, io.TextIOBase):  # an open file, whose lines need not be texts
        lines = ((n, line.rstrip("\r\n")) for n, line in enumerate(value, 1))
        path = Path(str(getattr(value, "name", "the file")))
        return parse_records(sniffed_values(lines, str(path), path.suffix.lower(), gold), gold)
    records = enumerate(_records(value), first)
    return parse_records(((row, f"{name} {n}", str(n)) for n, row in records), gold)


def named_path(value: object) -> Path | None:
    """A string is a text, unless it names a file or looks like the name of one."""
    if isinstance(value, os.PathLike):
        return Path(value).expanduser()
    if not isinstance(value, str) or "</" in value:
        return None
    path = os.path.expanduser(value)  # noqa: PTH111 (these two never raise)
    looks_like_one = " " not in value and value.lower().endswith(SUFFIXES + BINARY_SUFFIXES)
    return Path(path) if looks_like_one or os.path.exists(path) else None  # noqa: PTH110


def is_split_mapping(value: object) -> bool:
    """A row may have a field called `test`, but it also has its text."""
    keys = {str(key).lower() for key in value} if isinstance(value, Mapping) else set()
    return bool(keys & _SPLIT_KEYS) and not keys & _TEXT_KEYS


def _records(value: Any) -> Iterable[Any]:
    if is_split_mapping(value):
        raise UserError(f"these are the splits {shown(list(value))}; give the rows of one")
    if hasattr(value, "to_dict") and _TEXT_KEYS & set(getattr(value, "index", ())):
        value = value.to_dict()  # one row of a data frame, not one of its columns
    if isinstance(value, Mapping) and _is_batch(value):
        return map(_record, _transposed(dict(value)))  # a batch, as `Dataset.map` gives it
    if isinstance(value, str | Mapping) or _is_doc(value):
        return map(_record, [value])
    if hasattr(value, "itertuples"):  # pandas
        columns = list(value.columns)
        if len(set(columns)) < len(columns):
            raise UserError(f"the data frame has two columns of one name: {shown(columns)}")
        cells = value.itertuples(index=False, name=None)
        return (_record(dict(zip(columns, row, strict=True))) for row in cells)
    if hasattr(value, "features") and hasattr(value, "with_format"):  # Hugging Face
        features = value.features
        return (_record(_with_names(row, features)) for row in value.with_format(None))
    if hasattr(value, "iter_rows"):  # Polars
        return map(_record, value.iter_rows(named=True))
    if not isinstance(value, Iterable) or isinstance(value, bytes | bytearray | Set):
        raise UserError(
            "rows must be a tagged text, a dict, a list or generator of those, a data frame, "
            f"a dataset, spaCy Docs or a path, not {type(value).__name__}"
        )
    return map(_record, value)


def _is_batch(value: Mapping) -> bool:
    """A column of texts, or of lists of tokens."""
    if isinstance(value.get("text", value.get("sentence")), list):
        return True
    tokens = value.get("tokens", value.get("token"))
    return isinstance(tokens, list) and any(isinstance(one, list) for one in tokens[:1])


def _is_doc(value: object) -> bool:
    return hasattr(type(value), "ents") and hasattr(type(value), "text")


def _record(value: Any) -> Any:
    if _is_doc(value):
        return _doc_row(value)
    record = _plain(value)
    for key in _LISTS if isinstance(record, dict) else ():
        if isinstance(record.get(key), dict):  # Arrow may keep a list of objects as their columns
            record[key] = _transposed(record[key])
    return record


def _transposed(columns: dict) -> list[dict]:
    """Lists of one length become rows. Anything else is one row, to be judged as such."""
    lists = list(columns.values())
    if not all(isinstance(cells, list) and len(cells) == len(lists[0]) for cells in lists):
        return [columns]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def _doc_row(doc: Any) -> dict[str, Any]:
    """A spaCy Doc, or a Span of one, whose entities count from the start of the Doc."""
    shift = getattr(doc, "start_char", 0)
    entities = [
        {"start": e.start_char - shift, "end": e.end_char - shift, "type": e.label_, "text": e.text}
        for e in doc.ents
    ]
    whole = getattr(doc, "doc", doc)
    untagged = (
        not entities and hasattr(whole, "has_annotation") and not whole.has_annotation("ENT_IOB")
    )
    return {"text": doc.text, "entities": None if untagged else entities}


def _plain(value: Any) -> Any:
    """As JSON would hold it: NumPy's values become Python's, and pandas's missing ones None."""
    if type(value) in (str, int) or value is None:
        return value
    if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "_asdict"):  # a named tuple, as from `itertuples`
        return _plain(value._asdict())
    if hasattr(value, "tolist"):
        is_row = hasattr(value, "to_dict") and all(isinstance(key, str) for key in value.index)
        return _plain(value.to_dict() if is_row else value.tolist())
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _with_names(value: Any, feature: Any) -> Any:
    """A ClassLabel's numbers become its names, at any depth. It has -1 for no label."""
    if isinstance(value, list):
        inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        return [_with_names(item, inner) for item in value]
    if isinstance(value, dict) and isinstance(
        inner := getattr(feature, "feature", feature), Mapping
    ):
        return {key: _with_names(item, inner.get(key)) for key, item in value.items()}
    if isinstance(value, int) and hasattr(feature, "int2str"):
        return feature.int2str(value) if value >= 0 else None
    return value
