"""Factory functions for common layouts, headings and buttons."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from sevgui.gui.widgets.labels import TextLabel

LayoutItem = QWidget | QLayout | None
"""An item of a box layout; None adds a stretchable space."""


def _populate_layout(
    layout: QBoxLayout, items: tuple[LayoutItem, ...], stretch: LayoutItem, margin: int, spacing: int
) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is stretch))
        else:
            layout.addWidget(item, int(item is stretch))


def build_hbox(
    *items: LayoutItem, stretch: LayoutItem = None, margin: int = 0, spacing: int = 6
) -> QHBoxLayout:
    """Return a horizontal layout of `items`, in which the item `stretch` takes the spare width."""
    layout = QHBoxLayout()
    _populate_layout(layout, items, stretch, margin, spacing)
    return layout


def build_vbox(
    *items: LayoutItem, stretch: LayoutItem = None, margin: int = 0, spacing: int = 6
) -> QVBoxLayout:
    """Return a vertical layout of `items`, in which the item `stretch` takes the spare height."""
    layout = QVBoxLayout()
    _populate_layout(layout, items, stretch, margin, spacing)
    return layout


def wrap_layout(layout: QLayout, use_base_background: bool = False) -> QWidget:
    """Return a widget with `layout`, optionally filled with the palette's Base color."""
    widget = QWidget()
    widget.setLayout(layout)
    if use_base_background:
        widget.setBackgroundRole(QPalette.ColorRole.Base)
        widget.setAutoFillBackground(True)
    return widget


def build_scroll_area(content: QWidget) -> QScrollArea:
    """Return a frameless scroll area that scrolls `content` vertically only."""
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setFrameShape(QFrame.Shape.NoFrame)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setWidget(content)
    return scroll_area


def build_heading(text: str) -> TextLabel:
    label = TextLabel(text, bold=True)
    label.setWordWrap(False)
    return label


def build_tool_button(text: str, on_clicked: Callable[[], object], tooltip: str = "") -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tooltip)
    button.clicked.connect(lambda: on_clicked())
    return button


def build_button(text: str, on_clicked: Callable[[], object], tooltip: str = "") -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.setToolTip(tooltip)
    button.clicked.connect(lambda: on_clicked())
    return button
