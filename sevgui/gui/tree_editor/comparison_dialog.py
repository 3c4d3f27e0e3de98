"""Dialog that compares the current model with its baseline model."""

from html import escape

from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from sevgui.analysis.model_comparison import ComparisonRow, ModelComparison
from sevgui.gui.widgets.labels import HintLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.plotting.colors import ThemeColors


class ModelComparisonDialog(QDialog):
    """Shows `comparison` as a table. Accepting the dialog requests a swap of the two models."""

    def __init__(self, parent: QWidget, comparison: ModelComparison) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare With Kept Tree")
        self.verdict_label = TextLabel(comparison.conclusion)
        self.text_browser = QTextBrowser()
        self.text_browser.setAccessibleName("Comparison")
        colors = ThemeColors.from_palette(self.palette())
        heading_style = f"font-weight: bold; background: {colors.faint.name()}"
        equal_style = f"color: {colors.muted.name()}"
        html_sections = (
            _format_html_row((title, "Kept", "Current"), heading_style)
            + "".join(
                _format_html_row(row_cells, equal_style if row_cells[1] == row_cells[2] else "")
                for row_cells in section_rows
            )
            for title, section_rows in comparison.sections.items()
            if section_rows
        )
        self.text_browser.setHtml(
            f'<table width="100%" cellspacing="0" cellpadding="3">{"".join(html_sections)}</table>'
        )
        self.swap_button = build_button(
            "Swap Them", self.accept, "Go back to the kept tree, and keep the current one"
        )
        self.swap_button.setEnabled(comparison.is_same_table)
        close_button = build_button("Close", self.reject)
        hint_label = HintLabel(
            "Rows that are equal in both trees are grey."
            + " The kept tree was trained on an earlier table, so it can't be restored."
            * (not comparison.is_same_table)
        )
        title_label = TextLabel(comparison.severity, bold=True)
        button_row = build_hbox(hint_label, self.swap_button, close_button, stretch=hint_label)
        self.setLayout(
            build_vbox(
                title_label,
                self.verdict_label,
                self.text_browser,
                button_row,
                stretch=self.text_browser,
                margin=10,
            )
        )
        close_button.setDefault(True)
        self.resize(720, 620)


def _format_html_row(row_cells: ComparisonRow, style: str) -> str:
    html_cells = (f'<td style="{style}">{escape(text)}</td>' for text in row_cells)
    return f"<tr>{''.join(html_cells)}</tr>"
