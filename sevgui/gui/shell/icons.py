"""The application icon and the action icons, rendered from SVG."""

from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from sevgui.gui.core.action_ids import ActionId


def _render_icon(renderer: QSvgRenderer, sizes: tuple[int, ...], element_id: str = "") -> QIcon:
    """Render the SVG, or only its 24-unit element `element_id`, at each of `sizes` in pixels."""
    icon = QIcon()
    for size in sizes:
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            if element_id:
                painter.scale(size / 24, size / 24)
                renderer.render(painter, element_id, renderer.boundsOnElement(element_id))
            else:
                renderer.render(painter)
        icon.addPixmap(pixmap)
    return icon


def load_application_icon() -> QIcon:
    return _render_icon(
        QSvgRenderer(files("sevgui.assets").joinpath("sevgui.svg").read_bytes()), (16, 32, 64, 256)
    )


def load_action_icons(foreground: QColor) -> dict[ActionId, QIcon]:
    """Return the icons of the actions that have one, drawn in `foreground`."""
    svg_data = files("sevgui.assets").joinpath("icons.svg").read_bytes()
    renderer = QSvgRenderer(svg_data.replace(b"currentColor", foreground.name().encode()))
    return {
        action_id: _render_icon(renderer, (20, 60), action_id)
        for action_id in ActionId
        if renderer.elementExists(action_id)
    }
