"""Recalculation of an exported workbook of operating limits by LibreOffice, for given inputs."""

import re
import shutil
import subprocess
import zipfile
from xml.sax.saxutils import escape

import pandas as pd
import pytest

requires_soffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
_MAIN_SHEET = "xl/worksheets/sheet1.xml"
_CSV_FILTER = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033"  # comma, double quote, UTF-8, US English


def _write_filled_copy(source_path, labels, state, output_path):
    """Copy the workbook with the values of `state` in its input cells, as if they were typed."""
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(output_path, "w") as output:
        sheet = source.read(_MAIN_SHEET).decode()
        for name, value in state.items():
            content = f"><v>{value}</v></c>"
            if isinstance(value, str):
                content = f' t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
            cell = re.search(rf'<c r="B{labels.index(name) + 1}" s="\d+"/>', sheet)[0]
            sheet = sheet.replace(cell, cell.removesuffix("/>") + content)
        for part in source.namelist():
            output.writestr(part, sheet if part == _MAIN_SHEET else source.read(part))


def _read_results(csv_path):
    return list(pd.read_csv(csv_path, header=None, dtype=str, keep_default_na=False)[1][2:7])


def recalculate_workbook(source_path, states, work_directory):
    """Return the verdict, limit, headroom, region and warning that LibreOffice gives each of `states`."""
    labels = list(pd.read_excel(source_path, header=None, engine="calamine")[0])
    paths = [work_directory / f"state{index}.xlsx" for index in range(len(states))]
    for state, path in zip(states, paths, strict=True):
        _write_filled_copy(source_path, labels, state, path)
    output_directory = work_directory / "recalculated"
    profile_option = f"-env:UserInstallation={(work_directory / 'profile').as_uri()}"
    command = [
        "soffice",
        profile_option,
        "--headless",
        "--convert-to",
        _CSV_FILTER,
        "--outdir",
        output_directory,
    ]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=200)
    results = pd.DataFrame(
        [_read_results(output_directory / f"{path.stem}.csv") for path in paths],
        columns=["verdict", "limit", "headroom", "region", "warning"],
    )
    for name in ("limit", "headroom", "region"):
        results[name] = [float("nan") if value == "" else float(value) for value in results[name]]
    return results
