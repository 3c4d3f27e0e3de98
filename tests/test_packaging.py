"""Tests of what the wheel contains. An editable install would hide a package that is not listed."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed():
    configuration = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "sevgui").rglob("*.py")}
    assert packages - set(configuration["tool"]["setuptools"]["packages"]) == set()
