"""The shipped set with typed entities and their relations: model-written and model-labelled."""

from pathlib import Path

from rel.data.sources import Source, file_source


def open_set(name: str, root: Path) -> Source:
    folder = Path(__file__).parents[1] / "sample_documents"
    return file_source(name, {split: folder / f"{split}.jsonl" for split in ("train", "test")})
