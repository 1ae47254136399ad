"""CrossRE: one example for each labelled row, so a pair with two labels gives two."""

from collections.abc import Iterator
from pathlib import Path

from rel.data.fields import as_words
from rel.data.files import read_values
from rel.data.spans import Offsets
from rel.example import Example
from rel.weights.errors import UserError, located


def read_examples(path: Path) -> Iterator[Example]:
    for record, where, _ in read_values(path):
        with located(where):
            try:
                examples = list(_examples(record, where))
            except (KeyError, TypeError, ValueError) as error:
                raise UserError(f"not a CrossRE record ({error})") from None
        yield from examples


def _examples(record: dict, where: str) -> Iterator[Example]:
    """Five published rows relate an entity to itself. They stay, to keep the published counts."""
    tokens = as_words(record["sentence"], "`sentence`")
    text = " ".join(tokens)
    offsets = Offsets(text, tokens)
    types = {(start, end): kind for start, end, kind in record["ner"]}
    for number, (start1, end1, start2, end2, label, *_) in enumerate(record["relations"]):
        e1 = offsets.entity("e1", start1, end1 + 1, types[start1, end1])  # ends are inclusive
        e2 = offsets.entity("e2", start2, end2 + 1, types[start2, end2])
        yield Example(f"{record['doc_key']}:{number}", text, e1, e2, label, where, tokens)
