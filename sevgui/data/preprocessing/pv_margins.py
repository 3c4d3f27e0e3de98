"""Computation of the margins of a PV study from its transfer steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray
from sevgui.data.run_index import RunIndex, combine_codes
from sevgui.formatting import format_count


@dataclass(frozen=True, eq=False)
class PvMargins:
    """The margins of a PV study, with shape (state_count, contingency_count)."""

    values: FloatArray
    """The last solved transfer, by state and contingency; NaN where no step was solved."""
    is_capped: BoolArray
    """The run was still solved at the cap, so its true margin is larger."""
    change_log: list[str]


def compute_pv_margins(
    runs: RunIndex,
    transfer: FloatArray,
    is_solved: BoolArray,
    transfer_cap: float | None,
    unit: str,
) -> PvMargins:
    """Return the highest solved transfer of each run. A `transfer_cap` of None is inferred."""
    margins = runs.compute_max(np.where(is_solved, transfer, np.nan))
    has_failure_above = runs.compute_max(np.where(is_solved, np.nan, transfer)) > margins
    change_log = [
        f"The margin of a run is its last solved transfer, out of {format_count(len(transfer), 'step')}."
    ]
    if transfer_cap is None:
        transfer_cap = _infer_transfer_cap(margins, np.nanmax(transfer), bool(has_failure_above.any()))
    is_capped = margins >= transfer_cap
    if is_capped.any():
        change_log.append(
            f"{format_count(is_capped.sum(), 'run')} ended at the transfer cap "
            f"of {f'{transfer_cap:g} {unit}'.strip()}, "
            "still solved: the true margin is larger."
        )
    if has_failure_above.any() and (
        truncated_count := (~np.isnan(margins) & ~has_failure_above & ~is_capped).sum()
    ):
        change_log.append(
            f"{format_count(truncated_count, 'run')} stopped below the cap without a failed step: "
            "the true margin may "
            "be larger."
        )
    if gap_count := (-runs.compute_max(np.where(is_solved, np.nan, -transfer)) < margins).sum():
        change_log.append(
            f"{format_count(gap_count, 'run')} failed at one step but solved a higher one, which counts."
        )
    if duplicate_count := len(transfer) - _count_distinct_steps(runs, transfer):
        change_log.append(
            f"{format_count(duplicate_count, 'row')} repeated a state, contingency and transfer. "
            "If they are different "
            "runs, a column that tells them apart is missing."
        )
    return PvMargins(margins, is_capped, change_log)


def _infer_transfer_cap(margins: FloatArray, max_transfer: float, has_failed_steps: bool) -> float:
    """Return `max_transfer` if it is likely to be a cap, else infinity.

    If only solved steps are listed, some run always ends highest, so at least two must end there.
    """
    return max_transfer if has_failed_steps or (margins == max_transfer).sum() > 1 else np.inf


def _count_distinct_steps(runs: RunIndex, transfer: FloatArray) -> int:
    return int(combine_codes([runs.cell_indices, pd.factorize(transfer)[0]]).max()) + 1
