"""SemEval-2018 Task 7: abstracts in XML, and their relations in a file beside them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from rel.data.fields import shown
from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import Reader, Source
from rel.data.spans import trimmed
from rel.example import Entity, Example
from rel.parsers.textfile import numbered_lines
from rel.parsers.tokeniser import sentence_spans
from rel.weights.errors import UserError, located

FILES = pinned(
    "gkata/SemEval2018Task7/ee6bad240295cda49a3eccda84bdb8ad02e32d38",
    {
        "1.1.relations.txt": "6b207875c28cd2265c9d38e2f1b849eb28e097882a1e83204c1cba45ac71a94f",
        "1.1.test.text.xml": "c9d7a614de1c4fe9e0dcbf6ea1292e5b85d763621335f2315cfee2298cdab443",
        "1.1.text.xml": "7b61d877a675876f744355160bb55d2109738e440b4e091ce966aefa5065b13d",
        "1.2.relations.txt": "af3cfb1225d890eb9f9e4a08bc998c4d793fc36dae435741cb730014f30a1e47",
        "1.2.test.text.xml": "d2058b798cdef6635fa3d6a569e0fe8659943109e8b1b37501b1c370d3d30178",
        "1.2.text.xml": "06e4cea46ed9bb30c7fc0d982d02ca4c86fd7ef325babbd1b31e2331b60b0012",
    },
)
FILES += pinned(
    "pku-nlp-forfun/SemEval-2018-RelationClassification/1af482fef32825f6bff2c7ba948e01a5c708f459",
    {
        "data/test/keys.test.1.1.txt": (
            "961a6f7c856dd66ac82af96fcdc2cd84550d0f26e176ccda61e37296f1f1b03c"
        ),
        "data/test/keys.test.1.2.txt": (
            "c6e0a7248cb0feb47151220ab1c50612e2385699e76354a16bb74254e55bdd78"
        ),
    },
)

_RELATION = re.compile(r"([\w-]+)\((([^(),\s]+),([^(),\s]+)(,REVERSE)?)\)")


def open_set(name: str, root: Path) -> Source:
    folder = root / "semeval2018"
    files = ensure_files(folder, FILES)
    training = ["1.1"] if name.endswith("1.1") else ["1.1", "1.2"]
    test = "1.2" if name.endswith("1.2") else "1.1"
    splits: dict[str, Reader] = {
        "train": partial(_read_training, folder, training),
        "test": partial(_read, folder / f"{test}.test.text.xml", folder / f"keys.test.{test}.txt"),
    }
    return Source(name, splits, "semeval2018", files=files)


def _read_training(folder: Path, subtasks: Sequence[str]) -> Iterator[Example]:
    """Some abstracts are in both subtasks; an id that recurs gets its subtask in front."""
    seen: set[str] = set()
    for subtask in subtasks:
        for example in _read(folder / f"{subtask}.text.xml", folder / f"{subtask}.relations.txt"):
            yield replace(example, id=f"{subtask}/{example.id}") if example.id in seen else example
            seen.add(example.id)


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
        # The task names its pairs, so an example is the run of sentences that holds both.
        left, right = min(e1.start, e2.start), max(e1.end, e2.end)
        sentences = sentence_spans(text, [(left, right)], guess=False)  # as in the recorded runs
        start, end = next(span for span in sentences if span[1] > left)
        e1, e2 = (Entity(entity.start - start, entity.end - start) for entity in pair)
        sentence = re.sub(r"\s", " ", text[start:end])
        yield Example(pair_id, sentence, e1, e2, label, where, offset=start)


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
