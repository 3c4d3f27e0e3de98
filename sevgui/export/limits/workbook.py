"""The workbook in which operating limits are live formulas over input cells.

The formulas follow `evaluate_limits`. They use no function newer than Excel 2007, and none that would read
wildcards in user text. The sheets that calculate are:

- Limit: the inputs with a check each, and the result;
- Regions: which region holds, and its limit;
- Terms: each term's value and whether it is valid;
- Topology: the conditions of the regions, and the outage counts;
- Statuses: whether each input is each known category.
"""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import xlsxwriter

from sevgui.assessment.operating_limits.evaluation import LIMIT_DECIMAL_COUNT
from sevgui.assessment.operating_limits.wording import (
    describe_limits,
    format_conditions,
    format_equation,
    format_limiting_contingency,
    format_record,
    format_term,
)
from sevgui.export.definitions import list_limit_definitions
from sevgui.export.limits.request import LimitExportRequest
from sevgui.export.limits.sheet_writer import CellFormula, SheetWriter
from sevgui.export.study_basis import describe_export, list_detail_entries, list_signatories
from sevgui.formatting import format_list
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import format_exact
from sevgui.study.operating_limits import LimitRegion, StatusCondition

WITHIN_TEXT = "Within limits"
NOT_WITHIN_TEXT = "NOT within limits"
_VERDICT_ROW = 3
_LIMIT_ROW = 4
_HEADROOM_ROW = 5
_REGION_ROW = 6
_REASON_ROW = 7
_FIRST_INPUT_ROW = 10  # the limited attribute
_INPUT_STYLE = {"locked": False, "bg_color": "#fff8d6", "border": 1, "border_color": "#c8c8c8"}


