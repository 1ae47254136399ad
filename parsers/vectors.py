"""Word vectors: GloVe text, word2vec text, and word2vec binary (named `*.bin`)."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rel.parsers.textfile import numbered_lines
from rel.weights.errors import UserError

MAX_WIDTH = 10_000
MAX_WORD_BYTES = 1_000
_Row = tuple[int, str, str | bytes]  # its line (in a binary file, its entry), word and numbers


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    table: NDArray[np.float32]  # [words, width]


def read_vectors(path: Path, wanted: Container[str] = (), first: int | None = None) -> Vectors:
    """The file's `first` words (by default all), and any later ones that are `wanted`.

    These files list frequent words first. The file is streamed, and only the rows that are
    kept are converted. A repeated word keeps its first vector.
    """
    rows = _binary_rows(path) if path.suffix.lower() == ".bin" else _text_rows(path)
    kept: dict[str, NDArray[np.float32]] = {}
    for rank, (number, word, numbers) in enumerate(rows):
        if word not in kept and (first is None or rank < first or word in wanted):
            kept[word] = _vector(numbers, f"{path}:{number}")
    if not kept:
        raise UserError(f"{path}: the file has no vector for any word that is needed")
    return Vectors(list(kept), np.stack(list(kept.values())))


def _vector(numbers: str | bytes, where: str) -> NDArray[np.float32]:
    try:
        if isinstance(numbers, bytes):
            vector = np.frombuffer(numbers, "<f4")
        else:
            vector = np.array(numbers.split(), np.float32)
    except ValueError as error:
        raise UserError(f"{where}: expected a word and then numbers: {error}") from None
    if not np.isfinite(vector).all():
        raise UserError(f"{where}: the vector has a value that is not finite")
    return vector


def _text_rows(path: Path) -> Iterator[_Row]:
    width = 0
    for number, line in numbered_lines(path):
        line = line.replace("\t", " ").rstrip(" ")
        if not line:
            continue
        if not width:
            header = _header(line)
            width = header[1] if header else line.count(" ")
            if not width:
                raise UserError(
                    f"{path}:{number}: expected a word and numbers, with spaces between"
                )
            if header:
                continue
        word, _, numbers = line.partition(" ")
        if numbers.count(" ") + 1 != width or not numbers:
            word, *cells = line.rsplit(" ", width)  # GloVe has a few words with spaces in them
            if len(cells) != width or "" in cells or _ends_in_fraction(word):
                found = len(numbers.split())
                raise UserError(
                    f"{path}:{number}: expected {width} numbers with one space between, "
                    f"found {found}"
                )
            numbers = " ".join(cells)
        yield number, word, numbers


def _binary_rows(path: Path) -> Iterator[_Row]:
    try:
        with path.open("rb") as file:
            header = _header(file.readline(100).decode("latin-1"))
            if not header:
                raise UserError(f"{path}:1: a word2vec binary file starts with its count and width")
            count, width = header
            for number in range(1, count + 1):
                word = bytearray()
                while (byte := file.read(1)) not in (b" ", b"") and len(word) < MAX_WORD_BYTES:
                    word += byte
                numbers = file.read(4 * width)
                if byte != b" " or len(numbers) < 4 * width:
                    raise UserError(f"{path}: cut short or damaged at word {number} of {count}")
                # word2vec cuts long words in the middle of a character.
                yield number, word.lstrip(b"\n").decode(errors="replace"), numbers
            if file.read(2).strip():
                raise UserError(f"{path}: more follows the {count} words; is it a text file?")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def _header(line: str) -> tuple[int, int] | None:
    """word2vec's first line: the number of words and their width."""
    cells = line.split()
    if len(cells) == 2 and all(cell.isdecimal() and len(cell) < 12 for cell in cells):
        count, width = map(int, cells)
        return (count, width) if 0 < width <= MAX_WIDTH else None
    return None


def _ends_in_fraction(word: str) -> bool:
    """Tells a row with too many numbers from a word with spaces."""
    whole, point, fraction = word.rpartition(" ")[2].partition(".")
    return bool(point) and (whole.lstrip("-") + fraction).isdecimal()
