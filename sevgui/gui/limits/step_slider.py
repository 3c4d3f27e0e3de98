"""The slider from a table of fixed limits to equations, with the gain of each step."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QSlider, QWidget

from sevgui.assessment.operating_limits.derivation import LimitStep, derive_steps
from sevgui.assessment.operating_limits.wording import format_limit_value
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits


def have_same_form(limits: OperatingLimits, other_limits: OperatingLimits) -> bool:
    """Return whether both were derived with the same maximum numbers of terms and of regions."""
    settings = limits.settings
    other_settings = other_limits.settings
    has_same_terms = settings.max_terms == other_settings.max_terms
    return has_same_terms and settings.max_region_count == other_settings.max_region_count


def _get_series_key(limits: OperatingLimits) -> object:
    """Return a value that is equal for the limits of all steps of one derivation."""
    settings = replace(limits.settings, max_terms=0, max_regions=None)
    return settings, limits.confidence, limits.table_digest, limits.criteria_digest


class _StepSlider(QSlider):
    """Slider that ignores the mouse wheel."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling must not replace the limits


class LimitStepControl(QWidget):
    """Select one of the steps of a derivation. A study stores only one step, so the others are recomputed."""

    limits_selected = Signal(object)  # OperatingLimits

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[LimitStep] = []
        self.step_labels: list[TextLabel] = []
        self._series_key: object = None
        self._limits: OperatingLimits | None = None
        self._job_runner = JobRunner(self)
        self.job_bar = JobProgressBar(self._job_runner)
        self.error_label = MessageLabel()
        self.slider = _StepSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Form of the limits, from a fixed limit to equations")
        self.slider.setToolTip("Each step shows the mean limit that it gains over the step before")
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setPageStep(1)
        self.slider.setTracking(False)
        self.slider.valueChanged.connect(self._on_step_selected)
        self.custom_form_label = HintLabel("The present limits have another form than these steps.")
        self._steps_widget = QWidget()
        self._grid = QGridLayout(self._steps_widget)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(0)
        self._grid.addWidget(self.slider)
        self.setLayout(build_vbox(self._steps_widget, self.custom_form_label, self.error_label, self.job_bar))
        self.set_steps([])

    def show_limits(self, study: StudyDocument, limits: OperatingLimits) -> None:
        """Select the step of `limits`, first deriving the steps from `study` if they are not loaded."""
        self._limits = limits
        if _get_series_key(limits) != self._series_key:
            self.set_steps([])
            self._series_key = _get_series_key(limits)
            self._job_runner.start(
                lambda progress: derive_steps(study, limits.settings, progress),
                self.set_steps,
                self._show_error,
            )
        self.restore_position()

    def set_steps(self, steps: Sequence[LimitStep]) -> None:
        """Replace the steps. The slider is hidden while there are none."""
        self._job_runner.cancel()
        self.error_label.clear()
        self.steps = list(steps)
        self._series_key = _get_series_key(steps[0].limits) if steps else None
        for label in self.step_labels:
            label.hide()
            label.deleteLater()
        self.step_labels = [
            _build_step_label(step, is_first=step_index == 0) for step_index, step in enumerate(steps)
        ]
        # Each label spans two columns, so that the slider's ends are at the centers of the outer labels.
        column_count = 2 * len(steps)
        for column_index in range(max(column_count, self._grid.columnCount())):
            self._grid.setColumnStretch(column_index, int(column_index < column_count))
        self._grid.removeWidget(self.slider)
        self._grid.addWidget(self.slider, 0, 1, 1, max(column_count - 2, 1))
        for step_index, label in enumerate(self.step_labels):
            self._grid.addWidget(label, 1, 2 * step_index, 1, 2)
        self._steps_widget.setVisible(bool(steps))
        self.restore_position()

    def restore_position(self) -> None:
        """Move the slider to the step of the displayed limits, without emitting `limits_selected`."""
        limits = self._limits
        matches = [limits is not None and have_same_form(step.limits, limits) for step in self.steps]
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(len(self.steps) - 1, 0))
            self.slider.setValue(matches.index(True) if any(matches) else 0)
        for label, is_current in zip(self.step_labels, matches, strict=True):
            font = label.font()
            font.setBold(is_current)
            label.setFont(font)
        self.custom_form_label.setVisible(bool(matches) and not any(matches))

    def _on_step_selected(self, step_index: int) -> None:
        self.limits_selected.emit(self.steps[step_index].limits)

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))


def _build_step_label(step: LimitStep, is_first: bool) -> TextLabel:
    """Return the label of `step`: its form, and its gain or, for the first step, its mean limit."""
    unit = step.limits.unit
    if is_first:
        value_text = format_limit_value(step.mean_limit, unit)
    else:
        gain = float(f"{step.gain:.2g}") if abs(step.gain) < 10 else round(step.gain)
        value_text = ("+" if gain >= 0 else "") + format_limit_value(gain, unit)
    form_text = step.label.replace(" of ", "\nof ")
    label = TextLabel(f"{value_text}\n{form_text}", scale=0.92)
    label.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label
