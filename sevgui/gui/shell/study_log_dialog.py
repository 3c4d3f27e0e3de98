"""Dialog that shows the study's change log."""

from html import escape

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QWidget

from sevgui.analysis.model_diagnostics import list_model_notes
from sevgui.analysis.model_summary import describe_partition
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.study.document import StudyDocument


class StudyLogDialog(QDialog):
    """Lists what was dropped or changed in the table, then each model's data partition and notes."""

    def __init__(self, parent: QWidget, study: StudyDocument) -> None:
        super().__init__(parent)
        self.setWindowTitle("Study Log")
        sections = [("The table", study.change_log or ("Nothing was dropped or changed.",))]
        sections += [
            (severity, (describe_partition(model), *list_model_notes(model)))
            for severity, model in study.models.items()
        ]
        self.text_browser = QTextBrowser()
        self.text_browser.document().setDocumentMargin(12)
        self.text_browser.setHtml(
            "".join(
                f"<h3>{escape(title)}</h3><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
                for title, lines in sections
            )
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.setLayout(build_vbox(self.text_browser, buttons, margin=10))
        self.resize(780, 520)
