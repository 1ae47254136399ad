import pytest

from rel.data.sources import find_source
from rel.weights.errors import UserError

ROW = {"text": "<e1>Bees</e1> make <e2>wax</e2>.", "label": "makes"}


@pytest.fixture
def splits(tmp_path):
    def splits(names):
        for name in names.split():
            (tmp_path / name).touch()
        source = find_source(tmp_path)
        return " ".join(f"{s}={f.name}" for s, f in zip(source.splits, source.files, strict=True))

    return splits


@pytest.mark.parametrize(
    ("names", "expected", "said"),
    [
        ("trainset.csv testSet.csv README.txt", "train=trainset.csv test=testSet.csv", ""),
        ("semeval_train.txt myDevData.txt", "train=semeval_train.txt dev=myDevData.txt", ""),
        ("train.csv eval.csv", "train=train.csv test=eval.csv", "taken as the test split"),
        ("eval.csv test.csv", "dev=eval.csv test=test.csv", "taken as the dev split"),
        ("dev.csv eval.csv test.csv", "dev=dev.csv test=test.csv", "not used: eval.csv"),
        ("train.csv gold.csv train_old.csv", "train=train.csv", "not used: gold.csv, train_old"),
        ("x_train.json x_train_dev.json", "train=x_train.json", "not used: x_train_dev.json"),
        (
            "train.csv train.xlsx test.xlsx",
            "train=train.csv test=test.xlsx",
            "not used: train.xlsx",
        ),
    ],
)
def test_no_file_of_a_folder_is_passed_over_quietly(splits, caplog, names, expected, said):
    assert splits(names) == expected
    assert said in caplog.text if said else not caplog.text


@pytest.mark.parametrize("other", ["train_part2.csv", "train2.csv", "train.jsonl", "training.csv"])
def test_two_files_for_one_split_are_refused(splits, other):
    with pytest.raises(UserError, match="could be the train split"):
        splits(f"train.csv {other}")


def test_a_generator_is_a_single_split_that_can_be_read_again():
    source = find_source(ROW for _ in range(3))
    assert source.single_file
    assert [len(list(source.splits["train"]())) for _ in range(2)] == [3, 3]


def test_a_mapping_of_splits(tmp_path):
    (path := tmp_path / "a.txt").write_text(ROW["text"])
    source = find_source({"test": path, "validation": [ROW], "train": [ROW]})
    places = {split: next(iter(read())).where for split, read in source.splits.items()}
    assert list(places.values()) == ["train row 1", "validation row 1", f"{path}:1"]
    assert (list(places), source.files) == (["train", "dev", "test"], (path,))
    with pytest.raises(UserError, match="at most one each"):
        find_source({"train": [ROW], "extra": [ROW]})
