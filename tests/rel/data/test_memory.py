"""Stand-ins offer what pandas, Hugging Face and spaCy do, as none of them is installed."""

from collections import namedtuple
from itertools import islice, repeat
from types import SimpleNamespace

import numpy as np
import pytest

from rel.data.memory import memory_rows
from rel.example import BadRow, Entity
from rel.weights.errors import UserError

TAGGED = "<e1>Bees</e1> make <e2>wax</e2>."
ROW = {"text": TAGGED, "label": "makes"}


class NAType:
    pass


class Dataset(list):
    def with_format(self, kind):
        return self


class Doc:
    text = "Bees make wax."
    ents = (SimpleNamespace(start_char=10, end_char=13, label_="STUFF", text="wax"),)


@pytest.mark.parametrize(
    "value", [TAGGED, ROW, [ROW], (TAGGED,), np.array([TAGGED]), [namedtuple("Row", ROW)(**ROW)]]
)
def test_one_row_in_any_wrapping(value):
    (row,) = memory_rows(value)
    assert (row.id, row.where, row.text) == ("1", "row 1", "Bees make wax.")


def test_a_batch_of_columns():
    rows = memory_rows({"text": [TAGGED] * 2, "label": ["x", "y"]})
    assert [row.label for row in rows] == ["x", "y"]


def test_rows_are_read_lazily_and_a_bad_one_spoils_no_other():
    assert [row.id for row in islice(memory_rows(repeat(ROW)), 2)] == ["1", "2"]
    assert [isinstance(row, BadRow) for row in memory_rows([7, ROW])] == [True, False]


def test_a_path_or_a_files_name_is_read(tmp_path):
    path = tmp_path / "my rows.tsv"
    path.write_text(f"makes\t{TAGGED}")
    assert [row.label for value in (path, str(path)) for row in memory_rows(value)] == ["makes"] * 2
    with path.open() as file:
        assert [row.label for row in memory_rows(file)] == ["makes"]


def test_a_data_frame_with_gaps_and_numpy_values():
    spans = [{"start": np.int64(n), "end": np.float32(n + 1)} for n in (0, 1)]
    cells = [
        (TAGGED, np.nan, NAType(), None, np.float64(1)),
        (np.nan, np.array(["Bees", "wax"]), *spans, np.float32("nan")),
    ]
    frame = SimpleNamespace(
        columns=["text", "tokens", "e1", "e2", "label"], itertuples=lambda index, name: cells
    )
    rows = [(row.text, row.label) for row in memory_rows(frame)]
    assert rows == [("Bees make wax.", "1"), ("Bees wax", None)]


def test_a_dataset_with_class_labels_and_lists_kept_as_columns():
    names = SimpleNamespace(int2str=["A", "B"].__getitem__)
    entities = {"start": [0, 1], "end": [1, 2], "type": [1, 0]}
    passage = {"tokens": ["a", "b"], "entities": entities, "relations": {"e1": [], "label": []}}
    data = Dataset([ROW | {"label": 1}, ROW | {"label": -1}, passage])
    data.features = {"label": names, "entities": {"type": SimpleNamespace(feature=names)}}
    first, second, third = memory_rows(data)
    assert (first.label, second.label) == ("B", None)
    assert (third.entities, third.relations) == ([Entity(0, 1, "B"), Entity(2, 3, "A")], [])


def test_spacy_docs():
    for value in Doc(), [Doc()]:
        assert [row.entities for row in memory_rows(value)] == [[Entity(10, 13, "STUFF")]]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "not NoneType"),
        (TAGGED.encode(), "not bytes"),
        ({TAGGED}, "not set"),
        ({"train": [ROW], "test": [ROW]}, "give the rows of one"),
        ("missing.jsonl", "No such file"),
    ],
)
def test_anything_else_is_refused(value, message):
    with pytest.raises(UserError, match=message):
        list(memory_rows(value))
