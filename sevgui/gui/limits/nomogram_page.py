"""Page that plots the secure area of one region over the limited attribute and any other."""

from PySide6.QtCore import Signal

from sevgui.assessment.operating_limits.evaluation import StateLimit
from sevgui.assessment.operating_limits.nomogram import Nomogram, build_nomogram, list_nomogram_attributes
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.limits.region_titles import format_region_title
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import build_field_label
from sevgui.plotting.nomogram_chart import build_nomogram_chart, describe_held_values
from sevgui.study.operating_limits import OperatingLimits


class NomogramPage(WorkspacePanel):
    """The nomogram of the selected region, which follows the operating state."""

    region_selected = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.state_changed)
        self.nomogram: Nomogram | None = None
        self._limits: OperatingLimits | None = None
        self._is_out_of_date = False
        self._chosen_attribute = ""  # by the user; "" follows the region's first term
        self._job_runner = JobRunner(self)
        self.region_combo = build_combo_box()
        self.region_combo.activated.connect(self.region_selected)
        self.present_region_button = build_button(
            "This State's", self._select_present_region, "Choose the topology of the state in the state panel"
        )
        self.attribute_combo = build_combo_box()
        self.attribute_combo.textActivated.connect(self._select_attribute)
        self.chart = ChartWidget()
        self.chart.setAccessibleName("Nomogram")
        self.warning_label = MessageLabel()
        self.hint_label = HintLabel()
        selection_layout = build_hbox(
            build_field_label("Topology", self.region_combo),
            self.region_combo,
            self.present_region_button,
            build_field_label("Against", self.attribute_combo),
            self.attribute_combo,
        )
        selection_layout.setStretchFactor(self.region_combo, 3)
        selection_layout.setStretchFactor(self.attribute_combo, 2)
        self.setLayout(
            build_vbox(
                selection_layout,
                self.chart,
                self.warning_label,
                self.hint_label,
                stretch=self.chart,
                spacing=4,
            )
        )

    def show_limits(self, limits: OperatingLimits, region_index: int, is_out_of_date: bool) -> None:
        """Select the region at `region_index` of `limits`. Limits that are out of date are not plotted."""
        if limits is not self._limits:
            self.region_combo.clear()
            self.region_combo.addItems(
                [format_region_title(limits, index) for index in range(len(limits.regions))]
            )
        self._limits = limits
        self._is_out_of_date = is_out_of_date
        self.region_combo.setCurrentIndex(region_index)
        self.attribute_combo.clear()
        self.attribute_combo.addItems(list_nomogram_attributes(limits, region_index))
        self.attribute_combo.setCurrentText(self._chosen_attribute)
        if not self.isVisible():
            self._show_placeholder("")
        self.invalidate()

    def refresh(self) -> None:
        self._job_runner.cancel()
        study = self.workspace.study
        if self._limits is None or study.operating_limits is not self._limits:
            return  # show_limits follows
        attribute = self.attribute_combo.currentText()
        region_index = self.region_combo.currentIndex()
        state = self.workspace.state or None
        self.present_region_button.setEnabled(state is not None and not self._is_out_of_date)
        if self._is_out_of_date:
            self._show_placeholder("There is no nomogram while the limits are out of date.")
        elif not attribute:
            self._show_placeholder("A nomogram needs a second numeric attribute.")
        else:
            self._job_runner.start(
                lambda _: (
                    build_nomogram(study, attribute, region_index, state),
                    LimitPredictor(study).predict_state(state or {}),
                ),
                self._show_nomogram,
                self._show_error,
            )

    def _select_attribute(self, attribute: str) -> None:
        self._chosen_attribute = attribute
        self.invalidate()

    def _select_present_region(self) -> None:
        state_limit = LimitPredictor(self.workspace.study).predict_state(self.workspace.state or {})
        if state_limit.region_index is None:
            self.warning_label.show_warning(f"⚠ This state is in no region. {state_limit.warning}.")
        else:
            self.region_selected.emit(state_limit.region_index)

    def _show_nomogram(self, result: tuple[Nomogram, StateLimit]) -> None:
        assert self._limits
        nomogram, state_limit = result
        self.warning_label.clear()
        if nomogram.present_point and state_limit.warning:
            self.warning_label.show_warning(f"⚠ This state is not within limits. {state_limit.warning}.")
        self.nomogram = nomogram
        self.chart.show_chart(build_nomogram_chart(self._limits, nomogram))
        sentences = [f"{self.region_combo.currentText()}.", describe_held_values(nomogram)]
        if not len(nomogram.limit_values):
            sentences.append("This region has no limit, so it has no secure area.")
        if self.workspace.state and nomogram.present_point is None:
            sentences.append("This state is not shown: it is in another region, or lacks a value.")
        self.hint_label.setText(" ".join(filter(None, sentences)))

    def _show_error(self, error: InputError) -> None:
        self._show_placeholder(str(error))

    def _show_placeholder(self, text: str) -> None:
        self._job_runner.cancel()
        self.nomogram = None
        self.chart.show_placeholder(text)
        self.warning_label.clear()
        self.hint_label.clear()
