"""Recognition of a study file, and of a change to it, from its content."""

import hashlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

STUDY_MEMBER = "study.json"
_FIRST_MEMBER = b"tables/0.parquet"
_FIRST_MEMBER_NAME_OFFSET = 30  # in the zip format's local file header
_ZIP_ERRORS = (BadZipFile, NotImplementedError, ValueError)


def is_study_file(path: Path) -> bool:
    """Return whether the file at `path` is a study, even a truncated one, whatever its suffix."""
    with path.open("rb") as file:
        leading_bytes = file.read(_FIRST_MEMBER_NAME_OFFSET + len(_FIRST_MEMBER))
        if not leading_bytes.startswith(b"PK"):
            return False
        try:
            with ZipFile(file) as archive:
                return STUDY_MEMBER in archive.namelist()
        except _ZIP_ERRORS:
            return leading_bytes.endswith(_FIRST_MEMBER)


def read_study_revision(path: Path) -> str:
    """Return a digest of the member checksums of the study at `path`, or "" if it is unreadable.

    Unlike a modification time, it is unaffected by copying and by a file system's clock resolution.
    """
    try:
        with ZipFile(path) as archive:
            checksums = [(member.filename, member.CRC, member.file_size) for member in archive.infolist()]
    except (OSError, *_ZIP_ERRORS):
        return ""
    return hashlib.sha256(ascii(checksums).encode()).hexdigest()
