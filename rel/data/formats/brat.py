"""brat standoff: a `.txt` file of text and an `.ann` file of its entities and relations."""

import re
from collections.abc import Iterator
from pathlib import Path

from rel.data.fields import as_name, as_text, shown
from rel.data.spans import Offsets
from rel.example import Entity, Passage
from rel.parsers.textfile import MAX_LINE_BYTES, numbered_lines
from rel.weights.errors import UserError, located

_ENTITY = re.compile(r"(T\S*)\s+(\S+) +([0-9]{1,9} [0-9]{1,9}(?:;[0-9]{1,9} [0-9]{1,9})*)\s+(.+)")
_RELATION = re.compile(r"R\S*\s+(\S+) +([^\s:]+):(\S+) +([^\s:]+):(\S+)\s*")
_OTHER_KINDS = tuple("EAMN#*")  # events, attributes, normalisations, notes and equivalences


def annotation_files(folder: Path) -> list[Path]:
    """Hidden files are left out: macOS puts a `._name.ann` beside each file in an archive."""
    return sorted(path for path in folder.rglob("[!.]*.ann") if path.is_file())


def read_passages(path: Path, gold: bool) -> Iterator[Passage]:
    """One passage for an `.ann` file, or for each one under a folder."""
    if not path.is_dir():
        yield _read_document(path, path.stem, gold)
        return
    files = annotation_files(path)
    if not files:
        raise UserError(f"{path}: expected a file, or a folder of brat's .ann files")
    for file in files:
        yield _read_document(file, file.relative_to(path).with_suffix("").as_posix(), gold)


def _read_document(path: Path, document_id: str, gold: bool) -> Passage:
    lines = [(f"{path}:{n}", line.lstrip()) for n, line in numbered_lines(path) if line.strip()]
    text = _read_text(path.with_suffix(".txt"))
    entities: dict[Entity, int] = {}  # one marked twice is kept once
    named: dict[str, Entity] = {}
    for where, line in lines:
        with located(where):
            if found := _ENTITY.fullmatch(line):
                if found[1] in named:
                    raise UserError(f"{found[1]} is defined twice")
                named[found[1]] = _entity(text, *found.groups())
                entities.setdefault(named[found[1]], len(entities))
            elif not (_RELATION.fullmatch(line) or line.startswith(_OTHER_KINDS)):
                raise UserError(f"not a brat annotation: {shown(line)}")

    relations = []
    for where, line in lines:
        if gold and (found := _RELATION.fullmatch(line)):
            label, role1, first, role2, second = found.groups()
            if (role1.lower(), role2.lower()) == ("arg2", "arg1"):
                first, second = second, first
            with located(where):
                for argument in first, second:
                    if argument not in named:
                        raise UserError(f"{shown(argument)} is not an entity of this file")
                label = as_text(label, "the label")
            relations.append((entities[named[first]], entities[named[second]], label))
    with located(path):
        document_id = as_name(document_id, "the id") or document_id
    return Passage(
        document_id,
        text,
        list(entities),
        relations if gold else None,
        str(path),
        document=document_id,
    )


def _entity(text: str, name: str, kind: str, positions: str, spelling: str) -> Entity:
    """An entity in several fragments becomes the span from its first to its last."""
    fragments = [tuple(map(int, fragment.split())) for fragment in positions.split(";")]
    covered = " ".join(text[start:end] for start, end in fragments)
    if covered.split() != spelling.split():
        raise UserError(
            f"{name} covers {shown(covered)} in the .txt file, but its text is {shown(spelling)}; "
            "the text or its line ends have changed since it was annotated"
        )
    start, end = min(fragments)[0], max(end for _, end in fragments)
    return Offsets(text).entity(name, start, end, as_name(kind, "the type"), text[start:end])


def _read_text(path: Path) -> str:
    """brat's offsets count every character as saved, carriage returns too."""
    with located(path):
        try:
            if path.stat().st_size > MAX_LINE_BYTES:
                raise UserError(f"the text is over the limit of {MAX_LINE_BYTES:,} bytes")
            return as_text(path.read_bytes().decode("utf-8-sig"), "the text")
        except OSError as error:
            raise UserError(f"{error.strerror}; brat keeps a .txt beside each .ann") from None
        except UnicodeDecodeError:
            raise UserError("the encoding is not UTF-8 (Latin-1, perhaps); save as UTF-8") from None
