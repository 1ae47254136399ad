import json
from collections import Counter

import pytest

from rel.data.datasets import all_examples, load_dataset, load_test, thinned
from rel.weights.errors import UserError


def rows(labels, first=0):
    return [
        {"text": f"<e1>Ann</e1> has <e2>cat</e2> {n}.", "label": label}
        for n, label in enumerate(labels, first)
    ]


def passages(count, label="lives in", e1=0, e2=2):
    entities = [
        {"start": 0, "end": 3, "type": "PERSON"},
        {"start": 8, "end": 11, "type": "PERSON"},
        {"start": 15, "end": 19, "type": "CITY"},
    ]
    relations = [{"e1": e1, "e2": e2, "label": label}]
    return [
        {"text": f"Ann met Bob in Rome {n}.", "entities": entities, "relations": relations}
        for n in range(count)
    ]


@pytest.fixture
def save(tmp_path):
    def save(**splits):
        for name, content in splits.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in content))
        return str(tmp_path / "all.jsonl" if "all" in splits else tmp_path)

    return save


def labels(examples):
    return Counter(example.label for example in examples)


def test_a_single_file_has_a_test_part_held_out(save):
    data = save(all=rows(["owns", "owns ", "is near", "Other"] * 25 + ["rare"]))
    dataset = load_dataset(data)
    assert labels(dataset.test) == {"owns": 10, "is near": 5, "Other": 5}
    assert labels(dataset.train)["rare"] == 1
    assert (dataset.name, dataset.metric, dataset.negative) == ("all", "micro", "Other")
    assert (dataset.dev, dataset.type_pairs) == ([], None)
    with_dev = load_dataset(data, dev_fraction=0.1)
    assert (with_dev.test, len(with_dev.dev), len(with_dev.train)) == (dataset.test, 8, 73)
    assert len(load_test(data).test) == 101


def test_a_folder_with_an_empty_dev_and_no_test(save):
    data = save(my_train=rows("ab" * 10), Validation=[])
    dataset = load_dataset(data, split_seed=3)
    assert (len(dataset.train), dataset.dev, dataset.negative) == (16, [], None)
    assert load_test(data, split_seed=3).test == dataset.test


def test_a_label_seen_only_in_test_is_kept_and_reported(save, caplog):
    dataset = load_dataset(save(train=rows("ab"), test=rows("ac")))
    assert labels(dataset.test) == {"a": 1, "c": 1}
    assert "test.jsonl:2: the label 'c' is not in the training data" in caplog.text


def test_evaluation_reads_only_the_test_file(save):
    dataset = load_test(save(train=[3], test=rows("a")), negative="none")
    assert (dataset.train, len(dataset.test), dataset.negative) == ([], 1, "none")


def test_unlisted_pairs_are_negatives_where_their_types_could_relate(save):
    data = save(train=passages(10), test=passages(1, "lives in", 2, 0))
    dataset = load_dataset(data)
    assert (dataset.negative, dataset.type_pairs) == ("no_relation", {("PERSON", "CITY")})
    assert labels(dataset.train) == {"lives in": 10, "no_relation": 10}
    assert labels(dataset.test) == {"lives in": 1, "no_relation": 2}
    assert load_test(data, type_pairs=dataset.type_pairs).test == dataset.test
    fewer = thinned(load_dataset(data, negative="nil"), 0.5, 0)
    assert labels(fewer.train) == {"lives in": 10, "nil": 5}
    assert labels(fewer.test) == {"lives in": 1, "nil": 2}


@pytest.mark.parametrize(("ratio", "message"), [(1, "needs a negative class"), (0, "above 0")])
def test_thinning_needs_negatives_and_a_ratio(save, ratio, message):
    with pytest.raises(UserError, match=message):
        thinned(load_dataset(save(all=rows("ab" * 5))), ratio, 0)


def test_directed_labels_give_pairs_in_text_order(save):
    dataset = load_dataset(save(all=passages(10, "Hosts(e1,e2)", 2, 0)))
    assert labels(dataset.train) == {"Hosts(e2,e1)": 8, "no_relation": 8}
    assert all(example.e1.start < example.e2.start for example in dataset.train)
    assert dataset.type_pairs == {("PERSON", "CITY"), ("CITY", "PERSON")}


def test_all_examples_keeps_the_order_and_needs_no_labels(save):
    listed, unlisted = passages(2, "x", 2, 0)
    data = save(test=["<e1>a</e1> <e2>b</e2>"], train=[listed, unlisted | {"relations": []}])
    ids = [example.id for example in all_examples(data)]
    assert ids == ["1:2-0", "2:0-1", "2:0-2", "2:1-0", "2:1-2", "2:2-0", "2:2-1", "1"]


def test_brat_folders_as_splits(tmp_path):
    for split in "train", "test":
        (tmp_path / split).mkdir()
        (tmp_path / split / "test.txt").write_text("Bees make honey.")
        (tmp_path / split / "test.ann").write_text(
            "T1\tA 0 4\tBees\nT2\tA 10 15\thoney\nR1\tmakes Arg1:T1 Arg2:T2\n"
        )
    assert labels(load_dataset(str(tmp_path)).test) == {"makes": 1, "no_relation": 1}
    assert len(load_test(str(tmp_path / "train")).test) == 2


@pytest.mark.parametrize(
    ("splits", "options", "message"),
    [
        (
            {"train": rows(["a", "owns"]), "test": rows(["Owns"])},
            {},
            r"test.jsonl:1: the label 'Owns' differs from 'owns' \(.*train.jsonl:2\)",
        ),
        ({"all": rows(["a", " "])}, {}, ":2: the row has no label"),
        ({"all": [{"text": "Bees make honey.", "label": "a"}]}, {}, ":1: the text has no entities"),
        ({"all": [passages(1)[0] | {"relations": None}]}, {}, ":1: the row has no `relations`"),
        ({"all": [r | {"id": 5} for r in rows("ab")]}, {}, ":2: the id '5' is already used at"),
        ({"all": rows("a" * 10)}, {}, "two or more labels"),
        ({"all": []}, {}, "no pairs to train on"),
        ({"all": rows("ab")}, {}, "too few different sentences"),
        ({"train": rows("ab"), "test": []}, {}, "the test file has no pairs"),
        ({"train_a": [], "train_b": []}, {}, "could be the train split"),
        ({"other": []}, {}, "no train, dev or test file"),
        ({"all": rows("ab" * 5)}, {"negative": "c"}, "not among the labels"),
        ({"all": rows(["a(e1,e2)", "b"] * 5)}, {}, "'b' has no direction"),
        ({"all": passages(9, "Other")}, {"negative": "other"}, "not among the labels"),
        ({"all": rows("ab" * 5)}, {"dev_fraction": 1}, "under 1"),
    ],
)
def test_bad_data_is_refused_before_training(save, splits, options, message):
    with pytest.raises(UserError, match=message):
        load_dataset(save(**splits), **options)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(UserError, match=r"semval: no such file or folder.*semeval2010"):
        load_dataset("semval")
