"""Decoding of a case or list file."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path


def read_file_text(path: Path) -> str:
    """Return the text of `path` with "\\n" line ends. It may be UTF-8, UTF-16 or Windows-1252."""
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return re.sub(r"\r\n?", "\n", text)
