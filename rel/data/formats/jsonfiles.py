"""The values of a JSON Lines file or a JSON array, each with its place."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rel.example import BadRow
from rel.weights.errors import UserError

MAX_DOCUMENT_BYTES = 1_000_000_000  # TACRED's training file is one line of 130 MB

Lines = Iterable[tuple[int, str]]
Value = tuple[Any, str, str] | BadRow  # a record, its place, and an id should it have none

_SPACE = re.compile(r"\s*")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} occurs twice in one object")
            seen.add(key)
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)
_LENIENT_DECODER = json.JSONDecoder(parse_int=str)  # only to find where a refused item ends
_PYTHON_VALUE = re.compile(r"'|(True|False|None|nan)\b|\(")


def _cause(error: Exception) -> str:
    cause = "it nests too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        if _PYTHON_VALUE.match(error.doc, error.pos):
            cause += (
                "; this is Python's notation (single quotes, None or True), so write the rows "
                "with json.dumps, not str or print"
            )
    return f"not valid JSON: {cause}"


def line_values(lines: Lines, name: str) -> Iterator[Value]:
    for number, line in lines:
        if line.strip():
            try:
                value = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield BadRow(str(number), f"{name}:{number}", _cause(error))
            else:
                yield value, f"{name}:{number}", str(number)


def document_values(lines: Lines, name: str) -> Iterator[Value]:
    """The items of an array, or objects spread over lines, decoded one at a time to save memory."""
    first_line, text = _joined(lines, name)

    def skip_space(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]

    position = skip_space(0)
    in_array = text.startswith("[", position)
    position = skip_space(position + in_array)
    line, counted, count = first_line, 0, 0
    try:
        while not text.startswith("]", position) if in_array else position < len(text):
            if in_array and count:
                if not text.startswith(",", position):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
                position = skip_space(position + 1)
            line, counted = line + text.count("\n", counted, position), position
            count += 1
            value, end = _item(text, position, f"{name}:{line} (record {count})", str(count))
            position = skip_space(end)
            yield value
        if in_array and skip_space(position + 1) < len(text):
            raise json.JSONDecodeError("Extra data", text, skip_space(position + 1))
    except json.JSONDecodeError as error:
        raise UserError(f"{name}:{first_line + error.lineno - 1}: {_cause(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name}:{line}: {_cause(error)}") from None


def _item(text: str, position: int, where: str, default_id: str) -> tuple[Value, int]:
    """An item and its end. After a fault of syntax, nothing says where the next one starts."""
    try:
        record, end = _DECODER.raw_decode(text, position)
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        _, end = _LENIENT_DECODER.raw_decode(text, position)
        return BadRow(default_id, where, _cause(error)), end
    return (record, where, default_id), end


def _joined(lines: Lines, name: str) -> tuple[int, str]:
    kept: list[str] = []
    size, number = 0, 0
    for number, line in lines:
        kept.append(line)
        size += len(line) + 1
        if size > MAX_DOCUMENT_BYTES:
            raise UserError(
                f"{name}:{number}: the file is over the limit of {MAX_DOCUMENT_BYTES:,} bytes for "
                "a JSON array; JSON Lines has no such limit"
            )
    return number - len(kept) + 1, "\n".join(kept)
