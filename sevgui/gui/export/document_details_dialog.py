"""Dialog that edits the details under which the report and the operating guide are filed."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from sevgui.errors import InputError
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.labels import HintLabel, MessageLabel
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.study.document_details import DocumentDetails

_FIELD_LABELS = {
    "purpose": "&Purpose",
    "author": "&Author",
    "checker": "C&hecker",
    "approver": "App&rover",
    "revision": "Re&vision",
    "valid_from": "Valid &from",
    "valid_until": "Valid &until",
    "notes": "&Notes",
}
_MULTILINE_FIELDS = ("purpose", "notes")


class DocumentDetailsDialog(QDialog):
    """Edits `details`, which holds the entered values once the dialog is accepted."""

    def __init__(self, parent: QWidget, details: DocumentDetails) -> None:
        super().__init__(parent)
        self.setWindowTitle("Document Details")
        self.details = details
        self.line_edits: dict[str, QLineEdit] = {}
        self.text_edits: dict[str, QPlainTextEdit] = {}
        form = QFormLayout()
        for name, label in _FIELD_LABELS.items():
            if name in _MULTILINE_FIELDS:
                self.text_edits[name] = QPlainTextEdit(getattr(details, name))
                self.text_edits[name].setTabChangesFocus(True)
                form.addRow(label, self.text_edits[name])
            else:
                self.line_edits[name] = QLineEdit(getattr(details, name))
                form.addRow(label, self.line_edits[name])
        hint_label = HintLabel(
            "These are saved with the study, and printed as typed on the report and the operating guide."
        )
        self.message_label = MessageLabel()
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self._accept_if_valid)
        buttons.rejected.connect(self.reject)
        self.setLayout(build_vbox(hint_label, form, self.message_label, buttons, margin=14, spacing=10))
        self.resize(600, 460)
        self.text_edits["purpose"].setFocus()

    def _accept_if_valid(self) -> None:
        texts = {name: edit.text().strip() for name, edit in self.line_edits.items()}
        texts |= {name: edit.toPlainText().strip() for name, edit in self.text_edits.items()}
        try:
            self.details = DocumentDetails(**texts)
        except InputError as error:
            self.message_label.show_error(str(error))
            return
        self.accept()


def show_document_details_dialog(parent: QWidget, workspace: Workspace) -> None:
    """Open the dialog for the study of `workspace`, and commit any change as one undo step."""

    def commit_details(dialog: DocumentDetailsDialog) -> None:
        if dialog.details != workspace.study.document_details:
            workspace.commit_study(
                workspace.study.with_document_details(dialog.details), "Edit Document Details"
            )

    show_dialog(DocumentDetailsDialog(parent, workspace.study.document_details), commit_details)
