"""A model's performance on held-out states: overall, by region, and among the most severe states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray
from sevgui.engine.tree import LEAF
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.model.number_formatting import format_percent
from sevgui.model.prediction import find_disagreements
from sevgui.model.scores import compute_scores
from sevgui.model.severity_model import SeverityModel, get_severity_sign

NOT_SCORED_MESSAGE = (
    "No state was kept from this tree, so there is nothing unseen to judge it on. "
    "Train it with a test set or with folds."
)
TREE_ESTIMATOR = "Tree"
REFINED_ESTIMATOR = "Refined"
MEAN_ESTIMATOR = "Guessing the mean"
WORST_FRACTION = 0.05
_MAX_UNDERESTIMATES = 200


def get_severe_bound_column(model: SeverityModel) -> str:
    """Return "low" or "high": the column of the interval bound on the severe side."""
    return "low" if model.settings.low_is_severe else "high"


@dataclass(frozen=True)
class ExceedanceRates:
    """How often states exceeded their interval's severe bound: overall, and among the worst states."""

    overall: float
    among_worst: float
    worst_exceeded_count: int
    worst_count: int
    worst_threshold: float  # the mildest severity among the worst states


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """Predictions for states that the model was not trained on, with statistics computed on first use."""

    model: SeverityModel
    predictions: pd.DataFrame  # columns as the model's held-out predictions; "row" is a position in `table`
    table: pd.DataFrame
    source: str  # description of the states, such as "test states"
    notes: tuple[str, ...] = ()

    def precompute_statistics(self) -> ValidationResult:
        """Compute the cached statistics now, so that the GUI thread need not, and return self."""
        _ = (
            self.scores,
            self.region_scores,
            self.underestimates,
            self.exceedance_rates,
            self.disagreement_count,
        )
        return self

    def get_column(self, name: str) -> FloatArray:
        return self.predictions[name].to_numpy()

    @cached_property
    def predictions_by_estimator(self) -> dict[str, pd.DataFrame]:
        """The predictions by estimator name; the refined ones only for the states that have one."""
        by_estimator = {TREE_ESTIMATOR: self.predictions}
        if "refined" in self.predictions and self.predictions["refined"].notna().any():
            refined_rows = self.predictions[self.predictions["refined"].notna()]
            by_estimator[REFINED_ESTIMATOR] = refined_rows.assign(
                estimate=refined_rows["refined"],
                low=refined_rows["refined_low"],
                high=refined_rows["refined_high"],
            )
        return by_estimator

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row of scores for each estimator, and one for predicting the learning set's mean."""
        mean_predictions = self.predictions.assign(
            estimate=self.model.tree["mean"][0], low=np.nan, high=np.nan
        )
        by_estimator = {**self.predictions_by_estimator, MEAN_ESTIMATOR: mean_predictions}
        scores = pd.DataFrame(
            [compute_scores(predictions, self.source) for predictions in by_estimator.values()]
        )
        return scores.assign(name=list(by_estimator))

    @cached_property
    def disagreement_count(self) -> int:
        """The number of states for which the tree and the refined estimate disagree."""
        return (
            int(np.count_nonzero(find_disagreements(self.predictions)))
            if REFINED_ESTIMATOR in self.predictions_by_estimator
            else 0
        )

    @cached_property
    def region_scores(self) -> pd.DataFrame:
        """One row for each region, and region 0 for any states that followed both branches of a split.

        A constant explains no variance within its own region, so `r2` is relative to predicting the overall
        mean.
        """
        model = self.model
        true_severity = self.get_column("severity")
        weight = self.get_column("weight")
        region_numbers = self._region_numbers
        bin_count = len(model.leaves) + 1

        def compute_region_means(values: np.ndarray) -> FloatArray:
            """Return the weighted mean of `values` in each region, ignoring NaN."""
            is_present = ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                weighted_sums = np.bincount(
                    region_numbers[is_present], (weight * values)[is_present], bin_count
                )
                return np.asarray(
                    weighted_sums / np.bincount(region_numbers[is_present], weight[is_present], bin_count)
                )

        error = self.get_column("estimate") - true_severity
        low = self.get_column("low")
        high = self.get_column("high")
        mse = compute_region_means(error**2)
        baseline_mse = compute_region_means((model.tree["mean"][0] - true_severity) ** 2)
        columns = {
            "region": np.arange(bin_count),
            "node": np.append(LEAF, model.leaves),
            "count": np.bincount(region_numbers, minlength=bin_count),
            "estimate": compute_region_means(self.get_column("estimate")),
            "severity": compute_region_means(true_severity),
            "rmse": np.sqrt(mse),
            "mae": compute_region_means(np.abs(error)),
            "r2": 1 - mse / np.where(baseline_mse > 0, baseline_mse, np.nan),
            "coverage": compute_region_means(
                np.where(np.isnan(low), np.nan, (low <= true_severity) & (true_severity <= high))
            ),
            "guess_rmse": np.sqrt(baseline_mse),
        }
        if REFINED_ESTIMATOR in self.predictions_by_estimator:
            columns["refined_rmse"] = np.sqrt(
                compute_region_means((self.get_column("refined") - true_severity) ** 2)
            )
        region_scores = pd.DataFrame(columns)
        return pd.concat(
            [region_scores[1:], region_scores[:1][region_scores["count"][:1] > 0]], ignore_index=True
        )

    @cached_property
    def underestimates(self) -> pd.DataFrame:
        """The most underestimated states, worst first, with the shortfall and the region of each."""
        shortfall = get_severity_sign(self.model) * (
            self.get_column("severity") - self.get_column("estimate")
        )
        worst_indices = np.argsort(-shortfall, kind="stable")[:_MAX_UNDERESTIMATES]
        worst_indices = worst_indices[shortfall[worst_indices] > 0]
        states = self.predictions.iloc[worst_indices]
        return states.assign(
            disagrees=np.where(find_disagreements(states), 1.0, np.nan),
            shortfall=shortfall[worst_indices],
            region=self._region_numbers[worst_indices],
            end=self.get_column(get_severe_bound_column(self.model))[worst_indices],
        )

    @cached_property
    def exceedance_rates(self) -> dict[str, ExceedanceRates]:
        """The exceedance rates by estimator name; empty if the model has no intervals."""
        if self.model.settings.coverage is None:
            return {}
        return {
            name: _compute_exceedance_rates(self.model, predictions)
            for name, predictions in self.predictions_by_estimator.items()
        }

    def describe_exceedance_rates(self) -> str:
        coverage = self.model.settings.coverage
        sentences = []
        if coverage is None:
            return "This tree has no intervals, so there is no severe end for a state to pass."
        for name, rates in self.exceedance_rates.items():
            sentences.append(
                f"{name}: {format_percent(rates.among_worst)} of the worst "
                f"{format_percent(WORST_FRACTION)} of states "
                f"passed it ({rates.worst_exceeded_count:,} of the {rates.worst_count:,} at "
                f"{self.model.formatter(rates.worst_threshold)} or worse), "
                f"against {format_percent(rates.overall)} of all states."
            )
        return "\n".join(
            [*sentences, f"The intervals are made for {format_percent((1 - coverage) / 2)} of all to pass."]
        )

    def list_notes(self) -> list[str]:
        """Return notes on what the scores exclude and how to interpret them."""
        notes = list(self.notes)
        state_count = len(self.predictions)
        notes.insert(0, f"Judged on {state_count:,} {self.source}.")
        if np.ptp(self.get_column("weight")):
            notes.append("Scores and shares are weighted.")
        if "refined" in self.predictions and (missing_count := int(self.predictions["refined"].isna().sum())):
            notes.append(f"No refined figure for {missing_count:,} of {format_count(state_count, 'state')}.")
        if self.disagreement_count:
            states_text = format_count(self.disagreement_count, "state")
            notes.append(f"The two estimates disagree by more than the tree's interval in {states_text}.")
        return notes

    @cached_property
    def _region_numbers(self) -> np.ndarray:
        """The region number of each state; 0 if it followed both branches of a split."""
        leaf = self.predictions["leaf"].to_numpy()
        return np.where(leaf == LEAF, 0, np.searchsorted(self.model.leaves, leaf) + 1)


