"""Slider for the tree size, on the same scale as the pruning curve."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider

from sevgui.array_types import FloatArray, IntArray

_MAX_POSITION = 10**8  # large enough that each leaf count has its own position


def compute_log_fraction(leaf_count: IntArray | int, leaf_counts: IntArray) -> FloatArray:
    """Return the position of `leaf_count` in the range of `leaf_counts`, from 0 to 1.

    The scale is logarithmic, because the smallest sizes matter most.
    """
    min_count = leaf_counts.min()
    max_count = leaf_counts.max()
    return np.asarray(np.log(leaf_count / min_count) / (np.log(max_count / min_count) or 1.0))


class TreeSizeSlider(QSlider):
    """Slider that snaps to the leaf counts of the pruning path; keys and the wheel move by whole steps."""

    leaf_count_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(_MAX_POSITION)
        self.setPageStep(_MAX_POSITION // 10)
        self._leaf_counts = self._positions = np.zeros(1, np.int64)
        self.setAccessibleName("Size of the tree")
        self.actionTriggered.connect(self._snap_to_leaf_count)

    def show_leaf_count(self, leaf_count: int, leaf_counts: IntArray) -> None:
        """Set the selectable `leaf_counts` and move the handle to `leaf_count`."""
        self._leaf_counts = np.sort(leaf_counts)
        self._positions = np.rint(
            _MAX_POSITION * compute_log_fraction(self._leaf_counts, leaf_counts)
        ).astype(np.int64)
        self.setValue(int(self._positions[np.searchsorted(self._leaf_counts, leaf_count)]))

    def _snap_to_leaf_count(self) -> None:
        """Snap the handle to a selectable leaf count and emit it.

        Qt calls this after the handle position changes and before that position becomes the value.
        """
        direction = int(np.sign(self.sliderPosition() - self.value()))
        position_index = int(np.argmin(np.abs(self._positions - self.sliderPosition())))
        if self._positions[position_index] == self.value() and not self.isSliderDown():
            position_index = min(max(position_index + direction, 0), len(self._positions) - 1)
        self.setValue(int(self._positions[position_index]))
        self.leaf_count_selected.emit(int(self._leaf_counts[position_index]))
