"""CoNLL04 (Roth and Yih, 2004), in the split of Gupta et al. (2016) and SpERT's form."""

from pathlib import Path

from rel.data.sets.download import Pinned, ensure_files
from rel.data.sources import SPLITS, Source, file_source

_BASE = "Coopercoppers/PFN/6173b3e6b048d1307766ee5d2f8178b30d6675b2/data/CONLL04"
_HASHES = {
    "train": "65c52d5b6134c72c44277c74c5ecb354bf33aa352fc7b856edf6bda0bb436eea",
    "dev": "3965a5110a79671fb74a78c0fd0113c4da6583c3833bd418c1ca414bb491e010",
    "test": "347f45cf181b5641d2373248a1af0592954415234f72536835dde1df1b504556",
}
FILES = [  # under SpERT's names, so that its users' folders serve
    Pinned(f"{_BASE}/{split}_triples.json", sha256, f"conll04_{split}.json")
    for split, sha256 in _HASHES.items()
]


def open_set(name: str, root: Path) -> Source:
    return file_source(name, dict(zip(SPLITS, ensure_files(root / name, FILES), strict=True)))
