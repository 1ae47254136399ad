"""SciERC (Luan, He, Ostendorf and Hajishirzi, 2018): 500 abstracts in DyGIE's form."""

from pathlib import Path

from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import SPLITS, Source, file_source

FILES = pinned(
    "JerryHao2001/thesis-tanl/79612fe4a2cfbd5a53b928c5224b7742a7a1515d/data/scierc",
    {
        "train.json": "a1e656c4de5d5552c1fba0e5416ad10541e711e0723cec71ffa11179aa33060d",
        "dev.json": "56e16fa779f8315ad49826223c206803022f9a2148f8dc14ba8436748cca0a8a",
        "test.json": "82aaf0bf709c4da8bcaf28463e18fc6671eb7fe739f7312226dc18f3efff9989",
    },
)


def open_set(name: str, root: Path) -> Source:
    files = dict(zip(SPLITS, ensure_files(root / name, FILES), strict=True))
    return file_source(name, files, symmetric=("COMPARE", "CONJUNCTION"))
