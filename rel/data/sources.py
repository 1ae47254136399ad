"""What `--data` names: the rows of each split of a named set, a folder, a file or memory."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rel.data.fields import shown
from rel.data.files import files_read, read_rows
from rel.data.formats.brat import annotation_files
from rel.data.memory import is_split_mapping, memory_rows, named_path
from rel.data.sets import NAMED_SETS
from rel.data.split_files import SPLIT_NAMES, find_split_files
from rel.example import Row
from rel.weights.errors import UserError
from rel.weights.storage import cache_folder

Reader = Callable[[], Iterable[Row]]

SPLITS = tuple(SPLIT_NAMES)


@dataclass(frozen=True)
class Source:
    """Splits are read only when asked for. A single file is a `train` split alone."""

    name: str
    splits: Mapping[str, Reader]  # in the order train, dev, test
    metric: str = "micro"
    single_file: bool = False
    is_named: bool = False
    negative: str | None = None  # where the set itself says which
    symmetric: tuple[str, ...] = ()
    skips_bad_rows: bool = False  # the published files have some, which need no flag
    files: tuple[Path, ...] = ()  # all that it reads, which no output may overwrite


def data_root(data_dir: str | Path | None = None) -> Path:
    return Path(data_dir or os.environ.get("REL_DATA") or cache_folder() / "data").expanduser()


def file_source(name: str, paths: Mapping[str, Path], **facts: Any) -> Source:
    """From a file or a brat folder for each split. `facts` are the other fields of a Source."""
    corpus = list(paths.values())
    splits = {split: partial(read_rows, path, corpus=corpus) for split, path in paths.items()}
    files = tuple(file for path in paths.values() for file in files_read(path))
    return Source(name, splits, files=files, **facts)


def find_source(data: object, data_dir: str | Path | None = None) -> Source:
    """`data` is a set's name, a path, rows in memory, or a mapping from splits to rows or paths."""
    if not isinstance(data, str | os.PathLike):
        return _memory_source(data)
    data = os.fspath(data)
    path = Path(data).expanduser()
    exists = data == "-" or (data and os.path.exists(path))  # noqa: PTH110 (it never raises)
    if (name := data if exists else data.lower()) in NAMED_SETS:
        module = import_module(f"rel.data.sets.{NAMED_SETS[name]}")
        return replace(module.open_set(name, data_root(data_dir)), is_named=True)
    if not exists:
        raise UserError(f"{data}: no such file or folder; the named sets: {', '.join(NAMED_SETS)}")
    if path.is_dir():
        if paths := find_split_files(path):
            return file_source(path.resolve().name, paths)
        if not annotation_files(path):
            raise UserError(
                f"{data}: the folder has no train, dev or test file (such as train.jsonl), "
                "and no brat files"
            )
    name = "stdin" if data == "-" else path.resolve().stem
    return file_source(name, {"train": path}, single_file=True)


def _memory_source(data: Any) -> Source:
    """Rows are read at once, since a generator can be read only once."""
    if not is_split_mapping(data):
        return Source("rows", {"train": list(memory_rows(data)).copy}, single_file=True)
    keys = {split: [k for k in data if str(k).lower() in SPLIT_NAMES[split]] for split in SPLITS}
    if sum(map(bool, keys.values())) < len(data):
        raise UserError(
            f"the splits are {shown(list(data))}; give at most one each of train, dev "
            "(or validation) and test"
        )
    splits = {
        split: list(memory_rows(data[key], name=f"{key} row")).copy
        for split in SPLITS
        for key in keys[split]
    }
    paths = filter(None, map(named_path, data.values()))
    return Source("rows", splits, files=tuple(file for path in paths for file in files_read(path)))
