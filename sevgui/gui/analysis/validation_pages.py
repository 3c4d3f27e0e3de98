"""The pages of the Validation tab: overall scores, scores by region, and dangerous errors."""

from PySide6.QtWidgets import QWidget

from sevgui.analysis.model_summary import format_r2
from sevgui.analysis.validation import ValidationResult
from sevgui.assessment.operating_state import get_state_from_row
from sevgui.formatting import format_row_label
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_heading, build_vbox
from sevgui.gui.widgets.numeric_table import (
    NumericTableView,
    TableColumnSpec,
    format_count_cell,
    format_fraction_cell,
)
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.validation_charts import build_errors_chart


def _build_score_columns(model: SeverityModel) -> list[TableColumnSpec]:
    coverage_tooltip = f"Should be about {format_percent(model.settings.coverage or 0)}"
    return [
        TableColumnSpec("rmse", "RMSE", model.formatter, "The root of the mean squared error"),
        TableColumnSpec("mae", "MAE", model.formatter, "The mean absolute error"),
        TableColumnSpec("r2", "R²", format_r2, "1 is perfect; 0 is no better than a mean"),
        TableColumnSpec("coverage", "In interval", format_fraction_cell, coverage_tooltip),
    ]


def _format_region(region: int) -> str:
    """Return the region number as text, or "several" for region 0."""
    return str(region or "several")


class OverallValidationPage(QWidget):
    """Page with the overall scores and a chart of the prediction errors."""

    def __init__(self) -> None:
        super().__init__()
        self.scores_table = NumericTableView("Scores", stretch_column=0, fit_to_rows=True)
        self.chart = ChartWidget()
        self.chart.setAccessibleName("Estimated against true severity, and the errors")
        self.setLayout(build_vbox(self.scores_table, self.chart, stretch=self.chart, spacing=10))

    def show_validation(self, validation: ValidationResult) -> None:
        leading_columns = [
            TableColumnSpec("name", "Estimate"),
            TableColumnSpec("count", "States", format_count_cell),
        ]
        self.scores_table.show_table(
            validation.scores, [*leading_columns, *_build_score_columns(validation.model)]
        )
        self.chart.show_chart(build_errors_chart(validation))


class RegionValidationPage(QWidget):
    """Page with the scores of each region; selecting a row selects its node."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.table = NumericTableView("Scores by region")
        self.table.current_row_changed.connect(self._on_row_selected)
        self.table.row_activated.connect(self._show_in_tree)
        hint_label = HintLabel(
            "A region's R² is relative to predicting the mean of all states. Click a heading to sort."
        )
        self.show_in_tree_button = build_button("Show in Tree", self._show_in_tree)
        self.setLayout(
            build_vbox(
                self.table,
                build_hbox(hint_label, self.show_in_tree_button, stretch=hint_label),
                stretch=self.table,
            )
        )

    def show_validation(self, validation: ValidationResult) -> None:
        formatter = validation.model.formatter
        columns = [
            TableColumnSpec(
                "region", "Region", _format_region, "A missing value may send a state to several regions"
            ),
            TableColumnSpec("count", "States", format_count_cell),
            TableColumnSpec("estimate", "Estimate", formatter),
            TableColumnSpec("severity", "True mean", formatter),
            *_build_score_columns(validation.model),
            TableColumnSpec(
                "guess_rmse", "Baseline RMSE", formatter, "The RMSE of predicting the learning set's mean"
            ),
            TableColumnSpec("refined_rmse", "Ref. RMSE", formatter, "The RMSE of the refined estimate"),
        ]
        self.table.show_table(validation.region_scores, columns)
        self._on_row_selected()

    def _on_row_selected(self) -> None:
        is_region = bool(self.table.get_current_value("region"))
        self.show_in_tree_button.setEnabled(is_region)
        if is_region:
            self._workspace.select_node(int(self.table.get_current_value("node")))

    def _show_in_tree(self) -> None:
        if self.table.get_current_value("region"):
            self._workspace.show_node_requested.emit(int(self.table.get_current_value("node")))


class DangerousErrorsPage(QWidget):
    """Page with the states whose severity the tree underestimates most."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._validation: ValidationResult | None = None
        self._is_study_table = False
        self.exceedance_label = TextLabel()
        self.title_label = build_heading("")
        self.table = NumericTableView("The most underestimated states")
        self.table.clicked.connect(self._load_selected_state)
        self.table.row_activated.connect(self._show_path)
        self.row_button = build_button(
            "Show Its Row", self._show_row, "In the Data tab, which has only the study's states"
        )
        self.path_button = build_button("Show Its Path", self._show_path, "In the Tree tab")
        hint_label = HintLabel("Click a state to make it the operating state.")
        buttons_layout = build_hbox(hint_label, self.row_button, self.path_button, stretch=hint_label)
        header_layout = build_vbox(
            build_heading("Past the interval's severe end"), self.exceedance_label, spacing=2
        )
        self.setLayout(
            build_vbox(
                header_layout, self.title_label, self.table, buttons_layout, stretch=self.table, spacing=8
            )
        )

    def show_validation(self, validation: ValidationResult) -> None:
        self._validation = validation
        formatter = validation.model.formatter
        row_labels = validation.table.index
        # A script may have trained the model on a table other than the study's.
        is_training_table = validation.table is validation.model.dataset.table
        self._is_study_table = is_training_table and row_labels.equals(self._workspace.study.table.index)
        columns = [
            TableColumnSpec(
                "row", "Row", lambda row_index: format_row_label(row_labels[row_index]).removeprefix("row ")
            ),
            TableColumnSpec("severity", "True", formatter),
            TableColumnSpec("estimate", "Tree", formatter),
            TableColumnSpec(
                "shortfall", "Worse by", formatter, "How much worse the state is than the tree's estimate"
            ),
            TableColumnSpec("end", "Severe end", formatter, "Of the tree's interval"),
            TableColumnSpec("refined", "Refined", formatter),
            TableColumnSpec(
                "disagrees", "Estimates", lambda _: "disagree", "By more than the tree's interval"
            ),
            TableColumnSpec("region", "Region", _format_region),
        ]
        has_dangerous_errors = len(validation.underestimates) > 0
        self.table.show_table(validation.underestimates, columns)
        self.table.selectRow(0)
        self.title_label.setText(
            "The states most underestimated" if has_dangerous_errors else "No state was underestimated"
        )
        self.exceedance_label.setText(validation.describe_exceedance_rates())
        self.path_button.setEnabled(has_dangerous_errors)
        self.row_button.setEnabled(has_dangerous_errors and self._is_study_table)

    def _load_selected_state(self) -> None:
        """Load the selected row as the operating state."""
        assert self._validation
        workspace = self._workspace
        table = self._validation.table
        row_index = int(self.table.get_current_value("row"))
        if self._is_study_table:
            workspace.load_row_requested.emit(row_index)
        else:
            source = f"From {format_row_label(table.index[row_index])} of the {self._validation.source}"
            workspace.set_state(get_state_from_row(workspace.study, table, row_index), source)

    def _show_path(self) -> None:
        self._load_selected_state()
        self._workspace.request_action(ActionId.SHOW_STATE_PATH)

    def _show_row(self) -> None:
        self._workspace.show_rows_requested.emit(
            [int(self.table.get_current_value("row"))], "underestimated by the tree"
        )
