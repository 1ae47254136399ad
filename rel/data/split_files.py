"""Which of a folder's files are its train, dev and test splits. No other is passed over quietly."""

import logging
import re
from pathlib import Path

from rel.data.files import BINARY_SUFFIXES, SUFFIXES
from rel.data.formats.brat import annotation_files
from rel.weights.errors import UserError

SPLIT_NAMES = {
    "train": ("train", "training"),
    "dev": ("dev", "val", "valid", "validation", "development", "devel"),
    "test": ("test", "testing", "tests", "heldout", "holdout"),
}
_NAMES = SPLIT_NAMES | {"eval": ("eval", "evaluation")}  # which serves as either of the last two
_FILLERS = ("", "set", "data", "dataset", "split", "file")
_SPLIT_OF = {name + end: s for s, names in _NAMES.items() for name in names for end in _FILLERS}
_PART_WORDS = {"part", "pt", "shard", "chunk", "batch", "of", "extra", "more", *"abcdef"}
_NOT_DATA = re.compile("readme|licen[cs]e|copying|notice|changelog|requirements", re.IGNORECASE)
_MAX_LISTED = 10

log = logging.getLogger("rel")


def find_split_files(folder: Path) -> dict[str, Path]:
    """In the order train, dev, test. A split may be a folder of brat files."""
    entries = _data_entries(folder)
    found: dict[str, Path] = {}
    for split in _NAMES:
        if split == "eval" and {"dev", "test"} <= found.keys():
            break
        free = [path for path in entries if path not in found.values()]
        if path := _chosen(folder, split, [path for path in free if split in _splits(path)]):
            found[split] = path
    if path := found.pop("eval", None):
        split = "dev" if "test" in found else "test"
        found[split] = path
        log.warning("%s is taken as the %s split.", path, split)
    unused = [path for path in entries if path not in found.values()]
    if not found:  # then the folder is one brat corpus, or no data at all
        unused = [
            path
            for path in unused
            if not path.is_dir() and path.suffix.lower() not in (".ann", ".txt")
        ]
        unused = unused if annotation_files(folder) else []
    if unused:
        names = ", ".join(path.name for path in unused[:_MAX_LISTED])
        more = f" and {len(unused) - _MAX_LISTED} more" * (len(unused) > _MAX_LISTED)
        log.warning(
            "%s: not used: %s%s. A split is one file, named train, dev or test.",
            folder,
            names,
            more,
        )
    return {split: found[split] for split in SPLIT_NAMES if split in found}


def _data_entries(folder: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from None

    def holds_data(path: Path) -> bool:
        if path.is_dir():
            return path.name.lower() in _SPLIT_OF or bool(annotation_files(path))
        if path.suffix.lower() == ".txt" and path.with_suffix(".ann").exists():
            return False
        known = path.suffix.lower() in SUFFIXES + BINARY_SUFFIXES
        return (known or path.name.lower() in _SPLIT_OF) and not _NOT_DATA.match(path.name)

    return list(filter(holds_data, paths))


def _words(path: Path) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", path.stem).lower())


def _splits(path: Path) -> set[str]:
    """The splits that a name speaks of. A brat document is none, whatever it is called."""
    words = [] if path.suffix.lower() == ".ann" else [*_words(path), "".join(_words(path))]
    splits = {_SPLIT_OF[word] for word in words if word in _SPLIT_OF}
    is_eval = "eval" in splits and "semeval" not in path.stem.lower()
    return splits - {"eval"} or ({"eval"} if is_eval else set())


def _chosen(folder: Path, split: str, paths: list[Path]) -> Path | None:
    """Two files are refused if they are equally good, or look like parts of one split."""
    paths = [path for path in paths if path.suffix.lower() not in BINARY_SUFFIXES] or paths
    alone = [path for path in paths if len(_splits(path)) == 1]
    paths = alone or (paths if split == "train" else [])  # train_dev.json serves only for training
    if any(path.stem.lower() in _SPLIT_OF for path in paths):
        plain = _SPLIT_OF.keys() | _PART_WORDS | set(_FILLERS)
        paths = [path for path in paths if plain.issuperset(_words(path))]
    if len(paths) > 1:
        raise UserError(
            f"{folder}: both {paths[0].name} and {paths[1].name} could be the {split} split; "
            "keep one, or join them"
        )
    return paths[0] if paths else None
