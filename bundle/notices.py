"""Write the licence notices of Python and of every library in this environment to one file."""

import re
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

_EXCLUDED_PACKAGES = {"sevgui", "pip", "altgraph", "pefile", "macholib"}
_LICENCE_FILE_PATTERN = re.compile(r"(?i)^(licen[cs]e|copying|notice)")
_QT_NOTICE = (
    "Qt and Qt for Python are used under the GNU LGPL version 3. They are the replaceable shared libraries "
    "in _internal/PySide6; their source is at https://download.qt.io/official_releases/. Their wheels hold "
    "no copy of the licence: it is at https://www.gnu.org/licenses/lgpl-3.0.txt, and below if this system "
    "has one."
)


def main(output_path: Path) -> None:
    python_directories = sysconfig.get_path("stdlib"), sys.base_prefix  # the second on Windows
    python_licence_path = next(
        file for directory in python_directories for file in Path(directory).glob("LICENSE.txt")
    )
    gnu_licences = [
        file.read_text() for file in sorted(Path("/usr/share/common-licenses").glob("*GPL-3"), reverse=True)
    ]
    sections = [_QT_NOTICE, *gnu_licences, f"Python\n\n{python_licence_path.read_text(encoding='utf-8')}"]
    for library in sorted(distributions(), key=lambda distribution: distribution.name.lower()):
        if library.name.lower() not in _EXCLUDED_PACKAGES:
            metadata = library.metadata
            files = [
                file
                for file in library.files or ()
                if _LICENCE_FILE_PATTERN.match(file.name) and "py" not in file.suffix
            ]
            texts = [file.read_binary().decode(errors="replace") for file in files]
            licence_name = metadata.get("License-Expression") or metadata.get("License") or ""
            sections.append(
                "\n\n".join([f"{library.name} {library.version}", licence_name, *dict.fromkeys(texts)])
            )
    output_path.write_text(f"\n\n{'=' * 80}\n\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
