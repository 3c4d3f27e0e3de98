"""Background computation of the selected model's region statistics."""

from functools import partial

from PySide6.QtCore import QObject

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.panels.workspace_panel import WorkspacePanel


class RegionStatisticsLoader(QObject):
    """Caches the region statistics for `panel`, and refreshes it when they are ready or outdated."""

    def __init__(self, panel: WorkspacePanel) -> None:
        super().__init__(panel)
        self._workspace = panel.workspace
        self._invalidate_panel = panel.invalidate
        self._job_runner = JobRunner(self)
        self._statistics: RegionStatistics | None = None
        self._workspace.study_changed.connect(self._discard_if_outdated)

    def request_statistics(self) -> RegionStatistics | None:
        """Return the statistics of the selected model, or start computing them and return None."""
        self._discard_if_outdated()
        model = self._workspace.model
        if model and not self._statistics and not self._job_runner.is_busy:
            compute_statistics = partial(RegionStatistics, self._workspace.study, model)
            self._job_runner.start(lambda _: compute_statistics(), self._on_statistics_computed)
        return self._statistics

    def _discard_if_outdated(self) -> None:
        model = self._workspace.model
        if self._statistics and not (model and self._statistics.is_valid_for(self._workspace.study, model)):
            self._statistics = None
            self._invalidate_panel()

    def _on_statistics_computed(self, statistics: RegionStatistics) -> None:
        self._statistics = statistics
        self._invalidate_panel()
