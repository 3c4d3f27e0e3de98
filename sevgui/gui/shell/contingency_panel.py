"""Side panel that lists the study's contingencies with the size and scores of their trees."""

from collections.abc import Mapping

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPainter, QPalette
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from sevgui.analysis.model_summary import format_leaf_count, format_r2, get_contingency_name
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.contingency_listing import build_contingency_filter_bar, list_filtered_severities
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.labels import HintLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_heading, build_vbox
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import ThemeColors

_SEVERITY_ROLE = Qt.ItemDataRole.UserRole
_SUMMARY_ROLE = Qt.ItemDataRole.UserRole + 1
_ModelIndex = QModelIndex | QPersistentModelIndex


class _ContingencyItemDelegate(QStyledItemDelegate):
    """Paint an item as two lines: the contingency name above its model summary."""

    def sizeHint(self, option: QStyleOptionViewItem, index: _ModelIndex) -> QSize:
        return QSize(100, 2 * option.fontMetrics.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _ModelIndex) -> None:
        colors = ThemeColors.from_palette(option.palette)
        text_colors = [colors.foreground, colors.muted]
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(
                option.rect, option.palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
            )
            text_colors = [
                option.palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.HighlightedText)
            ] * 2
        rect = option.rect.adjusted(8, 4, -6, -4)
        for text, text_color, is_name in zip(
            (index.data(), index.data(_SUMMARY_ROLE)), text_colors, (True, False), strict=True
        ):
            font = QFont(option.font)
            font.setPointSizeF(font.pointSizeF() * (1 if is_name else 0.92))
            painter.setFont(font)
            painter.setPen(text_color)
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width())
            painter.drawText(
                rect, Qt.AlignmentFlag.AlignTop if is_name else Qt.AlignmentFlag.AlignBottom, text
            )
        painter.restore()


class ContingencyPanel(WorkspacePanel):
    """List of the study's contingencies; the current item is the workspace's selected severity."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.study_changed)
        self._listed_contents: tuple[Mapping[str, SeverityModel], list[str]] = ({}, [])
        self.filter_bar = build_contingency_filter_bar(self, is_narrow=True)
        self.filter_bar.changed.connect(self.invalidate)
        self.heading_label = build_heading("Contingencies")
        self.list_widget = QListWidget()
        self.list_widget.setUniformItemSizes(True)
        self.list_widget.setAccessibleName("Contingencies")
        self.list_widget.setItemDelegate(_ContingencyItemDelegate(self.list_widget))
        self.list_widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list_widget.currentItemChanged.connect(self._on_current_item_changed)
        self.list_widget.itemActivated.connect(self._train_if_untrained)
        self.hint_label = HintLabel("No column is marked as a severity yet. Train asks which one it is.")
        self.setLayout(
            build_vbox(
                self.heading_label,
                self.hint_label,
                self.filter_bar,
                self.list_widget,
                stretch=self.list_widget,
                margin=6,
            )
        )

    def refresh(self) -> None:
        study = self.workspace.study
        severities = list_filtered_severities(study, self.filter_bar)
        total_count = len(study.severities)
        self.hint_label.setVisible(not total_count)
        count_text = f" ({len(severities):,} of {total_count:,})" if len(severities) < total_count else ""
        self.heading_label.setText(f"Contingencies{count_text}")
        self.list_widget.blockSignals(True)
        if self._listed_contents != (study.models, severities):
            self._listed_contents = study.models, severities
            self._fill_list(study.models, severities)
        selected_severity = self.workspace.severity or ""
        self.list_widget.setCurrentRow(
            severities.index(selected_severity) if selected_severity in severities else -1
        )
        self.list_widget.blockSignals(False)

    def _fill_list(self, models: Mapping[str, SeverityModel], severities: list[str]) -> None:
        self.list_widget.setCurrentRow(-1)
        while self.list_widget.count() > len(severities):
            self.list_widget.takeItem(self.list_widget.count() - 1)
        for row_index, severity in enumerate(severities):
            item = self.list_widget.item(row_index) or QListWidgetItem(self.list_widget)
            summary = "not trained"
            if model := models.get(severity):
                summary = format_leaf_count(len(model.leaves))
                if model.scores:
                    summary += (
                        f" · R² {format_r2(model.scores.r2)} · RMSE {model.formatter(model.scores.rmse)}"
                    )
            item.setText(get_contingency_name(severity))
            item.setToolTip(escape_tooltip(severity))
            item.setData(_SEVERITY_ROLE, severity)
            item.setData(_SUMMARY_ROLE, summary)

    def _on_current_item_changed(self, item: QListWidgetItem | None) -> None:
        if item:
            self.workspace.select_severity(item.data(_SEVERITY_ROLE))

    def _train_if_untrained(self) -> None:
        if not self.workspace.model:
            self.workspace.request_action(ActionId.TRAIN)
