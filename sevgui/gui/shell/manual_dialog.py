"""Viewer for the manual pages that ship with the package."""

import re
from importlib.resources import files
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox

GUIDE_PAGE = "guide.md"
EXAMPLE_PAGE = "voltage_security.md"
PAGE_TITLES = {
    GUIDE_PAGE: "User guide",
    "file_formats.md": "File formats",
    "column_roles.md": "Column roles",
    "preprocessing.md": "Preparing a table",
    "networks.md": "From a network case",
    "network_cases.md": "Network cases",
    "network_lists.md": "Contingency lists",
    "network_severity.md": "Severity indices",
    "network_states.md": "Simulated states",
    "network_runs.md": "Long simulations",
    "network_control.md": "Changing a state, and remedial actions",
    "tree_editing.md": "Inspecting and editing a tree",
    "validation.md": "Validation and bands",
    "worked_study.md": "A worked study",
    "security_assessment.md": "Security assessment",
    "verification.md": "Snapshots and verification",
    "operating_limits.md": "Operating limits",
    "worked_limits.md": "From a network to a signed guide",
    "refined_estimate.md": "The refined estimate",
    "export.md": "Export",
    "method.md": "The method",
    "scripting.md": "Python and commands",
    "installing.md": "Installing offline",
    "speed.md": "Speed and accuracy",
    EXAMPLE_PAGE: "The example",
}


class _ManualBrowser(QTextBrowser):
    """A text browser that loads images from `sevgui.assets`, at most 700 pixels wide."""

    def loadResource(self, resource_type: int, name: QUrl | str) -> Any:
        image_file = files("sevgui.assets") / QUrl(name).fileName()
        if resource_type != QTextDocument.ResourceType.ImageResource.value or not image_file.is_file():
            return None
        image = QImage.fromData(image_file.read_bytes())
        return image.scaledToWidth(min(image.width(), 700), Qt.TransformationMode.SmoothTransformation)


class ManualDialog(QDialog):
    """Shows the manual with a table of contents and a search field."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("sevgui Manual")
        self.contents_list = QListWidget()
        self.contents_list.addItems(list(PAGE_TITLES.values()))
        self.contents_list.setSpacing(2)
        self.contents_list.setFixedWidth(self.contents_list.sizeHintForColumn(0) + 30)
        self.contents_list.currentRowChanged.connect(self._load_page)
        self.search_edit = QLineEdit(placeholderText="Find on this page")
        self.search_edit.returnPressed.connect(self._find_next)
        self.browser = _ManualBrowser(openLinks=False)
        self.browser.anchorClicked.connect(self._on_link_clicked)
        self.setLayout(build_hbox(self.contents_list, build_vbox(self.search_edit, self.browser), margin=8))
        self.resize(980, 640)

    def show_page(self, file_name: str) -> None:
        self.contents_list.setCurrentRow(list(PAGE_TITLES).index(file_name))

    def _load_page(self, page_index: int) -> None:
        file_name = list(PAGE_TITLES)[page_index]
        page_file = files("sevgui.resources" if file_name == EXAMPLE_PAGE else "sevgui.manual") / file_name
        self.browser.setMarkdown(page_file.read_text(encoding="utf-8"))
        self.browser.document().setDocumentMargin(16)

    def _on_link_clicked(self, link: QUrl) -> None:
        if link.fileName() in PAGE_TITLES:
            self.show_page(link.fileName())
        if link.hasFragment():
            self._scroll_to_heading(link.fragment())

    def _scroll_to_heading(self, anchor: str) -> None:
        """Scroll to the heading with the Markdown `anchor`. Qt creates no anchors for headings."""
        block = self.browser.document().begin()
        while block.isValid():
            block_anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and block_anchor == anchor:
                # Coming from the end puts the heading at the top of the view.
                self.browser.moveCursor(QTextCursor.MoveOperation.End)
                self.browser.setTextCursor(QTextCursor(block))
                return
            block = block.next()

    def _find_next(self) -> None:
        """Select the next match of the search text, wrapping around to the start of the page."""
        if not self.browser.find(self.search_edit.text()):
            self.browser.moveCursor(self.browser.textCursor().MoveOperation.Start)
            self.browser.find(self.search_edit.text())