def build_limits_workbook(request: LimitExportRequest) -> bytes:
    """Return the content of the .xlsx file."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        _LimitWorkbookBuilder(workbook, request).write_sheets()
    return buffer.getvalue()


class _LimitWorkbookBuilder:
    """Writes the sheets, and keeps the cell references by which they are linked."""

    def __init__(self, workbook: Any, request: LimitExportRequest) -> None:
        self._request = request
        self._limits = limits = request.limits
        self._main = SheetWriter(workbook, "Limit", [44, 22, 46, 38])
        self._regions = SheetWriter(workbook, "Regions", [8, 34, 60, 9, 11, 11, 11, 11, 24, 9, 30])
        self._terms = SheetWriter(workbook, "Terms", [8, 40, 12, 12, 12, 12, 12, 10, 10])
        self._topology = SheetWriter(workbook, "Topology", [46, 34, 20, 10])
        self._statuses = SheetWriter(workbook, "Statuses", [40, 24, 10])
        self._about = SheetWriter(workbook, "About", [18, 120])
        self._other_ranges = {valid_range.attribute: valid_range for valid_range in limits.other_ranges}
        status_names = [status.attribute for status in limits.statuses]
        names = dict.fromkeys([limits.attribute, *status_names, *limits.numeric_inputs])
        self._input_rows = {name: row_number for row_number, name in enumerate(names, _FIRST_INPUT_ROW)}
        self._first_filter_row = _FIRST_INPUT_ROW + len(names)
        self._optional_header_row = self._first_filter_row + len(request.study.pipeline.filters)
        self._optional_names = [name for name in self._other_ranges if name not in names]
        self._input_rows |= {
            name: row_number
            for row_number, name in enumerate(self._optional_names, self._optional_header_row + 1)
        }
        self._match_cells: dict[tuple[str, str], str] = {}  # by (status, category): 1 if the input is it
        self._match_counts: dict[str, str] = {}  # by status: the number of categories that the input is
        self._category_ranges: dict[str, str] = {}

    def write_sheets(self) -> None:
        self._write_statuses()
        self._topology.add_header("Test", "Status", "Category", "Holds")
        self._terms.add_header(
            "Region",
            "Term",
            "Coefficient",
            "Value",
            "Product",
            "Valid from",
            "Valid to",
            "Input row",
            "Invalid",
        )
        self._regions.add_header(
            *("Region", "Conditions", "Equation", "Holds", "Constant", "Valid from", "Valid to", "Limit"),
            *("Limited by", "States", "Record"),
        )
        for region_number, region in enumerate(self._limits.regions, 1):
            self._write_region(region_number, region)
        self._write_inputs()
        self._write_result(self._write_outage_counts())
        self._write_about()

    def _get_input_cell(self, name: str) -> str:
        return f"Limit!$B${self._input_rows[name]}"

    def _write_statuses(self) -> None:
        self._statuses.add_header("Status", "Category", "Matches")
        for status in self._limits.statuses:
            value = self._get_input_cell(status.attribute)
            first_row = self._statuses.next_row_number
            numbers = _find_category_numbers(status)
            for category in status.categories:
                row = self._statuses.next_row_number
                # TRIM also collapses inner spaces, so FIND confirms that only outer ones differ.
                test = (
                    f"AND(EXACT(LOWER(TRIM({value})),LOWER(TRIM(B{row}))),"
                    f"ISNUMBER(FIND(LOWER(B{row}),LOWER({value}))))"
                )
                if category in numbers:
                    test = f"IF(ISNUMBER({value}),{value}={numbers[category]!r},{test})"
                self._statuses.add_row(status.attribute, category, CellFormula(f"IFERROR(IF({test},1,0),0)"))
                self._match_cells[status.attribute, category] = f"Statuses!$C${row}"
            if not status.categories:
                self._statuses.add_row(status.attribute, None, 0)
            last_row = self._statuses.next_row_number - 1
            self._match_counts[status.attribute] = f"SUM(Statuses!$C${first_row}:$C${last_row})"
            self._category_ranges[status.attribute] = f"=Statuses!$B${first_row}:$B${last_row}"

    def _write_conditions(self, label: str, conditions: Iterable[StatusCondition]) -> str:
        """Write a row for each category of `conditions`, and return the expression that counts those met."""
        rows = [
            self._topology.add_row(
                label,
                condition.attribute,
                category,
                CellFormula(self._match_cells[condition.attribute, category]),
            )
            for condition in conditions
            for category in condition.categories
        ]
        return f"SUM(Topology!$D${rows[0]}:$D${rows[-1]})" if rows else "0"

    def _write_region(self, region_number: int, region: LimitRegion) -> None:
        row = self._regions.next_row_number
        tests = [
            f"{self._write_conditions(f'Region {region_number}', conditions)}={len(conditions)}"
            for conditions in region.alternatives
        ]
        valid_range = region.attribute_range
        limit = None
        if region.constant is not None:
            equation = f"E{row}+{self._write_terms(region_number, region)}"
            capped = f"MIN({equation},G{row})" if self._limits.is_upper else f"MAX({equation},F{row})"
            # Shown only for the region that holds, and only if every term is valid.
            is_valid = f"AND(Limit!$B${_REGION_ROW}=A{row},SUM(Terms!$I:$I)=0)"
            limit = CellFormula(f'IF({is_valid},ROUND({capped},{LIMIT_DECIMAL_COUNT}),"")')
        self._regions.add_row(
            region_number,
            format_conditions(region),
            format_equation(self._limits, region),
            CellFormula(f"IF(OR({','.join(tests)}),1,0)"),
            region.constant,
            valid_range.low if valid_range else None,
            valid_range.high if valid_range else None,
            limit,
            format_limiting_contingency(region),
            region.state_count,
            format_record(region.record),
        )

    def _write_terms(self, region_number: int, region: LimitRegion) -> str:
        """Write a row for each term of `region`, and return the expression of their sum."""
        ranges = {valid_range.attribute: valid_range for valid_range in region.term_ranges}
        rows = []
        for term in region.terms:
            row = self._terms.next_row_number
            low = None
            high = None
            if term.category is None:
                source = self._get_input_cell(term.attribute)
                value = f'IF(ISNUMBER({source}),{source},"")'
                is_valid = f"IF(ISNUMBER(D{row}),AND(D{row}>=F{row},D{row}<=G{row}),FALSE)"
                low = ranges[term.attribute].low
                high = ranges[term.attribute].high
            else:
                match_cell = self._match_cells[term.attribute, term.category]
                value = f'IF({self._match_counts[term.attribute]}=1,{match_cell},"")'
                is_valid = f"ISNUMBER(D{row})"
            self._terms.add_row(
                region_number,
                term.attribute if term.category is None else format_term(term),
                term.coefficient,
                CellFormula(value),
                CellFormula(f'IF({is_valid},C{row}*D{row},"")'),
                low,
                high,
                self._input_rows[term.attribute],
                CellFormula(f"IF(AND(Limit!$B${_REGION_ROW}=A{row},NOT(ISNUMBER(E{row}))),1,0)"),
            )
            rows.append(row)
        return f"SUM(Terms!$E${rows[0]}:$E${rows[-1]})" if rows else "0"

    def _write_outage_counts(self) -> str:
        """Write the outage counts, and return the expression of the first one's warning, or of ""."""
        counts = [
            self._write_conditions(f"In service: {group.name}", group.in_service)
            for group in self._limits.outage_count_limits
        ]
        if not counts:
            return '""'
        self._topology.add_row()
        self._topology.add_header("Warning", "Out, or not given", "Allowed", "Too many")
        first_row = self._topology.next_row_number
        for group, in_service_count in zip(self._limits.outage_count_limits, counts, strict=True):
            row = self._topology.next_row_number
            self._topology.add_row(
                f"More than {group.max_count} of the {group.name} are out or not given",
                CellFormula(f"{len(group.in_service)}-{in_service_count}"),
                group.max_count,
                CellFormula(f"IF(B{row}>C{row},1,0)"),
            )
        last_row = self._topology.next_row_number - 1
        flags = f"Topology!$D${first_row}:$D${last_row}"
        return f'IF(SUM({flags})>0,INDEX(Topology!$A${first_row}:$A${last_row},MATCH(1,{flags},0)),"")'

    def _write_inputs(self) -> None:
        """Write a row for each input: its name, its cell, a hint, and a check that is "" if it passes."""
        main = self._main
        input_format = main.create_format(_INPUT_STYLE)
        problem_format = main.create_format({"font_color": "#b3261e"})
        formula_texts = {formula.name: formula.text for formula in self._request.study.pipeline.formulas}

        def write_input(row: int, label: str, hint: str, check: str) -> None:
            if label in formula_texts:
                hint += f" Compute it as {formula_texts[label]}"
            main.write_cell(row, 0, label)
            main.write_cell(row, 1, None, input_format)
            main.write_cell(row, 2, hint)
            main.write_cell(row, 3, CellFormula(f'IFERROR({check},"Not a valid value")'), problem_format)

        main.next_row_number = _FIRST_INPUT_ROW - 1
        main.add_header("Input", "Value", "What to enter", "Check")
        write_input(_FIRST_INPUT_ROW, self._limits.attribute, "The present value.", '""')
        for name in dict.fromkeys([*self._limits.numeric_inputs, *self._optional_names]):
            write_input(self._input_rows[name], name, *self._build_number_check(name))
        for status in self._limits.statuses:
            row = self._input_rows[status.attribute]
            check = (
                f'IF(LEN(TRIM(B{row}))=0,IF({_count_invalid_terms(row)}>0,"Enter its status",""),'
                f'IF({self._match_counts[status.attribute]}=1,"","The limits do not cover this status"))'
            )
            hint = f"Covered: {format_list(status.categories, 12) or 'no status'}."
            write_input(row, status.attribute, hint, check)
            # Any other text is accepted, so that an unknown status replaces the last one and is refused.
            source = self._category_ranges[status.attribute]
            main.sheet.data_validation(f"B{row}", {"validate": "list", "source": source, "show_error": False})
        for row, text in enumerate(self._request.study.pipeline.filters, self._first_filter_row):
            check = f'IF(EXACT(LOWER(TRIM(B{row})),"yes"),"","The study covers only states where this holds")'
            write_input(row, f"Filter: {text}", "yes, if the state meets this condition.", check)
        if self._optional_names:
            main.next_row_number = self._optional_header_row
            main.add_header("Optional input", "Value", "Checked if it is given", "")

    def _build_number_check(self, name: str) -> tuple[str, str]:
        """Return the hint and the check expression of the numeric input `name`."""
        row = self._input_rows[name]
        hint = ""
        check = '""'
        if valid_range := self._other_ranges.get(name):
            hint = f"From {format_exact(valid_range.low)} to {format_exact(valid_range.high)}."
            is_inside = f"AND(B{row}>={float(valid_range.low)!r},B{row}<={float(valid_range.high)!r})"
            check = (
                f'IF(ISNUMBER(B{row}),IF({is_inside},"","Outside the valid range"),'
                f'IF(LEN(TRIM(B{row}))=0,"","Not a number"))'
            )
        if name in self._limits.numeric_inputs:
            region_numbers = [
                region_number
                for region_number, region in enumerate(self._limits.regions, 1)
                if any(term.attribute == name for term in region.terms)
            ]
            noun = "regions" if region_numbers[1:] else "region"
            hint = f"Needed in {noun} {format_list(region_numbers, len(region_numbers))}."
            problem = f'IF(ISNUMBER(B{row}),"Outside the valid range of this region","Enter a number")'
            check = f"IF({_count_invalid_terms(row)}>0,{problem},{check})"
        return hint, check

    def _write_result(self, outage_warning: str) -> None:
        limits = self._limits
        main = self._main
        last_row = max(*self._input_rows.values(), self._optional_header_row - 1)
        # Column E flags the failed checks, and E7 holds the reason for which the state has no limit.
        main.sheet.set_column(4, 4, None, None, {"hidden": True})
        for row in range(_FIRST_INPUT_ROW, last_row + 1):
            main.write_cell(row, 4, CellFormula(f"IF(LEN(D{row})>0,1,0)"))

        def get_region_cell(column: str) -> str:
            return f"INDEX(Regions!${column}$2:${column}${len(limits.regions) + 1},B{_REGION_ROW})"

        def get_failed_cell(column: str) -> str:
            return f"INDEX({column}{_FIRST_INPUT_ROW}:{column}{last_row},MATCH(1,{flags},0))"

        flags = f"E{_FIRST_INPUT_ROW}:E{last_row}"
        no_limit_reason = (
            f'IF(SUM({flags})>0,{get_failed_cell("A")}&": "&{get_failed_cell("D")},'
            f'IF(NOT(ISNUMBER(B{_REGION_ROW})),"No region holds: enter every status",'
            f'IF(ISNUMBER({get_region_cell("H")}),{outage_warning},"This region has no limit")))'
        )
        main.write_cell(_REASON_ROW, 4, CellFormula(f'IFERROR({no_limit_reason},"A formula has an error")'))
        value = f"B{_FIRST_INPUT_ROW}"
        distance = f"B{_LIMIT_ROW}-{value}" if limits.is_upper else f"{value}-B{_LIMIT_ROW}"
        is_outside = f"OR({value}<{get_region_cell('F')},{value}>{get_region_cell('G')})"
        reason = (
            f"IF(LEN(E{_REASON_ROW})>0,E{_REASON_ROW},"
            f'IF(NOT(ISNUMBER({value})),A{_FIRST_INPUT_ROW}&": Enter a number",'
            f"IF(AND({distance}>=0,{is_outside}),"
            f'A{_FIRST_INPUT_ROW}&": Outside the valid range of this region","")))'
        )
        headroom = f"B{_HEADROOM_ROW}"
        unit_suffix = f" [{limits.unit}]" if limits.unit else ""
        results = {
            _VERDICT_ROW: (
                "Verdict",
                f'IF(IF(ISNUMBER({headroom}),{distance}>=0,FALSE),"{WITHIN_TEXT}","{NOT_WITHIN_TEXT}")',
            ),
            _LIMIT_ROW: (f"Limit{unit_suffix}", f'IF(LEN(E{_REASON_ROW})=0,{get_region_cell("H")},"")'),
            _HEADROOM_ROW: (
                f"Headroom{unit_suffix}",
                f'IF(LEN(B{_REASON_ROW})=0,ROUND({distance},{LIMIT_DECIMAL_COUNT}),"")',
            ),
            _REGION_ROW: ("Region", f'IFERROR(MATCH(1,Regions!$D$2:$D${len(limits.regions) + 1},0),"")'),
            _REASON_ROW: ("Warning", reason),
        }
        bold_format = main.create_format({"bold": True, "text_wrap": False})
        for row, (label, formula) in results.items():
            main.write_cell(row, 0, label, bold_format)
            main.write_cell(row, 1, CellFormula(formula), bold_format)
        title_format = main.create_format({"bold": True, "font_size": 14, "text_wrap": False})
        main.write_cell(1, 0, self._request.title, title_format)
        subtitle = f"Fill in the yellow cells. {describe_export(self._request.fingerprint)}"
        main.write_cell(2, 0, subtitle, main.create_format({"text_wrap": False}))
        for criteria, color in (("==", "#cdebd3"), ("!=", "#f9d4d1")):
            rule = {"type": "cell", "criteria": criteria, "value": f'"{WITHIN_TEXT}"'}
            main.sheet.conditional_format(
                f"B{_VERDICT_ROW}", rule | {"format": main.create_format({"bg_color": color})}
            )
        main.sheet.freeze_panes(_REASON_ROW, 0)

    def _write_about(self) -> None:
        request = self._request
        details = request.study.document_details
        entries = [
            ("Study", request.study_name),
            ("Export", describe_export(request.fingerprint)),
            ("Conclusion", " ".join([describe_limits(self._limits), *self._limits.notes])),
            *list_detail_entries(details),
            *list_signatories(details),
            *request.list_basis_entries(),
            *list_limit_definitions(request.study, self._limits),
        ]
        for label, text in entries:
            self._about.add_row(label, text)


def _count_invalid_terms(input_row: int) -> str:
    """Return the expression that counts the invalid terms of the present region that read `input_row`."""
    return f"SUMIF(Terms!$H:$H,{input_row},Terms!$I:$I)"


def _find_category_numbers(status: StatusCondition) -> dict[str, float]:
    """Return, for each category of `status` that a number in a cell stands for, that number."""
    domain = AttributeDomain(status.attribute, status.categories)
    candidates = {0.0, 1.0}  # also stand for "false" and "true"
    for category in status.categories:
        with suppress(ValueError):
            candidates.add(float(category))
    codes = {number: domain.encode_category(number) for number in candidates if math.isfinite(number)}
    return {status.categories[int(code)]: number for number, code in codes.items() if code >= 0}