def validate_model(model: SeverityModel) -> ValidationResult:
    """Validate on the test set, or else on each fold's held-out states.

    Raise InputError if there are neither.
    """
    if model.held_out_predictions is None or model.scores is None:
        raise InputError(NOT_SCORED_MESSAGE)
    notes = format_collapse_notes(len(model.dataset.collapsed_rows))
    return ValidationResult(
        model, model.held_out_predictions, model.dataset.table, model.scores.source, notes
    )


def format_collapse_notes(collapse_count: int) -> tuple[str, ...]:
    """Return a note about the excluded possible collapses, or () if `collapse_count` is 0."""
    note = f"Not counted: {format_count(collapse_count, 'state')} with no result, which may have collapsed."
    return (note,) if collapse_count else ()


def _compute_exceedance_rates(model: SeverityModel, predictions: pd.DataFrame) -> ExceedanceRates:
    sign = get_severity_sign(model)
    weight = predictions["weight"].to_numpy()
    true_severity = sign * predictions["severity"].to_numpy()
    exceeds_bound = true_severity > sign * predictions[get_severe_bound_column(model)].to_numpy()
    order = np.argsort(-true_severity, kind="stable")
    worst_weight = WORST_FRACTION * weight.sum() * (1 - 1e-12)
    worst_indices = order[: 1 + np.searchsorted(np.cumsum(weight[order]), worst_weight)]
    return ExceedanceRates(
        overall=float(np.average(exceeds_bound, weights=weight)),
        among_worst=float(np.average(exceeds_bound[worst_indices], weights=weight[worst_indices])),
        worst_exceeded_count=int(exceeds_bound[worst_indices].sum()),
        worst_count=len(worst_indices),
        worst_threshold=float(sign * true_severity[worst_indices[-1]]),
    )
