"""TACRED (Zhang et al., 2017), which is licensed, and the two public patches of its labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from rel.data.files import read_rows
from rel.data.sets.download import ensure_files, pinned
from rel.data.sources import SPLITS, Source
from rel.example import BadRow, Example, Row
from rel.weights.errors import UserError
from rel.weights.storage import read_json

TACREV = pinned(
    "DFKI-NLP/tacrev/2252b8e4b1bce71499ebca2322a894af2b7b3f9e/patch",
    {
        "dev_patch.json": "99002976e733e459d6d11ad45464be4e8cc5cbfe4233bca716a2fad66ee421a4",
        "test_patch.json": "f8816ca47c363f29e37ff5c78186a5a737704e4a14d0dd897023a6e7ab02933f",
    },
)
RETACRED = pinned(
    "gstoica27/Re-TACRED/3e8a1269c0fc59caf64499b3c886b3e1e688aaf9/Re-TACRED",
    {
        "train_id2label.json": "958d5643abccb70642c40d7b421d950a43ba6ed9cd7868944bcb3e3f1851e3cb",
        "dev_id2label.json": "5a733a3dec601e48d08dc2ac0c3d9c00c481ec1bdbd72aa1e9b3bcc81f8489e2",
        "test_id2label.json": "e4ca3b98be56d6485cdf0ddeceb4452c9a4697753f59054ea34dd356a2644a65",
    },
)
_PATCHES = {"tacred": [], "tacrev": TACREV, "retacred": RETACRED}


def open_set(name: str, root: Path) -> Source:
    folder = root / "tacred"
    files = {split: folder / f"{split}.json" for split in SPLITS}
    if missing := [file.name for file in files.values() if not file.is_file()]:
        raise UserError(
            "TACRED is licensed and cannot be downloaded. Get LDC2018T24 from the Linguistic Data "
            f"Consortium (https://catalog.ldc.upenn.edu/LDC2018T24) and put {', '.join(missing)} "
            f"from its data/json folder in {folder}, or name another place with --data-dir"
        )
    patches = ensure_files(root / name, _PATCHES[name])

    def read(split: str) -> Iterator[Row]:
        # Without documents, so that folds stay those of earlier results.
        rows: Iterator[Row] = (
            row if isinstance(row, BadRow) else replace(row, document=None)
            for row in read_rows(files[split])
        )
        for patch in patches:
            if patch.name.startswith(split):
                rows = _relabelled(rows, patch, keep_others=name == "tacrev")
        return rows

    splits = {split: partial(read, split) for split in SPLITS}
    return Source(name, splits, "tacred", files=(*files.values(), *patches))


def _relabelled(rows: Iterable[Row], patch: Path, keep_others: bool) -> Iterator[Row]:
    labels = _read_patch(patch)
    for row in rows:
        if row.id in labels and isinstance(row, Example):
            yield replace(row, label=labels.pop(row.id))
        elif row.id in labels and isinstance(row, BadRow):
            yield replace(row, labels=(labels.pop(row.id),))
        elif keep_others:
            yield row
    if labels:
        raise UserError(
            f"{patch}: {len(labels):,} of its ids, such as {next(iter(labels))!r}, are not in the "
            "TACRED file; it needs the LDC's whole file, unchanged"
        )


def _read_patch(path: Path) -> dict[str, str]:
    """New labels by id, from TACREV's list of records or Re-TACRED's one object."""
    patch = read_json(path)
    try:
        labels = patch if isinstance(patch, dict) else {r["id"]: r["relation"] for r in patch}
        return {record: label.strip() for record, label in labels.items()}
    except (TypeError, KeyError, AttributeError):
        raise UserError(f"{path}: not a patch file; delete it to download it again") from None
