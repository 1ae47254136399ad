"""brat standoff: a `.txt` file of text and an `.ann` file of its entities and relations."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from rel.data.fields import MAX_ENTITIES, as_name, as_text, shown
from rel.data.formats.annotation_tools import Unit, text_units
from rel.data.formats.brat_conf import Conventions, Roles
from rel.data.spans import Offsets, listed_once
from rel.example import BadRow, Entity, Passage
from rel.parsers.textfile import MAX_LINE_BYTES, numbered_lines
from rel.weights.errors import UserError

_ENTITY = re.compile(r"(T\S*)\s+(\S+) +([0-9]{1,9} [0-9]{1,9}(?:; ?[0-9]{1,9} [0-9]{1,9})*)\s+(.+)")
_RELATION = re.compile(r"R\S*\s+(\S+) +([^\s:]+):(\S+) +([^\s:]+):(\S+)(?:\s*|\t.*)")
_EQUIVALENCE = re.compile(r"\*\S*\s+(\S+)((?:\s+\S+){2,})\s*")
_EVENT = re.compile(r"(E\S*)\s+\S+:(\S+)(.*)")
_OTHER_KINDS = tuple("EAMN#")  # events, attributes, normalisations and notes
_BOM = "\ufeff"

log = logging.getLogger("rel")


def annotation_files(path: Path) -> list[Path]:
    """Hidden files are left out: macOS puts a `._name.ann` beside each file in an archive."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".ann" else []
    return sorted(file for file in path.rglob("[!.]*.ann") if file.is_file())


def read_passages(path: Path, gold: bool, corpus: Sequence[Path]) -> Iterator[Passage | BadRow]:
    """One passage for an `.ann` file, or for each one under a folder.

    corpus: the paths of all splits, which must agree on the order of a relation's roles.
    """
    files = annotation_files(path)
    if not files:
        raise UserError(f"{path}: expected a file, or a folder of brat's .ann files")
    if not path.exists():
        raise UserError(f"{path}: No such file or directory")
    conventions = Conventions(lambda: _written_roles(corpus))
    events = 0
    for file in files:
        name = file.relative_to(path).with_suffix("").as_posix() if path.is_dir() else file.stem
        document = _Document(file, name)
        yield document.row(conventions if gold else None)
        events += document.events
    if events:
        log.warning(
            "%s: the arguments of %d event(s) are not read as relations; only R and * lines are.",
            path, events,
        )  # fmt: skip
    texts = sorted(path.rglob("[!.]*.txt")) if path.is_dir() else []
    if alone := [text for text in texts if not text.with_suffix(".ann").exists()]:
        log.warning("Left out %d .txt file(s) with no .ann, such as %s.", len(alone), alone[0])


def _written_roles(corpus: Sequence[Path]) -> Iterator[tuple[str, Roles]]:
    for file in (file for path in corpus for file in annotation_files(path)):
        with suppress(UserError):  # it is reported when the file itself is read
            for _, line in numbered_lines(file):
                if found := _RELATION.fullmatch(line.lstrip()):
                    yield found[1], (found[2], found[4])


