"""What `--data` names: the rows of each split of a named set, a folder or a file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rel.data import brat, crossre, pins, semeval2018, tacred
from rel.data.download import Pinned, ensure_files
from rel.data.files import SUFFIXES, read_rows
from rel.data.rows import Row
from rel.example import Example
from rel.weights.errors import UserError
from rel.weights.storage import cache_folder

Reader = Callable[[], Iterable[Row]]

_SPLIT_NAMES = {
    "train": {"train", "training"},
    "dev": {"dev", "val", "valid", "validation", "development"},
    "test": {"test", "testing"},
}


@dataclass(frozen=True)
class Source:
    """Splits are read only when asked for. A single file is a `train` split alone."""

    name: str
    splits: dict[str, Reader]  # in the order train, dev, test
    metric: str = "micro"
    single_file: bool = False


def data_root(data_dir: Path | None = None) -> Path:
    return Path(data_dir or os.environ.get("REL_DATA") or cache_folder() / "data").expanduser()


def find_source(data: str, data_dir: Path | None) -> Source:
    root = data_root(data_dir)
    if data in NAMED_SETS:
        return NAMED_SETS[data](root)
    path = Path(data).expanduser()
    if data != "-" and not (data and os.path.exists(path)):  # noqa: PTH110 (it never raises)
        if data.lower() in NAMED_SETS:
            return NAMED_SETS[data.lower()](root)
        raise UserError(f"{data}: no such file or folder; the named sets: {', '.join(NAMED_SETS)}")
    if path.is_dir():
        if splits := _split_files(path):
            return Source(path.resolve().name, splits)
        if not brat.annotation_files(path):
            raise UserError(
                f"{data}: the folder has no train, dev or test file (such as train.jsonl), "
                "and no brat files"
            )
    name = "stdin" if data == "-" else path.resolve().stem
    return Source(name, {"train": partial(read_rows, path)}, single_file=True)


def _split_files(folder: Path) -> dict[str, Reader]:
    """Files or brat folders called `train` or, failing that, with the word in their name."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from None
    entries = [
        path
        for path in entries
        if (path.is_dir() or path.suffix.lower() in SUFFIXES)
        and not path.with_suffix(".ann").exists()  # a brat document, whatever it is called
    ]
    splits: dict[str, Reader] = {}
    for split, names in _SPLIT_NAMES.items():
        found = [path for path in entries if path.stem.lower() in names] or [
            path for path in entries if names & set(re.split("[^a-z]+", path.stem.lower()))
        ]
        if len(found) > 1:
            listed = " and ".join(path.name for path in found[:2])
            raise UserError(f"{folder}: both {listed} could be the {split} split; keep one")
        if found:
            entries.remove(found[0])
            splits[split] = partial(read_rows, found[0])
    return splits


def _sample(root: Path) -> Source:
    return Source("sample", _split_files(Path(__file__).with_name("sample")))


def _semeval2010(root: Path) -> Source:
    folder = root / "semeval2010"
    ensure_files(folder, pins.SEMEVAL2010)
    train, test = (partial(read_rows, folder / file.name) for file in pins.SEMEVAL2010)
    return Source("semeval2010", {"train": train, "test": test}, "semeval2010")


def _semeval2018(name: str, training: list[str], test: str, root: Path) -> Source:
    folder = root / "semeval2018"
    ensure_files(folder, pins.SEMEVAL2018 + pins.SEMEVAL2018_KEYS)
    splits: dict[str, Reader] = {
        "train": partial(semeval2018.read_training, folder, training),
        "test": partial(semeval2018.read_test, folder, test),
    }
    return Source(name, splits, "semeval2018")


def _crossre(root: Path) -> Source:
    folder = root / "crossre"
    ensure_files(folder, pins.CROSSRE)

    def read(split: str) -> Iterator[Row]:
        for file in pins.CROSSRE:
            if file.name.endswith(f"-{split}.json"):
                yield from crossre.read_examples(folder / file.name)

    return Source("crossre", {split: partial(read, split) for split in _SPLIT_NAMES})


def _tacred(name: str, patches: list[Pinned], root: Path) -> Source:
    folder = root / "tacred"
    if missing := [f"{s}.json" for s in _SPLIT_NAMES if not (folder / f"{s}.json").is_file()]:
        raise UserError(
            "TACRED is licensed and cannot be downloaded. Get LDC2018T24 from the Linguistic Data "
            f"Consortium (https://catalog.ldc.upenn.edu/LDC2018T24) and put {', '.join(missing)} "
            f"from its data/json folder in {folder}, or name another place with --data-dir"
        )
    ensure_files(root / name, patches)

    def read(split: str) -> Iterator[Row]:
        rows = read_rows(folder / f"{split}.json")
        for patch in patches:
            if patch.name.startswith(split):
                rows = _relabelled(rows, root / name / patch.name, keep_others=name == "tacrev")
        return rows

    return Source(name, {split: partial(read, split) for split in _SPLIT_NAMES}, "tacred")


def _relabelled(rows: Iterable[Row], patch: Path, keep_others: bool) -> Iterator[Row]:
    labels = tacred.read_patch(patch)
    for row in rows:
        if row.id in labels and isinstance(row, Example):
            yield replace(row, label=labels.pop(row.id))
        elif keep_others:
            yield row
    if labels:
        raise UserError(
            f"{patch}: {len(labels):,} of its ids, such as {next(iter(labels))!r}, are not in the "
            "TACRED file; it needs the LDC's whole file, unchanged"
        )


NAMED_SETS: dict[str, Callable[[Path], Source]] = {
    "sample": _sample,
    "semeval2010": _semeval2010,
    "semeval": _semeval2010,
    "semeval2018": partial(_semeval2018, "semeval2018", ["1.1", "1.2"], "1.1"),
    "semeval2018-1.1": partial(_semeval2018, "semeval2018-1.1", ["1.1"], "1.1"),
    "semeval2018-1.2": partial(_semeval2018, "semeval2018-1.2", ["1.1", "1.2"], "1.2"),
    "tacred": partial(_tacred, "tacred", []),
    "tacrev": partial(_tacred, "tacrev", pins.TACREV),
    "retacred": partial(_tacred, "retacred", pins.RETACRED),
    "crossre": _crossre,
}
