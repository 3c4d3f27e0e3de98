"""Checkpoint files, from which an interrupted simulation resumes.

A file is one line of JSON followed by the rows as little-endian doubles. Its name contains a digest of the
case and the settings, so a different run never modifies it.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.errors import InputError
from sevgui.grid.case import NetworkCase
from sevgui.grid.simulation.simulator import Simulator

_FORMAT_VERSION = 3  # increment when the layout or the values of a row change
_SUFFIX = ".partial"


class Checkpoint:
    """The checkpoint file of one simulation, to which rows are written as they complete."""

    def __init__(self, simulator: Simulator, directory: Path, stem: str) -> None:
        self._simulator = simulator
        self._row_bytes = 8 * simulator.row_width
        request = simulator.request
        case_digest = _compute_digest(simulator.network.case)
        run_digest = _compute_digest(
            (
                case_digest,
                replace(request.sampling, states=1),  # a run may be shortened or extended
                request.state_source,
                simulator.index_names,
                simulator.index_settings,
                simulator.contingencies,
                simulator.prior_outages,
                simulator.recorded_buses,
                simulator.interfaces,
            )
        )
        self.path = directory / f"{stem}.{run_digest}{_SUFFIX}"
        self._header = {"case": case_digest, "row_bytes": self._row_bytes}
        self._data_offset = 0

    def restore_rows(self, rows: FloatArray) -> int:
        """Read the saved rows into the start of `rows` and return their count.

        Create the file if it has none.
        """
        with self._translate_os_errors():
            saved_count = 0
            header = _read_header(self.path)
            if header and header.row_bytes == self._row_bytes:
                self._data_offset = header.data_offset
                with self.path.open("rb") as file:
                    file.seek(self._data_offset)
                    saved_count = file.readinto(rows.data.cast("B")) // self._row_bytes
                # After a power failure, a file can end in zeros.
                corrupt_rows = np.flatnonzero(
                    self._simulator.split_columns(rows[:saved_count]).state_number
                    != np.arange(1, saved_count + 1)
                )
                saved_count = max(0, int(corrupt_rows[0]) - 1) if len(corrupt_rows) else saved_count
            if not saved_count:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._data_offset = self.path.write_bytes(json.dumps(self._header).encode() + b"\n")
        return saved_count

    def write_rows(self, first_row: int, rows: FloatArray) -> None:
        with self._translate_os_errors(), self.path.open("r+b") as file:
            file.seek(self._data_offset + first_row * self._row_bytes)
            file.write(rows.astype("<f8").tobytes())

    @property
    def saved_count(self) -> int:
        """The number of rows in the file; 0 if it is missing or unreadable."""
        header = _read_header(self.path)
        return header.saved_count if header else 0

    def delete_file(self, used_count: int) -> None:
        """Delete the file, unless it holds more than `used_count` states.

        Call this after saving the table.
        """
        if self.saved_count <= used_count:
            with suppress(OSError):
                self.path.unlink()

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        """Convert an OSError into an InputError that names the checkpoint file."""
        try:
            yield
        except OSError as error:
            raise InputError(
                f'The states done so far can\'t be kept in "{self.path}": {error.strerror}. '
                "Free disk space there, or check that the directory is writable, and run again."
            ) from error


class CheckpointHeader:
    """The metadata of a checkpoint file."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            header_line = file.readline(1 << 22)
        header = json.loads(header_line)
        file_stat = path.stat()
        self.path = path
        self.data_offset = len(header_line)
        self.modified_time = file_stat.st_mtime
        self.case_digest: str = header["case"]
        self.row_bytes = int(header["row_bytes"])
        self.saved_count = (file_stat.st_size - self.data_offset) // self.row_bytes


def find_unfinished_run(case: NetworkCase, directory: Path) -> CheckpointHeader | None:
    """Return the header of the latest checkpoint of `case` in `directory` that has saved states, or None."""
    digest = _compute_digest(case)
    headers = map(_read_header, directory.glob(f"*{_SUFFIX}"))
    matching_headers = [
        header for header in headers if header and header.case_digest == digest and header.saved_count
    ]
    return max(matching_headers, key=lambda header: header.modified_time, default=None)


def _read_header(path: Path) -> CheckpointHeader | None:
    """Return the header of the checkpoint at `path`, or None if it is missing or malformed."""
    try:
        return CheckpointHeader(path)
    except OSError, ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError:
        return None


def _compute_digest(value: object) -> str:
    """Return a 12-digit hexadecimal hash of `value`, recursing into dataclasses and tuples."""
    digest = hashlib.sha256(str(_FORMAT_VERSION).encode())
    stack = [value]
    while stack:
        item = stack.pop()
        if is_dataclass(item):
            stack += [getattr(item, field.name) for field in fields(item)]
        elif isinstance(item, tuple):
            stack += [len(item), *item]
        else:
            digest.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return digest.hexdigest()[:12]