class _Document:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.where = str(path)  # of what is being read, should it fail
        self.lines: list[tuple[int, str]] = []
        self.events = 0  # that have arguments

    def row(self, conventions: Conventions | None) -> Passage | BadRow:
        """Without `conventions`, no relation is read."""
        try:
            self.lines = [(n, x.lstrip()) for n, x in numbered_lines(self.path) if x.strip()]
        except UserError as error:
            place, _, cause = str(error).removeprefix(self.where).partition(": ")
            return BadRow(self.name, self.where + place, cause)
        try:
            return self._passage(conventions)
        except UserError as error:
            found = [_RELATION.fullmatch(x) or _EQUIVALENCE.fullmatch(x) for _, x in self.lines]
            labels = tuple(match[1] for match in found if match and conventions)
            return BadRow(self.name, self.where, str(error), labels or None)

    def _each_line(self) -> Iterator[str]:
        for number, line in self.lines:
            self.where = f"{self.path}:{number}"
            yield line

    def _passage(self, conventions: Conventions | None) -> Passage:
        name = as_name(self.name, "the id") or self.name
        self.where = str(self.path.with_suffix(".txt"))
        text = _read_text(self.path.with_suffix(".txt"))
        unit = _unit(text, [m for _, line in self.lines if (m := _ENTITY.fullmatch(line))])
        text = text.replace(_BOM, " ")  # which keeps the offsets those of the file
        entities: dict[Entity, int] = {}  # one marked twice is kept once
        named: dict[str, int] = {}
        for line in self._each_line():
            if found := _ENTITY.fullmatch(line):
                if found[1] in named:
                    raise UserError(f"{found[1]} is defined twice")
                named[found[1]] = entities.setdefault(_entity(text, found, unit), len(entities))
            elif not line.startswith((*_OTHER_KINDS, "R", "*")):
                raise UserError(f"not a brat annotation: {shown(line)}")
        relations, symmetric = self._relations(named, conventions) if conventions else (None, ())
        return Passage(
            name,
            text,
            list(entities),
            relations,
            str(self.path),
            document=name,
            symmetric=symmetric,
        )

    def _relations(
        self, named: dict[str, int], conventions: Conventions
    ) -> tuple[list[tuple[int, int, str]], tuple[str, ...]]:
        events = [found for _, line in self.lines if (found := _EVENT.fullmatch(line))]
        triggers = {event[1]: event[2] for event in events}  # an event stands for its trigger
        self.events = sum(bool(event[3].strip()) for event in events)

        def index(argument: str) -> int:
            if (entity := triggers.get(argument, argument)) not in named:
                raise UserError(f"{shown(entity)} is not an entity of this file")
            return named[entity]

        relations, folder = [], self.path.parent
        symmetric = set(conventions.declared(folder).symmetric)
        for line in self._each_line():
            if found := _RELATION.fullmatch(line):
                label, role1, first, role2, second = found.groups()
                if conventions.is_reversed(label, (role1, role2), folder):
                    first, second = second, first
                relations.append((index(first), index(second), as_text(label, "the label")))
            elif found := _EQUIVALENCE.fullmatch(line):
                label, members = as_text(found[1], "the label"), found[2].split()
                if len(members) > MAX_ENTITIES:
                    raise UserError(f"the line has over {MAX_ENTITIES} entities")
                relations += [(*pair, label) for pair in combinations(map(index, members), 2)]
                symmetric.add(label)
            elif line.startswith(("R", "*")):
                raise UserError(f"not a brat annotation: {shown(line)}")
        used = symmetric & {label for _, _, label in relations}
        return listed_once(relations, used), tuple(sorted(used))


def _unit(text: str, entities: list[re.Match[str]]) -> Unit:
    """The way of counting in which most entities have their own text.

    brat counts every character as saved, but an editor may have added a BOM or line ends since.
    """
    units = list(text_units(text))
    if text.startswith(_BOM):
        units += [_after_bom(unit) for unit in text_units(text[1:])]
    if len(units) == 1:
        return units[0]
    return max(units, key=lambda u: sum(_spells(text, _fragments(e, u), e[4]) for e in entities))


def _after_bom(unit: Unit) -> Unit:
    return lambda offset: unit(offset) + 1


def _fragments(entity: re.Match[str], unit: Unit) -> list[tuple[int, int]]:
    return [(unit(int(a)), unit(int(b))) for a, b in map(str.split, entity[3].split(";"))]


def _spells(text: str, fragments: list[tuple[int, int]], spelling: str) -> bool:
    """Tools differ in whether they put a space between fragments."""
    covered = "".join(text[start:end] for start, end in fragments)
    return "".join(covered.replace(_BOM, "").split()) == "".join(spelling.replace(_BOM, "").split())


def _entity(text: str, entity: re.Match[str], unit: Unit) -> Entity:
    """An entity in several fragments becomes the span from its first to its last."""
    (name, kind, _, spelling), fragments = entity.groups(), _fragments(entity, unit)
    if not _spells(text, fragments, spelling):
        covered = " ".join(text[start:end] for start, end in fragments)
        raise UserError(
            f"{name} covers {shown(covered)} in the .txt file, but its text is {shown(spelling)}; "
            "the text or its line ends have changed since it was annotated"
        )
    start, end = min(fragments)[0], max(end for _, end in fragments)
    return Offsets(text).entity(name, start, end, as_name(kind, "the type"), text[start:end])


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_LINE_BYTES:
            raise UserError(f"the text is over the limit of {MAX_LINE_BYTES:,} bytes")
        return as_text(path.read_bytes().decode("utf-8"), "the text")
    except OSError as error:
        raise UserError(f"{error.strerror}; brat keeps a .txt beside each .ann") from None
    except UnicodeDecodeError:
        raise UserError("the encoding is not UTF-8 (Latin-1, perhaps); save as UTF-8") from None
