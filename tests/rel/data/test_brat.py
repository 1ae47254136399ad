import pytest

from rel.data.files import read_rows
from rel.data.sources import find_source
from rel.example import BadRow, Entity

TEXT = "Bees make wax and moths eat it."
ENTITIES = "T1\tA 0 4\tBees\nT2\tB 10 13\twax\nT3\tA 18 23\tmoths\n"


@pytest.fixture
def save(tmp_path):
    def save(annotations, text=TEXT, name="doc"):
        path = tmp_path / f"{name}.ann"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(annotations.encode())
        if text:
            path.with_suffix(".txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def only(path, gold=True):
    (row,) = read_rows(path, gold)
    return row


@pytest.mark.parametrize("spelling", ["good honey", "goodhoney"])
def test_carriage_returns_count_and_fragments_are_spanned(save, spelling):
    path = save(
        f"R1\tmakes Arg2:T2 Arg1:T1\t\nT1\tAnimal 5 9\tBees\nT2\tFood 15 19;24 29\t{spelling}\n"
        "#1\tAnnotatorNotes T1\tsure\nA1\tNegated T1\nT3\tAnimal 5 9\tBees\n",
        "Hi.\r\nBees make good raw honey.",
    )
    passage = only(path)
    assert passage.entities == [Entity(5, 9, "Animal"), Entity(15, 29, "Food")]
    assert (passage.id, passage.document, passage.relations) == ("doc", "doc", [(0, 1, "makes")])
    assert only(path.parent) == passage


@pytest.mark.parametrize(
    ("before", "start"),
    [("\ufeff", 1), ("\ufeff", 0), ("a\r\n", 3), ("a\r\n", 2), ("🐝 ", 2), ("🐝 ", 3)],
)
def test_an_entitys_text_settles_how_characters_were_counted(save, before, start):
    passage = only(save(f"T1\tA {start} {start + 4}\tBees", before + TEXT))
    assert passage.entities == [Entity(len(before), len(before) + 4, "A")]


def test_roles_follow_the_configuration(save, tmp_path):
    (tmp_path / "annotation.conf").write_text(
        "[relations]\n# a, b\nmakes\tMaker:A, Made:B|A\n"
        "near\tArg1:A, Arg2:A, <REL-TYPE>:symmetric-transitive\n[events]\nmakes Made:B, Maker:A"
    )
    lines = "R1\tmakes Made:T2 Maker:T1\nR2\tnear Arg1:T1 Arg2:T3\nR3\tnear Arg1:T3 Arg2:T1"
    passage = only(save(ENTITIES + lines, name="part/doc"))
    assert (passage.relations, passage.symmetric) == ([(0, 1, "makes"), (0, 2, "near")], ("near",))


def test_without_it_all_splits_take_the_usual_order(save, tmp_path, caplog):
    save(ENTITIES + "R1\tmakes Maker:T1 Made:T2\nR2\tmakes Maker:T3 Made:T2", name="train/a")
    save(ENTITIES + "R1\tmakes Made:T2 Maker:T1", name="test/a")
    (passage,) = find_source(tmp_path).splits["test"]()
    assert passage.relations == [(0, 1, "makes")]
    assert "Maker is taken as e1" in caplog.text


def test_an_equivalence_relates_all_its_members(save):
    passage = only(save(ENTITIES + "*\tsame T1 T2 T3\n*\tsame T2 T1"))
    assert passage.relations == [(0, 1, "same"), (0, 2, "same"), (1, 2, "same")]
    assert passage.symmetric == ("same",)


def test_an_event_stands_for_its_trigger(save, caplog):
    lines = "R1\tgives Arg1:E1 Arg2:T2\nE1\tAct:T4 Agent:T1\nT4\tAct 5 9\tmake"
    assert only(save(ENTITIES + lines)).relations == [(3, 1, "gives")]
    assert "the arguments of 1 event(s) are not read" in caplog.text


def test_entities_of_one_span_may_be_related(save):
    assert only(save(ENTITIES + "T4\tB 0 4\tBees\nR1\tis Arg1:T4 Arg2:T1")).relations == [
        (3, 0, "is")
    ]


def test_a_bad_relation_spoils_one_document_and_no_prediction(save, tmp_path):
    path = save(ENTITIES + "R1\tmakes Arg1:T1 Arg2:T9\nR2\tbroken", name="a")
    save(ENTITIES, name="b")
    bad, good = read_rows(tmp_path)
    assert bad == BadRow("a", f"{path}:4", "'T9' is not an entity of this file", ("makes",))
    assert (good.relations, only(path, gold=False).entities) == ([], good.entities)


def test_a_text_with_no_annotations_is_reported(save, tmp_path, caplog):
    save(ENTITIES)
    (tmp_path / "other.txt").write_text(TEXT)
    assert only(tmp_path).id == "doc"
    assert "1 .txt file(s) with no .ann" in caplog.text


@pytest.mark.parametrize(
    ("text", "annotations", "place", "cause"),
    [
        ("A " + TEXT, ENTITIES, "ann:1", "T1 covers 'A Be'"),
        (TEXT, ENTITIES + "T1\tB 0 4\tBees", "ann:4", "T1 is defined twice"),
        (TEXT, "T1\tA 0\tBees", "ann:1", "not a brat annotation"),
        (b"Caf\xe9", "", "txt", "the encoding is not UTF-8"),
        (None, "", "txt", "No such file"),
    ],
)
def test_bad_documents(save, text, annotations, place, cause):
    bad = only(save(annotations, text))
    assert bad.where.endswith(place) and bad.cause.startswith(cause)
