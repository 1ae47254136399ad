"""Public files, downloaded once from pinned addresses and checked by sha256."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rel.weights.errors import UserError
from rel.weights.storage import file_hash, replacing

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30
_MAX_BYTES = 50_000_000  # far above the largest pinned file


@dataclass(frozen=True, slots=True)
class Pinned:
    origin: str  # repository/commit/path
    sha256: str
    name: str  # in the set's folder

    @property
    def url(self) -> str:
        return f"{HOST}/{self.origin}"


def pinned(base: str, hashes: dict[str, str]) -> list[Pinned]:
    """Files by their paths under `base`. Each keeps its published name."""
    return [Pinned(f"{base}/{path}", sha256, Path(path).name) for path, sha256 in hashes.items()]


def ensure_files(folder: Path, files: Sequence[Pinned]) -> tuple[Path, ...]:
    """The files' paths, after downloading those that `folder` lacks."""
    missing = [file for file in files if not (folder / file.name).is_file()]
    for index, file in enumerate(missing):
        logging.getLogger("rel").info("Downloading %s to %s", file.name, folder)
        try:
            content = _fetch(file.url)
        except OSError as error:
            addresses = "".join(f"\n  {file.name}: {file.url}" for file in missing[index:])
            raise UserError(
                f"{file.name} could not be downloaded ({getattr(error, 'reason', error)}). Put "
                f"these files in {folder}, or name another place with --data-dir:{addresses}"
            ) from None
        with replacing(folder / file.name) as scratch:
            scratch.write_bytes(content)
            if (found := file_hash(scratch)) != file.sha256:
                raise UserError(
                    f"{file.url}: the download's sha256 is {found}, not {file.sha256}; "
                    "it was not kept"
                )
    return tuple(folder / file.name for file in files)


def _fetch(url: str) -> bytes:
    # These imports take longer than reading a small file does.
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return response.read(_MAX_BYTES)
    except HTTPException as error:
        raise OSError(repr(error)) from None
