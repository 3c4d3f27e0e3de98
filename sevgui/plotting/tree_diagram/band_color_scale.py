"""The color scale that colors tree nodes by severity band."""

import numpy as np

from sevgui.analysis.severity_bands import MIXED_BAND, SeverityBands, compute_severity_bands
from sevgui.array_types import FloatArray
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.tree_diagram.color_scale import ColorScale


def compute_band_color_levels(bands: SeverityBands) -> FloatArray:
    """Return each band's color level from 0 to 1, evenly spaced to keep adjacent bands distinct."""
    return np.linspace(0, 1, len(bands.bands)) if bands.bands[1:] else np.array([0.25])


def build_band_color_scale(model: SeverityModel) -> ColorScale:
    """Return the color scale by band. A node whose regions span several bands gets level NaN (no color)."""
    bands = compute_severity_bands(model)
    color_levels = compute_band_color_levels(bands)
    legend_entries = [
        (float(color_level), model.formatter.format_range(band.low, band.high))
        for color_level, band in zip(color_levels, bands.bands, strict=True)
    ]
    return ColorScale(
        np.where(bands.band_by_node == MIXED_BAND, np.nan, color_levels[bands.band_by_node]),
        legend_entries,
        False,
    )
