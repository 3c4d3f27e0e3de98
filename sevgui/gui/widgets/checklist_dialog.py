"""Dialog with a searchable list of names to tick."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from sevgui.gui.widgets.checkable_list import CheckableList
from sevgui.gui.widgets.labels import TextLabel
from sevgui.gui.widgets.layout_helpers import build_vbox


class ChecklistDialog(QDialog):
    """Shows `names` under `hint`, with `checked_names` checked. The answer is in `name_list`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        hint: str,
        names: Sequence[str],
        checked_names: Collection[str],
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.name_list = CheckableList()
        self.name_list.set_names(names, checked_names, descriptions)
        button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.setLayout(
            build_vbox(
                TextLabel(hint), self.name_list, button_box, stretch=self.name_list, margin=12, spacing=8
            )
        )
        self.resize(540, 520)
