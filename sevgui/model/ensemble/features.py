"""Features for the ensemble: scaled numbers, and an indicator for each category or missing value."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from sevgui.array_types import FloatArray, IntArray
from sevgui.model.domains import AttributeDomain

FeatureMatrix = NDArray[np.float32]
"""A row for each state, a column for each feature."""

# feature codes; a code of 0 or more is the indicator of that category
NUMERIC_FEATURE, MISSING_INDICATOR = -1, -2
FEATURE_DTYPE = np.dtype([("attribute", "i8"), ("code", "i8"), ("centre", "f8"), ("scale", "f8")])
_MAX_INDICATORS = 100  # per attribute; rarer categories have no indicator
_LINEAR_RANGE = 3.0  # in standard deviations; values beyond are compressed logarithmically
_MAX_SCALED_VALUE = 1e3
_MIN_SELECTED_FEATURES, _MAX_SELECTED_FEATURES = 4, 96


def fit_attribute_features(
    attribute_index: int, domain: AttributeDomain, learning_values: FloatArray
) -> list[tuple[int, int, float, float]]:
    """Return the (attribute_index, code, centre, scale) features of one attribute; none if it is constant."""
    present_values = learning_values[~np.isnan(learning_values)]
    indicator_codes = [MISSING_INDICATOR] if 0 < len(present_values) < len(learning_values) else []
    numeric_features = []
    if domain.is_categorical:
        counts = np.bincount(present_values.astype(np.int64))
        if len(counts) > 1:
            indicator_codes += np.argsort(-counts, kind="stable")[:_MAX_INDICATORS].tolist()
    elif len(present_values) and present_values.min() < present_values.max():
        # Clip outliers, so that one extreme value does not dominate the scale.
        clipped_values = np.clip(
            present_values, *np.quantile(present_values, [0.005, 0.995], method="nearest")
        )
        clipped_values = clipped_values if clipped_values.min() < clipped_values.max() else present_values
        magnitude = float(np.abs(clipped_values).max())
        clipped_values = clipped_values / magnitude
        numeric_features = [
            (
                attribute_index,
                NUMERIC_FEATURE,
                float(clipped_values.mean()) * magnitude,
                float(clipped_values.std()) * magnitude or magnitude,
            )
        ]
    indicator_masks = (
        np.isnan(learning_values) if code == MISSING_INDICATOR else learning_values == code
        for code in indicator_codes
    )
    return numeric_features + [
        (attribute_index, code, mask.mean(), 1.0)
        for code, mask in zip(indicator_codes, indicator_masks, strict=True)
    ]


def build_feature_matrix(
    features: np.ndarray, attribute_values: Mapping[int, FloatArray], rows: IntArray
) -> FeatureMatrix:
    """Return the scaled features of `rows`, with shape (row_count, feature_count).

    `attribute_values` maps attribute indices to encoded columns. A missing number is imputed with its centre.
    """
    values = np.empty((len(features), len(rows)))
    for feature_values, attribute_index in zip(values, features["attribute"].tolist(), strict=True):
        feature_values[:] = attribute_values[attribute_index][rows]
    codes = features["code"][:, None]
    is_indicator = features["code"] != NUMERIC_FEATURE
    indicator_values = values[is_indicator]
    values[is_indicator] = np.where(
        codes[is_indicator] == MISSING_INDICATOR,
        np.isnan(indicator_values),
        indicator_values == codes[is_indicator],
    )
    with np.errstate(over="ignore"):
        values = (values - features["centre"][:, None]) / (_LINEAR_RANGE * features["scale"][:, None])
    values = np.nan_to_num(np.clip(values, -_MAX_SCALED_VALUE, _MAX_SCALED_VALUE), copy=False)
    return np.ascontiguousarray((_LINEAR_RANGE * np.arcsinh(values)).T, np.float32)


def select_features(matrix: FeatureMatrix, severity: FloatArray, weight: FloatArray) -> IntArray:
    """Return the indices of the relevant columns of `matrix`, by greedy forward selection.

    Each step adds the feature whose value or absolute value best explains the residual. Selection stops when
    the gain is no more than the best of that many noise features would give.
    """
    state_count, feature_count = matrix.shape
    sqrt_weight = np.sqrt(weight / weight.sum()).astype(np.float32)
    terms = np.concatenate([matrix, np.abs(matrix)], axis=1)
    terms -= sqrt_weight**2 @ terms
    terms *= sqrt_weight[:, None]
    total_squares = np.einsum("ij,ij->j", terms, terms)
    residual_squares = total_squares.copy()  # of each term, after projecting out the selected terms
    residual = ((severity - np.average(severity, weights=weight)) * sqrt_weight).astype(np.float32)
    covariances = residual @ terms
    basis = np.zeros((0, state_count), np.float32)
    selected_features = list[int]()
    for iteration in range(min(_MAX_SELECTED_FEATURES, state_count // 4 + 1)):
        gains = np.where(
            residual_squares > 1e-3 * total_squares, covariances**2 / np.maximum(residual_squares, 1e-30), 0
        )
        best_term = int(gains.argmax())
        noise_gain = 2 * np.log(2 * feature_count) * float(residual @ residual) / state_count
        if gains[best_term] <= (noise_gain if iteration >= _MIN_SELECTED_FEATURES else 0):
            break
        selected_features.append(best_term % feature_count)
        basis_vector = terms[:, best_term] - (basis @ terms[:, best_term]) @ basis
        basis_vector /= np.linalg.norm(basis_vector)
        term_projections = basis_vector @ terms
        residual_projection = basis_vector @ residual
        residual_squares -= term_projections**2
        covariances -= residual_projection * term_projections
        residual -= residual_projection * basis_vector
        basis = np.vstack([basis, basis_vector])
    return np.unique(np.array(selected_features or [0], np.int64))
