"""Files that are whole or absent, and messages for the ones that are damaged."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rel.weights.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

BLOCK_BYTES = 4096


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rel"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only once it is wholly on disk."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path}: cannot be written, as it is not a regular file")
    target = path.resolve()  # a link keeps pointing at it
    scratch = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{path}: not valid JSON: {error}") from None


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode  # safetensors would leave the file to its owner alone
        try:
            save_file({name: t.contiguous() for name, t in tensors.items()}, scratch)
        except SafetensorError as error:
            raise OSError(str(error)) from None
        scratch.chmod(mode)


def read_tensors(path: Path) -> dict[str, Tensor]:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise UserError(f"{path}: the weights are missing or damaged ({error})") from None


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def digest(value: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def checksum(content: Any) -> str:
    """Of a NumPy array. Summing each block first finds damage as fast as memory can be read."""
    octets = content.reshape(-1).view("uint8")
    whole = len(octets) - len(octets) % BLOCK_BYTES
    sums = octets[:whole].view("<u8").reshape(-1, BLOCK_BYTES // 8).sum(1)
    return hashlib.sha256(sums.tobytes() + octets[whole:].tobytes()).hexdigest()


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Of those files that are there and not empty."""
    import numpy as np

    paths = (folder / name for name in names)
    return {
        p.name: checksum(np.memmap(p, mode="r")) for p in paths if p.is_file() and p.stat().st_size
    }


def check_files(folder: Path, expected: Mapping[str, str]) -> None:
    found = checksums(folder, expected)
    for name in expected:
        if found.get(name) != expected[name]:
            raise UserError(
                f"{folder / name}: the file is missing or damaged, as it does not match its "
                "checksum; copy the folder again"
            )


def check_shapes(
    found: Mapping[str, Tensor], expected: Mapping[str, Tensor], source: object
) -> None:
    """Refuse weights that do not fill a model exactly."""
    problems = {
        "missing": expected.keys() - found.keys(),
        "unexpected": found.keys() - expected.keys(),
        "wrongly shaped": {
            n for n in found if n in expected and found[n].shape != expected[n].shape
        },
    }
    for problem, names in problems.items():
        if names:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise UserError(f"{source}: {problem} tensors: {', '.join(sorted(names)[:3])}{more}")
