"""Side panel for the operating state: its input fields, the source of its values and its prediction."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit, QSplitter, QToolButton, QWidget

from sevgui.assessment.operating_state import (
    StateFields,
    build_state_fields,
    describe_source_row,
    get_state_from_row,
    parse_state,
    parse_state_text,
)
from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.stale_margin import is_margin_stale, mark_entered
from sevgui.assessment.state_source import describe_edited_source, find_row_index, is_typed_source
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.gui.assessment.attribute_field import AttributeField
from sevgui.gui.assessment.limit_box import OperatingLimitBox
from sevgui.gui.assessment.prediction_box import PredictionBox
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.network_control.power_flow_bar import PowerFlowBar
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import (
    build_hbox,
    build_heading,
    build_scroll_area,
    build_tool_button,
    build_vbox,
    wrap_layout,
)
from sevgui.gui.widgets.name_search import matches_search
from sevgui.model.domains import AttributeDomain
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits
from sevgui.study.state_origin import StateOrigin

_FIELD_BATCH_SIZE = 12  # fields added per refresh, so that the window stays responsive
_MAX_FIELD_COUNT = 120  # the others are reached through the search
_EMPTY_STATE_HINT = "Type its values, or take them from a row or the clipboard."
_STALE_MARGIN_WARNING = (
    "⚠ The pre-contingency margin is stale: the state has changed. "
    "Nothing is secure until you enter it again, on the Ranking tab."
)
_NO_MODEL_HINT = "Its fields appear here once there is a tree."


class _SectionToggleButton(QToolButton):
    """Section header button that expands or collapses a group of fields."""

    def __init__(self, tooltip: str, parent: QWidget) -> None:
        super().__init__(parent, autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setToolTip(tooltip)
        self.clicked.connect(self._toggle_expanded)

    @property
    def is_expanded(self) -> bool:
        return self.arrowType() == Qt.ArrowType.DownArrow

    def _toggle_expanded(self) -> None:
        self.setArrowType(Qt.ArrowType.RightArrow if self.is_expanded else Qt.ArrowType.DownArrow)


class StatePanel(WorkspacePanel):
    """Edit the operating state and publish it to the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.model_changed, workspace.table_changed)
        self.fields: dict[str, AttributeField] = {}
        self._displayed_widgets: list[QWidget] = []
        self._raw_values: dict[str, float | str] = {}  # as typed, so possibly not valid numbers
        self._published_state: OperatingState | None = workspace.state
        self._base_source = ""
        self._origin: StateOrigin | None = None
        self._is_edited = False
        self._source_row_index: int | None = None
        self._first_entry_name = ""  # the field that is getting its first value in a typed state
        self._margin_column: str | None = None
        self._margin_study: StudyDocument | None = None  # the study that `_margin_column` was found in
        self._field_limits: OperatingLimits | None = None  # the limits that the fields were built for
        self.row_edit = QLineEdit(placeholderText="Table row")
        self.row_edit.setToolTip("Type a row's number and press Enter, or double-click a row in the Data tab")
        self.row_edit.returnPressed.connect(self._load_typed_row)
        self.paste_button = build_tool_button(
            "Paste", self.paste_state, "A row with its column names, or names and values in two columns"
        )
        self.clear_button = build_tool_button("Clear", self.clear_state)
        self.source_label = HintLabel()
        self.error_label = MessageLabel()
        self.stale_margin_label = MessageLabel()
        self.power_flow_bar = PowerFlowBar(workspace)
        self.search_edit = QLineEdit(placeholderText="Find an attribute", clearButtonEnabled=True)
        self.search_edit.hide()
        self.search_edit.textChanged.connect(self.invalidate)
        self._fields_layout = build_vbox(None, spacing=5)
        self._fields_layout.setContentsMargins(0, 0, 4, 0)
        self._fields_container = wrap_layout(self._fields_layout)
        self._other_models_label = HintLabel("For the other contingencies", self._fields_container)
        self._limits_label = HintLabel("For the operating limit", self._fields_container)
        self._overflow_label = HintLabel(parent=self._fields_container)
        self.refined_button = _SectionToggleButton(
            "The refined estimate needs these attributes; the tree does not", self._fields_container
        )
        self.optional_button = _SectionToggleButton(
            "The tree does not test these, but a value outside the learned range gets a warning",
            self._fields_container,
        )
        for toggle_button in (self.refined_button, self.optional_button):
            toggle_button.clicked.connect(self.invalidate)
        for widget in (
            self._other_models_label,
            self._limits_label,
            self._overflow_label,
            self.refined_button,
            self.optional_button,
        ):
            widget.hide()
        self.prediction_box = PredictionBox(workspace)
        self.limit_box = OperatingLimitBox(workspace, self)
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(build_scroll_area(self._fields_container))
        self.splitter.addWidget(self.prediction_box)
        source_layout = build_hbox(
            self.row_edit, self.paste_button, self.clear_button, stretch=self.row_edit, spacing=4
        )
        self._controls = wrap_layout(
            build_vbox(
                source_layout,
                self.source_label,
                self.power_flow_bar,
                self.error_label,
                self.stale_margin_label,
                self.search_edit,
                spacing=4,
            )
        )
        self.setLayout(
            build_vbox(
                build_heading("Operating state"),
                self._controls,
                self.splitter,
                self.limit_box,
                stretch=self.splitter,
                margin=6,
            )
        )
        workspace.load_row_requested.connect(self.load_row)
        workspace.state_changed.connect(self._on_state_changed)
        workspace.table_changed.connect(self._detach_source_row)
        workspace.study_changed.connect(self._update_stale_margin_label)
        workspace.study_changed.connect(self._invalidate_if_limits_changed)

    def refresh(self) -> None:
        self._field_limits = self.workspace.study.operating_limits
        model = self.workspace.model or next(iter(self.workspace.study.models.values()), None)
        self._controls.setEnabled(model is not None)
        self._set_field_widgets(
            self._build_field_widgets(build_state_fields(self.workspace.study, model)) if model else []
        )
        self._publish_state()

    def load_row(self, row_index: int) -> None:
        """Load the row of the study's table at position `row_index` as the operating state."""
        study = self.workspace.study
        values = get_state_from_row(study, study.table, row_index)
        origin = None
        if study.network:
            origin = StateOrigin(values=values, row=dict(study.table.iloc[row_index]))
        self._load_values(values, "", row_index, origin)

    def paste_state(self) -> None:
        """Load the operating state from the clipboard, or show why its text cannot be parsed."""
        try:
            state = parse_state_text(self.workspace.study, QApplication.clipboard().text())
        except InputError as error:
            self.error_label.show_error(str(error))
        else:
            self._load_values(state, f"From the clipboard: {format_count(len(state), 'value')}")

    def clear_state(self) -> None:
        self._load_values({}, "")

    def _build_field_widgets(self, field_groups: StateFields) -> list[QWidget]:
        """Return the section headers and fields that match the search.

        At most `_FIELD_BATCH_SIZE` widgets are added per call; another refresh is scheduled for the rest.
        """
        search_text = self.search_edit.text().strip()
        is_expanded = self.optional_button.is_expanded or self.refined_button.is_expanded
        self.search_edit.setVisible(
            bool(search_text)
            or is_expanded
            or len(field_groups.current_tree) + len(field_groups.other_trees) + len(field_groups.limits) > 25
        )
        self.refined_button.setText(f"For the refined estimate ({len(field_groups.refined):,})")
        self.optional_button.setText(f"Other attributes ({len(field_groups.optional):,}, optional)")
        widgets: list[QWidget] = []
        omitted_count = 0
        max_widget_count = min(len(self._displayed_widgets) + _FIELD_BATCH_SIZE, _MAX_FIELD_COUNT)
        for section_header, domains, is_section_visible in (
            (None, field_groups.current_tree, True),
            (self._other_models_label, field_groups.other_trees, True),
            (self._limits_label, field_groups.limits, True),
            (
                self.refined_button,
                field_groups.refined,
                self.refined_button.is_expanded or bool(search_text),
            ),
            (
                self.optional_button,
                field_groups.optional,
                self.optional_button.is_expanded or bool(search_text),
            ),
        ):
            matching_domains = [domain for domain in domains if matches_search(domain.name, search_text)]
            if section_header and matching_domains:
                widgets.append(section_header)
            if not is_section_visible:
                continue
            visible_domains = matching_domains[: max(max_widget_count - len(widgets), 0)]
            widgets += map(self._get_or_create_field, visible_domains)
            omitted_count += len(matching_domains) - len(visible_domains)
        if omitted_count and max_widget_count < _MAX_FIELD_COUNT:
            self.invalidate()
            return widgets
        self._overflow_label.setText(f"{omitted_count:,} more: find them by name.")
        if omitted_count:
            widgets.append(self._overflow_label)
        return widgets

    def _get_or_create_field(self, domain: AttributeDomain) -> AttributeField:
        field = self.fields.get(domain.name)
        if field is None or field.domain != domain:
            field = self.fields[domain.name] = AttributeField(domain, self._fields_container)
            field.show_value(self._raw_values.get(domain.name))
            field.edited.connect(self._on_field_edited)
            field.editing_finished.connect(self._end_first_entry)
        return field

    def _set_field_widgets(self, widgets: list[QWidget]) -> None:
        """Replace the displayed widgets with `widgets`, delete unused fields and set the tab order."""
        if widgets == self._displayed_widgets:
            return
        # otherwise showing each widget would lay out all the others again
        self._fields_layout.setEnabled(False)
        for widget in self._displayed_widgets:
            self._fields_layout.removeWidget(widget)
            if widget not in widgets:
                widget.hide()
                if isinstance(widget, AttributeField):
                    widget.deleteLater()
        self.fields = {widget.domain.name: widget for widget in widgets if isinstance(widget, AttributeField)}
        previous_widget: QWidget = self.search_edit
        for widget_index, widget in enumerate(widgets):
            self._fields_layout.insertWidget(widget_index, widget)
            widget.show()
            if isinstance(widget, AttributeField | QToolButton):
                QWidget.setTabOrder(previous_widget, widget)
                previous_widget = widget
        self._displayed_widgets = widgets
        self._fields_layout.setEnabled(True)
        self._fields_layout.activate()

    def _load_typed_row(self) -> None:
        try:
            row_index = find_row_index(self.workspace.study.table.index, self.row_edit.text())
        except InputError as error:
            self.error_label.show_error(str(error))
        else:
            self.load_row(row_index)

    def _detach_source_row(self) -> None:
        """Stop referring to the source row, because the table has changed."""
        if self._source_row_index is not None:
            self._base_source = "From a row of the table as it was before"
            self._source_row_index = None

    def _load_values(
        self,
        raw_values: OperatingState,
        source: str,
        row_index: int | None = None,
        origin: StateOrigin | None = None,
    ) -> None:
        """Replace all values with `raw_values`, record their source and publish the state."""
        typed_values = parse_state(self.workspace.study, self._raw_values)[0]
        self._raw_values = dict(raw_values)
        self._origin = origin
        self._base_source = source
        self._source_row_index = row_index
        self._is_edited = False
        self._end_first_entry()
        if row_index is None:
            self.row_edit.clear()
        for name, field in self.fields.items():
            # A solved edit must not move the cursor in the field that is being typed in.
            if not (
                field.editor.hasFocus()
                and name in typed_values
                and typed_values[name] == raw_values.get(name)
            ):
                field.show_value(raw_values.get(name))
        self._publish_state()

    def _on_field_edited(self) -> None:
        field = self.sender()
        assert isinstance(field, AttributeField)
        name = field.domain.name
        is_first_entry = self._is_first_entry(name, field.text)
        self._first_entry_name = name if is_first_entry else ""
        self._raw_values[name] = field.text
        if not field.text.strip():
            del self._raw_values[name]
        if not is_first_entry or name == self._get_margin_column():
            self._raw_values = mark_entered(self._raw_values, name)
        self._is_edited = True
        self._publish_state()

    def _is_first_entry(self, name: str, text: str) -> bool:
        """Return whether `text` completes a state that is being typed in, rather than changing a value."""
        if self._origin or self._source_row_index is not None or not is_typed_source(self._base_source):
            return False
        if name not in self._raw_values:
            return True
        return name == self._first_entry_name and text.startswith(str(self._raw_values[name]))

    def _end_first_entry(self) -> None:
        self._first_entry_name = ""

    def _get_margin_column(self) -> str | None:
        """Return the study's margin column, cached because it is needed on each keystroke."""
        study = self.workspace.study
        if study is not self._margin_study:
            self._margin_study = study
            self._margin_column = find_margin_column(study)
        return self._margin_column

    def _update_stale_margin_label(self) -> None:
        if not self.workspace.is_open:
            self._margin_study = None
        elif self._raw_values and is_margin_stale(self._raw_values, self._get_margin_column()):
            self.stale_margin_label.show_warning(_STALE_MARGIN_WARNING)
        else:
            self.stale_margin_label.clear()

    def _invalidate_if_limits_changed(self) -> None:
        if self.workspace.is_open and self.workspace.study.operating_limits is not self._field_limits:
            self.invalidate()

    def _on_state_changed(self) -> None:
        """Load a state that was set elsewhere, such as a named state or a remedial action."""
        if self.workspace.is_open and self.workspace.state is not self._published_state:
            self._load_values(
                self.workspace.state or {}, self.workspace.state_source, origin=self.workspace.state_origin
            )

    def _publish_state(self) -> None:
        """Parse the raw values and set the workspace's state, which is None if any value is invalid."""
        workspace = self.workspace
        source = self._base_source
        if self._source_row_index is not None:
            source = describe_source_row(
                workspace.study, None if self._is_edited else workspace.model, self._source_row_index
            )
        if self._is_edited:
            source = describe_edited_source(source)
        state, invalid_attributes = parse_state(workspace.study, self._raw_values)
        self.source_label.setText(
            source if self._raw_values else _EMPTY_STATE_HINT if workspace.study.models else _NO_MODEL_HINT
        )
        hidden_invalid_attributes = [name for name in invalid_attributes if name not in self.fields]
        self.error_label.show_error(
            f"Not a number, among the other attributes: {format_quoted_list(hidden_invalid_attributes, 3)}."
            if hidden_invalid_attributes
            else ""
        )
        self._update_stale_margin_label()
        self._published_state = None if invalid_attributes else state
        workspace.set_state(self._published_state, source, self._origin)
