"""Combo box for user-supplied names of any length."""

from collections.abc import Iterable

from PySide6.QtWidgets import QComboBox


def build_combo_box(items: Iterable[str] = (), min_character_count: int = 12) -> QComboBox:
    """Return a combo box of `items` whose width does not depend on the longest item."""
    combo_box = QComboBox(minimumContentsLength=min_character_count, maxVisibleItems=20)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.addItems(list(items))
    return combo_box
