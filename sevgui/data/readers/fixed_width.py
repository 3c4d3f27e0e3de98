"""Convert space-aligned (fixed-width) columns to tab-separated text, line by line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from sevgui.data.readers.cell_patterns import (
    COMMENT_PREFIX_PATTERN,
    is_horizontal_rule,
    is_label,
    is_number_or_date,
)
from sevgui.data.readers.header_detection import HEADER_SEARCH_ROWS
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback

# Quoted text is one cell, and so is a date followed by a time.
_CELL_PATTERN = re.compile(r""""[^"]*"|'[^']*'|\S+[-/.][0-9]+ [0-9]{1,2}:[0-9]{2}\S*|\S+""")
_COLUMN_NAME_PATTERN = re.compile(r""""[^"]*"|'[^']*'|\S+(?: [\[(][^\])]*[\])])?""")
# PSS/E marks the width of a name column in the header: X-- NAME --X
_NAME_SPAN_PATTERN = re.compile(r"X-+ ?([^-]+?) ?-+X")
_WIDE_GAP_PATTERN = re.compile(r"\s{2,}|\t")


def split_at_spaces(line: str) -> list[str]:
    """Split `line` at whitespace, keeping quoted text and date-times together and stripping the quotes."""
    if not any(character in line for character in "\"':"):
        return line.split()
    return [cell.strip("\"'") for cell in _CELL_PATTERN.findall(line)]


def convert_to_tab_separated(source_lines: Iterable[str], progress: ProgressCallback) -> Iterator[str]:
    """Return `source_lines` with tabs between the cells, one output line per input line.

    Raise InputError if a data line has an unusual cell count that character positions cannot resolve.
    """
    lines = _quote_spanned_names([line.rstrip("\r\n") for line in source_lines])
    width_counts = Counter(
        len(cells) for cells in map(split_at_spaces, lines[:HEADER_SEARCH_ROWS]) if _is_data_row(cells)
    )
    column_count = max(
        width_counts, key=lambda cell_count: (width_counts[cell_count] * cell_count, cell_count), default=0
    )
    tabbed_lines = []
    has_usual_width = []
    for line_index, line in enumerate(lines):
        if line_index % 4096 == 0:
            progress(0.1, "Finding the columns")
        cells = split_at_spaces(line)
        tabbed_lines.append("\t".join(cells))
        has_usual_width.append(len(cells) == column_count)
    if not column_count:
        return (f"{line}\n" for line in tabbed_lines)

    def is_data_line(line_index: int) -> bool:
        cells = tabbed_lines[line_index].split("\t")
        value_count = sum(map(is_number_or_date, cells))
        return (
            value_count > 0
            and (has_usual_width[line_index] or value_count * 2 >= len(cells))
            and not COMMENT_PREFIX_PATTERN.match(lines[line_index])
        )

    first_data_index = next(filter(is_data_line, range(len(lines))), 0)
    last_data_index = next(filter(is_data_line, reversed(range(len(lines)))), 0)
    irregular_indices = [
        line_index
        for line_index in range(first_data_index, last_data_index + 1)
        if not has_usual_width[line_index] and tabbed_lines[line_index] and is_data_line(line_index)
    ]
    header_index = next(
        (
            line_index
            for line_index in reversed(range(first_data_index))
            if tabbed_lines[line_index] and not is_horizontal_rule(lines[line_index].split())
        ),
        None,
    )
    is_header_splittable = (
        header_index is None
        or len(_split_header_line(lines[header_index], column_count)) > 1
        or not _WIDE_GAP_PATTERN.search(lines[header_index].strip())
    )
    if irregular_indices or not is_header_splittable:
        # Cells are empty or contain spaces, so only character positions identify the columns.
        start_index = (
            first_data_index
            if header_index is None or not _WIDE_GAP_PATTERN.search(lines[header_index].strip())
            else header_index
        )
        rows = _split_at_common_gaps(lines[start_index : last_data_index + 1], progress)
        if len(rows[0]) > 1:
            tabbed_lines[start_index : last_data_index + 1] = map("\t".join, rows)
            first_data_index = start_index
            column_count = len(rows[0])
        elif irregular_indices:
            raise InputError(
                f"line {irregular_indices[0] + 1} has {len(split_at_spaces(lines[irregular_indices[0]]))} "
                f"cells where most have {column_count}, "
                "and the spaces do not show which is which. Correct it, or save the file as CSV."
            )
    for line_index in range(first_data_index):
        tabbed_lines[line_index] = "\t".join(_split_header_line(lines[line_index], column_count))
    for line_index in range(last_data_index + 1, len(lines)):
        if not has_usual_width[line_index] or all(map(is_label, lines[line_index].split())):
            tabbed_lines[line_index] = " ".join(lines[line_index].split())  # keep a footer line as one cell
    return (f"{line}\n" for line in tabbed_lines)


def _quote_spanned_names(lines: list[str]) -> list[str]:
    """Quote the columns whose header has a PSS/E width marker.

    Such names may contain spaces and digits, with only one space before the next number.
    """
    header = next(
        (line for line in reversed(lines[:HEADER_SEARCH_ROWS]) if _NAME_SPAN_PATTERN.search(line)), ""
    )
    if not header:
        return lines
    start_index = lines.index(header)
    spans = list(_NAME_SPAN_PATTERN.finditer(header))[::-1]

    def quote_names(line: str) -> str:
        is_header = line == header
        if is_header or _is_data_row(line.split()):
            for span in spans:
                name = span[1] if is_header else line[span.start() : span.end()]
                line = f'{line[: span.start()]} "{name:{len(span[0])}}" {line[span.end() :]}'
        return line

    return [*lines[:start_index], *map(quote_names, lines[start_index:])]


def _is_data_row(cells: list[str]) -> bool:
    return any(map(is_number_or_date, cells))


def _split_header_line(line: str, column_count: int) -> list[str]:
    """Split a line above the data into `column_count` cells if possible, otherwise return it as one cell."""
    line = line.strip()
    uncommented_line = (
        line[comment_match.end() :].strip() if (comment_match := COMMENT_PREFIX_PATTERN.match(line)) else line
    )
    for cells in (
        _WIDE_GAP_PATTERN.split(uncommented_line),
        _COLUMN_NAME_PATTERN.findall(uncommented_line),
        split_at_spaces(uncommented_line),
    ):
        if len(cells) == column_count:
            return [cell.strip("\"'") for cell in cells]
    return [line.replace("\t", " ")]


def _split_at_common_gaps(lines: list[str], progress: ProgressCallback) -> list[list[str]]:
    """Split `lines` at the positions where all of them have at least two consecutive spaces."""
    lines = [line.expandtabs() for line in lines]
    is_occupied = np.zeros(max(map(len, lines)), dtype=bool)
    for line_index, line in enumerate(lines):
        if line_index % 4096 == 0:
            progress(0.1, "Finding the columns")
        if line.strip("-=_ "):
            is_occupied[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), dtype=np.uint32) != ord(" ")
    spans = [match.span() for match in re.finditer(b"\x01+(?:\x00\x01+)*", is_occupied.tobytes())]
    return [[line[start:end].strip() for start, end in spans] for line in lines]
