"""SemEval-2018 Task 7: abstracts in XML, and their relations in a file beside them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from rel.data.fields import shown
from rel.data.pairs import listed_pairs
from rel.data.spans import trimmed
from rel.example import Entity, Example, Passage
from rel.parsers.textfile import numbered_lines
from rel.weights.errors import UserError, located

_RELATION = re.compile(r"([\w-]+)\((([^(),\s]+),([^(),\s]+)(,REVERSE)?)\)")


def read_training(folder: Path, subtasks: Sequence[str]) -> Iterator[Example]:
    """Some abstracts are in both subtasks; an id that recurs gets its subtask in front."""
    seen: set[str] = set()
    for subtask in subtasks:
        for example in _read(folder / f"{subtask}.text.xml", folder / f"{subtask}.relations.txt"):
            yield replace(example, id=f"{subtask}/{example.id}") if example.id in seen else example
            seen.add(example.id)


def read_test(folder: Path, subtask: str) -> Iterator[Example]:
    return _read(folder / f"{subtask}.test.text.xml", folder / f"keys.test.{subtask}.txt")


def _read(texts: Path, relations: Path) -> Iterator[Example]:
    """The direction is given even at test time, so REVERSE swaps e1 and e2 and stays in the id."""
    entities = _read_entities(texts)
    for number, line in numbered_lines(relations):
        if not line.strip():
            continue
        where = f"{relations}:{number}"
        with located(where):
            found = _RELATION.fullmatch(line.strip())
            if not found:
                raise UserError(f"expected LABEL(id1,id2[,REVERSE]), not {shown(line)}")
            label, pair_id, first, second, reverse = found.groups()
            for entity_id in first, second:
                if entity_id not in entities:
                    raise UserError(f"{texts.name} has no entity {entity_id}")
            (text, e1), (other_text, e2) = entities[first], entities[second]
            if text != other_text:
                raise UserError(f"{first} and {second} are not in the same title or abstract")
        pair = [e2, e1] if reverse else [e1, e2]
        (example,) = listed_pairs(Passage(pair_id, text, pair, [(0, 1, label)], where))
        yield replace(example, id=pair_id, text=re.sub(r"\s", " ", example.text))


def _read_entities(path: Path) -> dict[str, tuple[str, Entity]]:
    """Each entity by id, with the text of its title or abstract."""
    entities = {}
    with located(path):
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, OSError) as error:
            raise UserError(f"cannot be read as XML: {error}") from None
        for part in root.iterfind("text/*"):
            text = "".join(part.itertext())
            for name, start, end in _entity_spans(part, 0):
                entities[name] = text, trimmed(text, start, end, None, name)
    return entities


def _entity_spans(element: ElementTree.Element, start: int) -> Iterator[tuple[str, int, int]]:
    position = start + len(element.text or "")
    for child in element:
        end = position + sum(map(len, child.itertext()))
        if child.tag == "entity":
            yield child.get("id", ""), position, end
        yield from _entity_spans(child, position)
        position = end + len(child.tail or "")
