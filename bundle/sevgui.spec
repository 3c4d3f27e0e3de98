# PyInstaller's recipe; build.py runs it.
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

analysis = Analysis(
    [find_spec("sevgui.__main__").origin],
    # The public names are imported by name; so are pandas' engines and the solver's parts.
    hiddenimports=[
        *collect_submodules("sevgui"),
        *collect_submodules("lightsim2grid", lambda name: "test" not in name, on_error="ignore"),
        *collect_submodules("powerio", lambda name: "mcp" not in name),
        "python_calamine",
        "xlsxwriter",
        "matplotlib.backends.backend_svg",
    ],
    datas=[*collect_data_files("sevgui"), *collect_data_files("powerio"), *copy_metadata("sevgui")],
    excludes=["tkinter", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtNetwork"],
    # numba caches only functions whose source file it can see.
    module_collection_mode={"sevgui": "py"},
)
# Where Python brings its own copy of a library, its modules need that one, not the system's older one.
own = {library.name: str(library.resolve()) for library in Path(sys.base_prefix, "lib").glob("*.so.*")}
analysis.binaries = [
    (name, own.get(name, source) if kind == "BINARY" else source, kind) for name, source, kind in analysis.binaries
]
modules = PYZ(analysis.pure)
programs = [EXE(modules, analysis.scripts, exclude_binaries=True, name="sevgui")]
if sys.platform == "win32":  # there a program has a console always or never
    programs.append(EXE(modules, analysis.scripts, exclude_binaries=True, name="sevgui-window", console=False))
COLLECT(*programs, analysis.binaries, analysis.datas, name="sevgui")
