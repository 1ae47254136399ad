import json
from collections import Counter

import pytest

from rel.data.datasets import all_examples, build_test, for_training, load_dataset, load_test
from rel.data.settings import DataSettings
from rel.data.sources import find_source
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


def thinned(dataset, ratio):
    return for_training(dataset, DataSettings(data="", negative_ratio=ratio))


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
    assert (
        build_test(find_source(data), DataSettings(data=data), dataset.type_pairs).test
        == dataset.test
    )
    fewer = thinned(load_dataset(data, negative="nil"), 0.5)
    assert labels(fewer.train) == {"lives in": 10, "nil": 5}
    assert labels(fewer.test) == {"lives in": 1, "nil": 2}


@pytest.mark.parametrize(("ratio", "message"), [(1, "needs a negative class"), (0, "above 0")])
def test_thinning_needs_negatives_and_a_ratio(save, ratio, message):
    with pytest.raises(UserError, match=message):
        thinned(load_dataset(save(all=rows("ab" * 5))), ratio)


def test_directed_labels_give_pairs_in_text_order(save):
    dataset = load_dataset(save(all=passages(10, "Hosts(e1,e2)", 2, 0)))
    assert labels(dataset.train) == {"Hosts(e2,e1)": 8, "no_relation": 8}
    assert all(example.e1.start < example.e2.start for example in dataset.train)
    assert dataset.type_pairs == {("PERSON", "CITY"), ("CITY", "PERSON")}


def test_all_examples_keeps_the_order_and_needs_no_labels(save):
    listed, unlisted = passages(2, "x", 2, 0)
    data = save(test=["<e1>a</e1> <e2>b</e2>"], train=[listed, unlisted | {"relations": []}])
    ids = [example.id for example in all_examples(find_source(data))]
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
        ({"all": rows("a" * 9 + "b")}, {}, "'a' holds 90% .* --negative 'a', .* --no-negative"),
        ({"all": rows("01" * 3)}, {}, "'0' holds 50%"),
        ({"all": rows(["false", "false", "true"])}, {}, "'false' holds 67%"),
        ({"all": rows("ab" * 5)}, {"symmetric": "c"}, "--symmetric 'c' is not among the labels"),
        ({"all": rows("ab" * 5)}, {"negative": "a", "no_negative": True}, "contradicts"),
        ({"all": rows(["a", "Other"] * 5)}, {"metric": "semeval2010"}, "not a SemEval-2010 label"),
        ({"all": rows("ab" * 5)}, {"dev_fraction": 1}, "at most 0.9"),
    ],
)
def test_bad_data_is_refused_before_training(save, splits, options, message):
    with pytest.raises(UserError, match=message):
        load_dataset(save(**splits), **options)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(UserError, match=r"semval: no such file or folder.*semeval2010"):
        load_dataset("semval")


@pytest.mark.parametrize("name", ["no relation", "no-relation", "No-rel", "N/A", "NO_RELATION"])
def test_the_plain_spellings_of_no_relation(save, name):
    assert load_dataset(save(all=rows([name] * 9 + ["a"]))).negative == name


def test_no_negative_keeps_every_label_and_only_listed_pairs(save):
    assert load_dataset(save(all=rows(["Other"] * 9 + ["a"])), no_negative=True).negative is None
    dataset = load_dataset(save(all=passages(9) + passages(9, "met", 0, 1)), no_negative=True)
    assert labels(dataset.train + dataset.test) == {"lives in": 9, "met": 9}


def test_the_test_fraction_can_be_nothing_and_is_not_overruled_in_silence(save, caplog):
    data = save(all=rows("ab" * 10))
    assert [len(load_dataset(data, test_fraction=f).test) for f in (0, 0.5)] == [0, 10]
    load_dataset(save(train=rows("ab"), test=rows("a")), test_fraction=0.5)
    assert "--test-fraction is not used" in caplog.text


def test_bad_rows_are_all_counted_and_in_test_stand_in_as_missed(save, caplog):
    bad = [{"text": "<e1></e1> <e2>x</e2>", "label": "a"}] * 11 + [
        {"text": "<e1>a</e1> <e2>b</e2>"}
    ]
    data = save(train=rows(["a", "Other"]) + bad[:1], test=rows("a") + bad)
    with pytest.raises(
        UserError, match=r"(?s)^13 bad rows.*train.jsonl:3: .*test.jsonl:10: .*and 3 more"
    ):
        load_dataset(data)
    dataset = load_dataset(data, skip_bad_rows=True)
    assert dataset.bad_rows == {"train": 1, "test": 12} and "Skipped 13 bad" in caplog.text
    assert labels(x for x in dataset.test if x.skipped) == {"a": 11, "(unreadable)": 1}
    assert len(for_training(dataset, DataSettings(data="")).train) == 2


def test_a_symmetric_relation_is_scored_once_and_trained_in_both_orders(save):
    dataset = load_dataset(
        save(train=passages(4, "met", 1, 0), test=passages(1, "met", 1, 0)), symmetric="met"
    )
    assert [(x.id, x.label) for x in dataset.test] == [("1:0-1", "met"), ("1:1-0", "no_relation")]
    assert labels(for_training(dataset, DataSettings(data="")).train) == {"met": 8}
    directed = rows(["wed(e1,e2)", "wed(e2,e1)", "owns(e1,e2)", "Other"] * 5)
    dataset = load_dataset(save(all=directed), symmetric=["wed"], test_fraction=0)
    assert labels(dataset.train) == {"wed": 10, "owns(e1,e2)": 5, "Other": 5}


def test_the_order_alone_never_gives_a_symmetric_label_away(save):
    def orders(names, **settings):
        data = save(all=rows(names * 5))
        dataset = load_dataset(data, symmetric="wed", test_fraction=0, **settings)
        train = for_training(dataset, DataSettings(data="")).train
        return labels(x for x in train if x.e2.start < x.e1.start)

    assert orders(["wed", "owns", "Other"]) == {"wed": 5, "Other": 10}
    assert orders(["wed", "owns"], no_negative=True) == {}


def test_a_bad_row_is_not_held_out_and_one_without_relations_loses_none(save):
    bad = [{"text": "<e1></e1> <e2>x</e2>", "label": "a"}] * 30
    dataset = load_dataset(save(all=rows(["a", "Other"] * 20) + bad), skip_bad_rows=True)
    assert not any(x.skipped for x in dataset.train + dataset.test)
    empty = {"text": "Ann", "entities": [{"start": 0, "end": 9}], "relations": []}
    dataset = load_test(save(all=[*passages(1), empty]), skip_bad_rows=True)
    assert dataset.bad_rows["test"] == 1 and not any(x.skipped for x in dataset.test)


def test_a_number_names_the_negative_class(save):
    assert load_dataset(save(all=rows([0, 0, 1] * 9)), negative=0).negative == "0"
