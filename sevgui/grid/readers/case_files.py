"""Selection of the reader for a case file."""

import hashlib
from dataclasses import replace
from pathlib import Path

from sevgui.errors import InputError
from sevgui.grid.case import NetworkCase
from sevgui.grid.readers.matpower import read_matpower
from sevgui.grid.readers.powerio_case import read_with_powerio
from sevgui.grid.readers.powerio_source import POWERIO_FORMATS
from sevgui.grid.readers.powsybl import POWSYBL_SUFFIXES, read_with_powsybl

_READERS = {
    **dict.fromkeys((".m", ".mat"), read_matpower),
    **dict.fromkeys(POWERIO_FORMATS, read_with_powerio),
    **dict.fromkeys(POWSYBL_SUFFIXES, read_with_powsybl),
}
CASE_SUFFIXES = tuple(_READERS)
_EXPORT_ADVICE = {
    ".sav": "In PSS/E, choose File > Save > Power Flow Raw Data, and version 33, 34 or 35.",
    ".pwb": "In PowerWorld, choose File > Save Case As, and the type Auxiliary with Options (.aux).",
    ".epc": "In PSLF, export it as PSS/E RAW, version 33, 34 or 35.",
    ".pfd": "In PowerFactory, export it as PSS/E RAW, version 33, 34 or 35, or as CGMES.",
    ".p": "In pandapower, write it with to_json.",
}


def read_case(path: Path) -> NetworkCase:
    """Return the case in `path`, as the file gives it; raise InputError if it cannot be read."""
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size and path.is_file():
            raise InputError(f"{path.name} is empty. Choose a network case.")
        if path.is_dir() or suffix not in _READERS:
            advice = _EXPORT_ADVICE.get(
                suffix,
                "Choose a MATPOWER (.m, .mat), PSS/E (.raw, .rawx), PowerWorld (.aux), pandapower (.json), "
                "UCTE (.uct), CGMES (.zip) or XIIDM (.xiidm) file.",
            )
            raise InputError(f"{path.name} is not a kind of network case that sevgui reads. {advice}")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return replace(_READERS[suffix](path), file_digest=digest)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. Check its name and directory.") from error
