"""The summary table and the rule tables of a model's severity bands."""

from dataclasses import dataclass

import pandas as pd

from sevgui.analysis.severity_bands import SeverityBands, compute_severity_bands
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback

MAX_RULES_PER_BAND = 200


@dataclass(frozen=True)
class BandTables:
    """The severity bands with their tables."""

    bands: SeverityBands
    summary: pd.DataFrame  # one row per band, with its 1-based number in "band" and its hit rate in "hits"
    rules_by_band: list[pd.DataFrame]


def compute_band_tables(model: SeverityModel, progress: ProgressCallback) -> BandTables:
    """Return the bands of `model` with their summary and at most MAX_RULES_PER_BAND rules of each."""
    bands = compute_severity_bands(model)
    band_count = len(bands.bands)
    rules_by_band = []
    for band_index in range(band_count):
        progress(band_index / band_count, "Listing the rules")
        rules_by_band.append(bands.build_rules_table(band_index, MAX_RULES_PER_BAND))
    band_numbers = [str(band_index + 1) for band_index in range(band_count)]
    summary = bands.to_frame().assign(band=band_numbers, hits=bands.compute_hit_rates())
    return BandTables(bands, summary, rules_by_band)
