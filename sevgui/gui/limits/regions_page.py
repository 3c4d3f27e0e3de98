"""Page that lists the regions of the operating limits, and shows and edits the selected one."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QHeaderView, QSplitter, QWidget

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.operating_limits.wording import (
    describe_coverage,
    format_equation,
    format_limit_value,
    format_limiting_contingency,
    format_record,
    format_valid_ranges,
    format_verified_record,
)
from sevgui.formatting import format_count
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.limits.edit_dialogs import (
    DropTermDialog,
    LimitEditDialog,
    MergeRegionsDialog,
    RoundLimitDialog,
    SetLimitDialog,
    get_tightening_verb,
)
from sevgui.gui.limits.region_titles import format_outages_first
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import (
    build_button,
    build_hbox,
    build_heading,
    build_scroll_area,
    build_vbox,
    wrap_layout,
)
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.gui.widgets.read_only_table import ReadOnlyTable, TableCell
from sevgui.study.operating_limits import OperatingLimits, VerifiedRecord

_DETAIL_CAPTIONS = ("Conditions", "Limit", "Limited by", "Valid for", "Based on", "Unseen states", "Verified")


class RegionsPage(QSplitter):
    """A table with a row for each region, above the selected region's details and edit buttons."""

    region_selected = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._workspace = workspace
        self._limits: OperatingLimits | None = None
        self.table = ReadOnlyTable("Regions of the operating limits")
        self.table.currentCellChanged.connect(self._on_row_selected)
        self.title_label = build_heading("")
        self.round_button = build_button("Round…", partial(self._open_dialog, RoundLimitDialog))
        self.tighten_button = build_button("Lower…", partial(self._open_dialog, SetLimitDialog))
        self.drop_term_button = build_button("Drop Term…", partial(self._open_dialog, DropTermDialog))
        self.merge_button = build_button("Merge…", partial(self._open_dialog, MergeRegionsDialog))
        self.detail_labels = {caption: TextLabel() for caption in _DETAIL_CAPTIONS}
        self._details_layout = QFormLayout()
        self._details_layout.setContentsMargins(0, 0, 4, 0)
        self._details_layout.setVerticalSpacing(3)
        for caption, label in self.detail_labels.items():
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            caption_label = HintLabel(caption)
            caption_label.setWordWrap(False)
            caption_label.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._details_layout.addRow(caption_label, label)
        details_area = build_scroll_area(wrap_layout(self._details_layout))
        header_layout = build_hbox(
            self.title_label,
            None,
            self.round_button,
            self.tighten_button,
            self.drop_term_button,
            self.merge_button,
        )
        self.addWidget(self.table)
        self.addWidget(wrap_layout(build_vbox(header_layout, details_area, stretch=details_area, spacing=4)))
        self.setSizes([220, 190])

    def show_limits(self, limits: OperatingLimits, region_index: int, is_editable: bool) -> None:
        """List the regions of `limits`, and show the details of the one at `region_index`."""
        if limits is not self._limits or region_index != self.table.currentRow():
            self._limits = limits
            self._fill_table(limits, region_index)
        region = limits.regions[region_index]
        self.title_label.setText(f"Region {region_index + 1}" + (" (edited)" if region.is_edited else ""))
        for caption, text in zip(_DETAIL_CAPTIONS, _list_region_details(limits, region_index), strict=True):
            self.detail_labels[caption].setText(text)
            self._details_layout.setRowVisible(self.detail_labels[caption], bool(text))
        has_limit = region.constant is not None
        self.tighten_button.setText(f"{get_tightening_verb(limits)}…")
        self.round_button.setEnabled(is_editable and has_limit)
        self.tighten_button.setEnabled(is_editable and has_limit)
        self.drop_term_button.setEnabled(is_editable and bool(region.terms))
        self.merge_button.setEnabled(is_editable and len(limits.regions) > 1)

    def _fill_table(self, limits: OperatingLimits, region_index: int) -> None:
        limit_header = "Mean limit" if any(region.terms for region in limits.regions) else "Limit"
        headers = ["", "Conditions", limit_header, "States", "Insecure\nallowed", "Secure\nrefused"]
        rows = [_build_row(limits, index) for index in range(len(limits.regions))]
        if any(region.verified_record for region in limits.regions):
            headers.append("Verified\nviolations")
            for row, region in zip(rows, limits.regions, strict=True):
                row.append(_build_verified_cell(region.verified_record))
        self.table.set_contents(headers, rows, region_index)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(headers.index("Conditions"), QHeaderView.ResizeMode.Stretch)

    def _on_row_selected(self, row_index: int) -> None:
        if row_index >= 0:
            self.region_selected.emit(row_index)

    def _open_dialog(self, dialog_class: type[LimitEditDialog]) -> None:
        assert self._limits
        show_dialog(dialog_class(self, self._workspace, self._limits, self.table.currentRow()))


class CoveragePage(QWidget):
    """Page with what holds for all regions: the contingencies and prior outages, and the notes."""

    def __init__(self) -> None:
        super().__init__()
        self.text_label = TextLabel()
        self.text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        content = wrap_layout(build_vbox(self.text_label, None, margin=10), use_base_background=True)
        self.setLayout(build_vbox(build_scroll_area(content)))

    def show_limits(self, limits: OperatingLimits) -> None:
        paragraphs = [
            f"Contingencies covered: {', '.join(map(get_contingency_name, limits.severities))}.",
            *describe_coverage(limits),
            *limits.notes,
        ]
        self.text_label.setText("\n\n".join(filter(None, paragraphs)))


def _build_row(limits: OperatingLimits, region_index: int) -> list[TableCell]:
    region = limits.regions[region_index]
    record = region.record
    equation = format_equation(limits, region)
    limit = region.mean_limit
    if limit is None:
        limit_cell = TableCell("no limit", equation, lambda colors: colors.warning, is_numeric=True)
    else:
        limit_cell = TableCell(
            format_limit_value(limit, limits.unit, limits.sign), equation, is_bold=True, is_numeric=True
        )
    return [
        TableCell(str(region_index + 1), is_numeric=True),
        TableCell(format_outages_first(limits, region_index)),
        limit_cell,
        TableCell(f"{region.state_count:,}", "The learning states behind the limit", is_numeric=True),
        TableCell(
            f"{record.insecure_allowed_count:,} of {record.insecure_count:,}",
            format_record(record),
            (lambda colors: colors.error) if record.insecure_allowed_count else None,
            is_numeric=True,
        ),
        TableCell(
            f"{record.secure_refused_count:,} of {record.secure_count:,}",
            format_record(record),
            is_numeric=True,
        ),
    ]


def _build_verified_cell(record: VerifiedRecord | None) -> TableCell:
    if record is None:
        return TableCell("–", "Not verified", is_numeric=True)
    return TableCell(
        f"{record.violation_count:,} of {record.state_count:,}",
        format_verified_record(record),
        (lambda colors: colors.error) if record.violation_count else None,
        is_numeric=True,
    )


def _list_region_details(limits: OperatingLimits, region_index: int) -> list[str]:
    """Return a text for each of `_DETAIL_CAPTIONS`; "" hides its row."""
    region = limits.regions[region_index]
    verified_text = ""
    if record := region.verified_record:
        verified_text = f"{format_verified_record(record)} simulated just inside the limit"
    return [
        format_outages_first(limits, region_index),
        format_equation(limits, region),
        format_limiting_contingency(region),
        format_valid_ranges(region),
        format_count(region.state_count, "learning state"),
        format_record(region.record),
        verified_text,
    ]
