"""Checking the size of an xlsx sheet before it is loaded.

calamine allocates the bounding rectangle of a sheet's values, so one distant cell could exhaust the memory.
"""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from sevgui.data.size_limits import check_table_shape
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback

_RELATIONSHIPS_MEMBER = "xl/_rels/workbook.xml.rels"
_DIMENSION_PATTERN = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
# A cell that is only formatted is an empty element.
_VALUE_CELL_PATTERN = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^>]*(?<!/)>(?!</)')
_BLOCK_SIZE = 1 << 20
_MAX_SPARSE_SHEET_CELLS = 10_000
_MAX_SPARSE_DENSITY = 0.01


class DistantCellError(InputError):
    """A sheet has few values, but they span more cells than can be loaded."""


def check_sheet_extent(path: Path, sheet_name: str, progress: ProgressCallback) -> None:
    """Raise an error if the values of the sheet span too many cells. Formats other than xlsx pass."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if (member_name := _find_sheet_member(archive, sheet_name)) is None:
            return
        with archive.open(member_name) as sheet_xml:
            if dimension_match := _DIMENSION_PATTERN.search(sheet_xml.read(4096)):
                try:
                    check_table_shape(int(dimension_match[2]), _parse_column_letters(dimension_match[1]))
                except InputError, MemoryError:  # the declared size includes cells that are only formatted
                    sheet_xml.seek(0)
                    _check_value_cells(sheet_xml, sheet_name, progress)


def _find_sheet_member(archive: zipfile.ZipFile, sheet_name: str) -> str | None:
    if _RELATIONSHIPS_MEMBER not in archive.namelist():
        return None
    relationship_ids = [
        value
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for attribute_name, value in sheet.items()
        if sheet.get("name") == sheet_name and attribute_name.endswith("}id")
    ]
    for relationship in ElementTree.fromstring(archive.read(_RELATIONSHIPS_MEMBER)):
        if relationship.get("Id") in relationship_ids:
            return "xl/" + relationship.get("Target", "").removeprefix("/").removeprefix("xl/")
    return None


def _parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of a column such as b"AB"."""
    return int(sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))))


def _check_value_cells(sheet_xml: IO[bytes], sheet_name: str, progress: ProgressCallback) -> None:
    row_count = 0
    column_count = 0
    cell_count = 0
    overlap = b""
    while block := sheet_xml.read(_BLOCK_SIZE):
        progress(0.1, f"Opening {sheet_name}")
        cells = _VALUE_CELL_PATTERN.findall(overlap + block)
        overlap = block[-256:]  # a tag may span two blocks
        cell_count += len(cells)
        row_count = max([row_count, *(int(row_number) for _, row_number in cells)])
        column_count = max([column_count, *map(_parse_column_letters, {letters for letters, _ in cells})])
        try:
            check_table_shape(row_count, column_count)
        except InputError, MemoryError:
            if cell_count > min(_MAX_SPARSE_SHEET_CELLS, _MAX_SPARSE_DENSITY * row_count * column_count):
                raise
            raise DistantCellError(
                f'the values of the sheet "{sheet_name}" span {row_count:,} rows and '
                f"{column_count:,} columns, which is over the limit. Delete the cells far from the table."
            ) from None
