"""Accuracy scores of predictions on held-out states."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Scores:
    """Weighted error metrics and interval coverage over `count` held-out states."""

    rmse: float
    mae: float
    r2: float  # NaN where the severity does not vary
    coverage: float  # NaN without intervals
    count: int
    source: str  # describes the states, such as "test states"


def compute_scores(predictions: pd.DataFrame, source: str) -> Scores:
    """Return the scores of `predictions`, which has the columns severity, weight, estimate, low and high."""
    severity, weight, estimate, low, high = (
        predictions[name].to_numpy() for name in ("severity", "weight", "estimate", "low", "high")
    )

    def compute_weighted_mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=weight))

    mean_squared_error = compute_weighted_mean((estimate - severity) ** 2)
    variance = compute_weighted_mean((severity - compute_weighted_mean(severity)) ** 2)
    return Scores(
        rmse=float(np.sqrt(mean_squared_error)),
        mae=compute_weighted_mean(np.abs(estimate - severity)),
        r2=1 - mean_squared_error / variance if severity.min() < severity.max() else np.nan,
        coverage=np.nan
        if np.isnan(low).any()
        else compute_weighted_mean((low <= severity) & (severity <= high)),
        count=len(predictions),
        source=source,
    )
