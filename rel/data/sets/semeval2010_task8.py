"""SemEval-2010 Task 8 (Hendrickx et al.): sentences with one pair of nominals each."""

from pathlib import Path

from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import Source, file_source

FILES = pinned(
    "sahitya0000/Relation-Classification/8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus",
    {
        "SemEval2010_task8_training/TRAIN_FILE.TXT": (
            "c22fee88957d245a4b1650c6743eb8c594dcdeffc6a2aa1fa6cced059eebf0e3"
        ),
        "SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT": (
            "9ec7a35d5582b4da0fb72aa55a6121bc414ade573459e1dcf68bf189f8c18ae8"
        ),
    },
)


def open_set(name: str, root: Path) -> Source:
    train, test = ensure_files(root / "semeval2010", FILES)
    return file_source("semeval2010", {"train": train, "test": test}, metric="semeval2010")
