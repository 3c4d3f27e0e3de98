"""Dialogs that edit the operating limits: round them, tighten one, drop a term, or merge regions."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from sevgui.assessment.operating_limits.editing import drop_term, merge_regions, round_limit, set_limit
from sevgui.assessment.operating_limits.wording import format_equation, format_term
from sevgui.errors import InputError
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.limits.region_titles import format_region_title
from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import HintLabel, MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import LayoutItem, build_button, build_hbox, build_vbox
from sevgui.gui.widgets.live_number_edit import LiveNumberEdit, build_field_label
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits

_LimitEdit = Callable[[StudyDocument, OperatingLimits], OperatingLimits]


def get_tightening_verb(limits: OperatingLimits) -> str:
    """Return the verb that moves a limit in its safe direction."""
    return "Lower" if limits.is_upper else "Raise"


class LimitEditDialog(QDialog):
    """Base dialog that runs an edit as a job, and commits it as an undo step named after its title."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, limits: OperatingLimits, region_index: int
    ) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._limits = limits
        self._region_index = region_index
        self._job_runner = JobRunner(self)
        self.error_label = MessageLabel()
        self.ok_button = build_button("OK", self._start_edit)
        self.ok_button.setDefault(True)
        self._job_runner.busy_changed.connect(self.ok_button.setDisabled)
        self.setMinimumWidth(520)

    def _build_edit(self) -> _LimitEdit:
        """Return the edit that the fields describe, or raise InputError."""
        raise NotImplementedError

    def _set_fields(self, hint: str, *fields: LayoutItem) -> None:
        """Lay out the region's title and equation, `fields`, `hint` and the buttons."""
        self.setLayout(
            build_vbox(
                TextLabel(format_region_title(self._limits, self._region_index), bold=True),
                TextLabel(format_equation(self._limits, self._limits.regions[self._region_index])),
                *fields,
                HintLabel(hint),
                self.error_label,
                JobProgressBar(self._job_runner),
                build_hbox(None, self.ok_button, build_button("Cancel", self.reject)),
                margin=12,
                spacing=8,
            )
        )

    def _build_number_row(self, caption: str, edit: LiveNumberEdit) -> LayoutItem:
        return build_hbox(build_field_label(caption, edit), edit, TextLabel(self._limits.unit), None)

    def _start_edit(self) -> None:
        self.error_label.clear()
        try:
            edit = self._build_edit()
        except InputError as error:
            self._show_error(error)
            return
        study = self._workspace.study
        limits = self._limits
        self._job_runner.start(lambda _: edit(study, limits), self._commit_limits, self._show_error)

    def _commit_limits(self, limits: OperatingLimits) -> None:
        study = self._workspace.study
        if study.operating_limits is not self._limits:
            self.error_label.show_error("The limits changed meanwhile, so the edit was not made.")
            return
        if limits != self._limits:
            self._workspace.commit_study(study.with_operating_limits(limits), self.windowTitle())
        self.accept()

    def _show_error(self, error: InputError) -> None:
        self.error_label.show_error(str(error))


class RoundLimitDialog(LimitEditDialog):
    """Round the constant of one region, or of all, in the safe direction."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, limits: OperatingLimits, region_index: int
    ) -> None:
        super().__init__(parent, workspace, limits, region_index)
        self.setWindowTitle("Round Limit")
        self.step_edit = LiveNumberEdit()
        self.all_regions_check_box = QCheckBox("In every region")
        direction = "down" if limits.is_upper else "up"
        self._set_fields(
            f"The constant is rounded {direction}, so that the limit stays on the safe side.",
            self._build_number_row("To a multiple of", self.step_edit),
            self.all_regions_check_box,
        )

    def _build_edit(self) -> _LimitEdit:
        step = self.step_edit.parse_required_value("the multiple to round to")
        region_index = None if self.all_regions_check_box.isChecked() else self._region_index
        return partial(round_limit, region_index=region_index, step=step)


class SetLimitDialog(LimitEditDialog):
    """Move the constant of one region in the safe direction."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, limits: OperatingLimits, region_index: int
    ) -> None:
        super().__init__(parent, workspace, limits, region_index)
        self.setWindowTitle(f"{get_tightening_verb(limits)} Limit")
        region = limits.regions[region_index]
        self.constant_edit = LiveNumberEdit()
        self.constant_edit.set_value(region.constant)
        self.constant_edit.selectAll()
        side = "above" if limits.is_upper else "below"
        self._set_fields(
            f"It can't be set {side} the derived value.",
            self._build_number_row("Constant" if region.terms else "Limit", self.constant_edit),
        )

    def _build_edit(self) -> _LimitEdit:
        constant = self.constant_edit.parse_required_value("the new value")
        return partial(set_limit, region_index=self._region_index, constant=constant)


class DropTermDialog(LimitEditDialog):
    """Remove one term from a region's equation."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, limits: OperatingLimits, region_index: int
    ) -> None:
        super().__init__(parent, workspace, limits, region_index)
        self.setWindowTitle("Drop Term")
        self.term_combo = build_combo_box(map(format_term, limits.regions[region_index].terms))
        self._set_fields(
            "The equation is fitted again without this term, at the same confidence.",
            build_hbox(build_field_label("Term", self.term_combo), self.term_combo, stretch=self.term_combo),
        )

    def _build_edit(self) -> _LimitEdit:
        return partial(drop_term, region_index=self._region_index, term_index=self.term_combo.currentIndex())


class MergeRegionsDialog(LimitEditDialog):
    """Merge a region with one or more others."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, limits: OperatingLimits, region_index: int
    ) -> None:
        super().__init__(parent, workspace, limits, region_index)
        self.setWindowTitle("Merge Regions")
        self._indices_by_title = {
            format_region_title(limits, other_index): other_index
            for other_index in range(len(limits.regions))
            if other_index != region_index
        }
        self.region_list = CheckableList()
        self.region_list.setMinimumWidth(820)
        self.region_list.set_names(list(self._indices_by_title), [])
        self._set_fields(
            "The merged regions get one limit, fitted to all their states at the same confidence.",
            TextLabel("Merge it with"),
            self.region_list,
        )

    def _build_edit(self) -> _LimitEdit:
        other_indices = [self._indices_by_title[title] for title in self.region_list.get_checked_names()]
        if not other_indices:
            raise InputError("Check at least one region to merge with.")
        region_indices = sorted([self._region_index, *other_indices])
        return partial(merge_regions, region_indices=region_indices)
