"""Detect the format of a file from its content, decompressing it first if necessary."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from sevgui.data.readers.read_context import ReadContext
from sevgui.data.size_limits import check_file_size
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback

TableFileFormat = Literal["text", "workbook", "parquet", "matlab"]
_FORMAT_BY_SIGNATURE: dict[bytes, TableFileFormat] = {
    b"PAR1\x15": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"MATLAB 5.0 MAT": "matlab",
}
_DECOMPRESSOR_BY_SIGNATURE: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    **{b"BZh%d1AY" % level: bz2.BZ2File for level in range(1, 10)},
    b"\xfd7zXZ": lzma.LZMAFile,
}
_ERROR_BY_SIGNATURE = {
    b"MATLAB 7.3 MAT": "it is a MATLAB 7.3 file. In MATLAB, save it again with the option '-v7'.",
    b"\x89HDF": "it is an HDF5 file. Export the table as CSV or Parquet.",
    b"%PDF-": "it is a PDF document, not a table.",
    b"\x89PNG": "it is a picture, not a table.",
    b"\xff\xd8\xff": "it is a picture, not a table.",
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MAX_NESTING_DEPTH = 3


def unpack_and_detect_format(
    path: Path, temp_directory: Path, context: ReadContext, progress: ProgressCallback
) -> tuple[Path, TableFileFormat]:
    """Return the path and format of the uncompressed file.

    A compressed file is extracted to `temp_directory`.
    """
    for depth in range(_MAX_NESTING_DEPTH):
        check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            magic_bytes = file.read(16)
        extracted_path = temp_directory / str(depth)
        if magic_bytes.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(path) as archive:
                if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                    check_file_size(sum(member.file_size for member in archive.infolist()))
                    return path, "workbook"
                with archive.open(_select_zip_member(archive, context)) as source:
                    _copy_stream(source, extracted_path, progress)
        elif decompressor := next(
            (
                decompressor
                for signature, decompressor in _DECOMPRESSOR_BY_SIGNATURE.items()
                if magic_bytes.startswith(signature)
            ),
            None,
        ):
            with decompressor(path) as stream:
                _copy_stream(stream, extracted_path, progress)
        elif error_message := next(
            (
                message
                for signature, message in _ERROR_BY_SIGNATURE.items()
                if magic_bytes.startswith(signature)
            ),
            None,
        ):
            raise InputError(error_message)
        else:
            return path, next(
                (
                    file_format
                    for signature, file_format in _FORMAT_BY_SIGNATURE.items()
                    if magic_bytes.startswith(signature)
                ),
                "text",
            )
        path = extracted_path
    raise InputError("it is packed many times over. Unpack it first.")


def _select_zip_member(archive: zipfile.ZipFile, context: ReadContext) -> zipfile.ZipInfo:
    """Return the requested member of `archive`, or the largest, since the others are usually notes."""
    members = {
        member.filename: member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    }
    if "[Content_Types].xml" in members:
        raise InputError("it is an Office document, but not a workbook.")
    if not members:
        raise InputError("it is an empty zip.")
    member = max(
        (members[name] for name in context.select_candidate_sheets(members)),
        key=lambda candidate: candidate.file_size,
    )
    if member.flag_bits & 1:
        raise InputError("it is locked with a password. Unpack it first.")
    check_file_size(member.file_size)
    if len(members) > 1:
        context.record_selected_sheet(member.filename)
    return member


def _copy_stream(source: IO[bytes] | BufferedIOBase, target_path: Path, progress: ProgressCallback) -> None:
    """Copy `source` to `target_path`. Raise InputError as soon as it exceeds the file size limit."""
    with target_path.open("wb") as output:
        while block := source.read(1 << 22):
            check_file_size(output.tell() + len(block))
            output.write(block)
            progress(0.0, "Unpacking")
