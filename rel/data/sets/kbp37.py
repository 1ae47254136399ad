"""KBP37 (Zhang and Wang, 2015), in SemEval-2010's form. 146 items have an empty entity."""

from pathlib import Path

from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import SPLITS, Source, file_source

FILES = pinned(
    "zhangdongxu/kbp37/7d88486ad632a9c6e9fe6adbc2468049e89bc11d",
    {
        "train.txt": "75e12365f6e769f3cd9b186fe6632d4d4c03e0890e3baa683c115dce1f8b2d45",
        "dev.txt": "7768ed8e4cc79485ad90491726a4e4a6fe6da7d25787873fd5b5c87d5bbebe68",
        "test.txt": "e668a2127666d7c46a4519cee9c047b28ad993741eb1c925e5021b3c82b9f664",
    },
)


def open_set(name: str, root: Path) -> Source:
    files = dict(zip(SPLITS, ensure_files(root / name, FILES), strict=True))
    return file_source(
        name, files, metric="directed-macro", negative="no_relation", skips_bad_rows=True
    )
