"""Detect the encoding of a text file and convert it to UTF-8, which pandas reads fastest."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import charset_normalizer
import numpy as np

from sevgui.errors import InputError
from sevgui.progress import ProgressCallback

_BLOCK_SIZE = 1 << 18


def detect_encoding(path: Path, code_page: str) -> str:
    """Return "utf-8", "utf-16" or `code_page`, whichever decodes the file. Raise InputError if none does."""
    # A table is not natural language, so these arguments all but disable the library's language heuristics.
    candidates = ["utf_8", "utf_16", code_page]
    match = charset_normalizer.from_bytes(
        _read_encoding_sample(path),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=candidates,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError("it is not a table, or its code page is unusual. If it is text, give its encoding.")
    return match.encoding.replace("_", "-")


def _read_encoding_sample(path: Path) -> bytes:
    """Return a sample starting at the first non-ASCII block. Decoding the whole file would block the GUI."""
    with path.open("rb") as file:
        while (block := file.read(_BLOCK_SIZE)) and block.isascii():
            pass
        sample = block + file.read(8 * _BLOCK_SIZE)
        if not file.read(1):
            return sample
    # Truncate at a line end and an even length, so that no character is split.
    return sample[: (max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1) // 2 * 2 or None]


@dataclass(frozen=True)
class Utf8File:
    """A UTF-8 text file. `temp_directory` receives converted copies of it."""

    path: Path
    temp_directory: Path

    @classmethod
    def from_chunks(cls, chunks: Iterable[str], temp_directory: Path) -> Self:
        """Write `chunks` to a new file in `temp_directory`."""
        path = temp_directory / f"text {len(list(temp_directory.iterdir()))}"
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(chunks)
        return cls(path, temp_directory)

    @classmethod
    def from_encoded_file(
        cls, path: Path, encoding: str, temp_directory: Path, progress: ProgressCallback
    ) -> Self:
        """Copy the file at `path` to UTF-8 with uniform line endings."""

        def iter_chunks() -> Iterator[str]:
            with path.open(encoding=encoding) as file:
                while chunk := file.read(_BLOCK_SIZE):
                    progress(0.1, "Opening the file")
                    yield chunk

        return cls.from_chunks(iter_chunks(), temp_directory)

    def iter_lines(self, max_lines: int | None = None) -> Iterator[str]:
        """Yield up to `max_lines` lines with their original line endings."""
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            yield from islice(file, max_lines)

    def count_characters(self, *characters: str, skip_lines: int = 0) -> list[int]:
        """Return the number of occurrences of each ASCII character after the first `skip_lines` lines."""
        counts = [0] * len(characters)
        block = np.empty(_BLOCK_SIZE, dtype=np.uint8)
        with self.path.open("rb") as file:
            for _ in range(skip_lines):
                file.readline()
            while byte_count := file.readinto(block.data):
                for index, character in enumerate(characters):
                    counts[index] += int(np.count_nonzero(block[:byte_count] == ord(character)))
        return counts
