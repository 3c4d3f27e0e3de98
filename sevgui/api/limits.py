"""The public `Limits`."""

from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import pandas as pd

from sevgui.assessment.operating_limits import editing
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.staleness import describe_staleness, require_limits
from sevgui.assessment.operating_limits.wording import build_rules_table, describe_limits
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits
from sevgui.workflows.limits import write_limits


class Limits:
    """Immutable operating limits, from `Study.derive_limits`. Regions and terms are numbered from 1.

    Example:
        >>> limits = study.derive_limits("Regional load [MW]")
        >>> limits.round_limits(10).rules()
    """

    def __init__(self, document: StudyDocument, violations: pd.DataFrame | None = None) -> None:
        self._document = document
        self._limits = require_limits(document)
        self._violations = violations

    def __repr__(self) -> str:
        return f"<{describe_limits(self._limits)}>"

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that qualify the limits, such as the contingencies and statuses that they don't cover."""
        return tuple(filter(None, [describe_staleness(self._document), *self._limits.notes]))

    @property
    def is_out_of_date(self) -> bool:
        """Whether the study's table or criteria changed after the limits were derived."""
        return bool(describe_staleness(self._document))

    @property
    def record(self) -> dict[str, int]:
        """The counts of unseen states: secure, insecure, insecure but allowed, and secure but refused."""
        return asdict(self._limits.record)

    @property
    def violations(self) -> pd.DataFrame | None:
        """A row for each state and contingency that failed, if `verify` returned these limits; else None."""
        return self._violations

    def rules(self) -> pd.DataFrame:
        """List the regions with their limits.

        Returns:
            `region`, `conditions`, `equation`, `mean_limit`, `count` (of learning states),
            `limiting_contingency`, `cause`, `valid_range`, and the counts of unseen states `insecure`,
            `insecure_allowed`, `secure` and `secure_refused`; and from `verify`, the counts of states
            `verified` and `violations` (NaN if not verified).

        Example:
            >>> limits.rules()[["conditions", "equation"]]
        """
        return build_rules_table(self._limits)

    def predict(self, states: pd.DataFrame) -> pd.DataFrame:
        """Find the limit of each state.

        Args:
            states: A row for each state. Columns are matched by name.

        Returns:
            With the index of `states`: `region`, `limit`, `headroom` (negative beyond the limit), `is_within`
            and `warning`. A state that the limits don't cover is not within them, and `warning` says why.

        Example:
            >>> limits.predict(states).is_within.mean()
        """
        return LimitPredictor(self._document).predict_table(states)

    def round_limits(self, step: float, region: int | None = None) -> Limits:
        """Round fixed limits, or the constants of equations, to the safe side.

        Args:
            step: The constants become multiples of this.
            region: The region to round; None rounds all.

        Returns:
            The edited limits.

        Example:
            >>> limits.round_limits(50)
        """
        region_index = None if region is None else region - 1
        return self._wrap_limits(editing.round_limit(self._document, self._limits, region_index, step))

    def set_limit(self, region: int, constant: float) -> Limits:
        """Set a region's fixed limit, or the constant of its equation.

        Args:
            region: A region of `rules()`.
            constant: The new value, on the safe side of the derived one.

        Returns:
            The edited limits.

        Example:
            >>> study.derive_limits("Regional load [MW]", max_terms=0).set_limit(1, 1000)
        """
        return self._wrap_limits(editing.set_limit(self._document, self._limits, region - 1, constant))

    def drop_term(self, region: int, term: int) -> Limits:
        """Refit a region's equation without one of its terms.

        Args:
            region: A region of `rules()`.
            term: The term's number in the equation; the constant is not counted.

        Returns:
            The edited limits.

        Example:
            >>> limits.drop_term(1, 2)
        """
        return self._wrap_limits(editing.drop_term(self._document, self._limits, region - 1, term - 1))

    def merge_regions(self, regions: Iterable[int]) -> Limits:
        """Replace regions by one, with a refitted limit.

        Args:
            regions: Two or more regions of `rules()`.

        Returns:
            The edited limits.

        Example:
            >>> limits.merge_regions([1, 2])
        """
        region_indices = [region - 1 for region in regions]
        return self._wrap_limits(editing.merge_regions(self._document, self._limits, region_indices))

    def verify(
        self, states: int = 50, *, workers: int | None = None, progress: ProgressCallback = ignore_progress
    ) -> Limits:
        """Simulate new states just inside each limit, on the study's network.

        A script must call this under `if __name__ == "__main__":`, unless `workers` is 0.

        Args:
            states: The number of states for each region.
            workers: The number of processes; 0 uses this one, and None chooses.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            The same limits with each region's verified record, and with their `violations`.

        Example:
            >>> limits.verify(100).rules()[["conditions", "verified", "violations"]]
        """
        from sevgui.workflows.network.limit_verification import verify_limits

        verified = verify_limits(self._document, states, progress, workers)
        return Limits(self._document.with_operating_limits(verified.limits), verified.violations)

    def export(self, path: str | PathLike[str], progress: ProgressCallback = ignore_progress) -> None:
        """Write the limits in the format of the path's suffix.

        Args:
            path: A .pdf guide, an .xlsx workbook, a .csv file of constraints or a .py module.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Example:
            >>> limits.export("limits.csv")
        """
        write_limits(self._document, Path(path), progress)

    def _wrap_limits(self, limits: OperatingLimits) -> Limits:
        return Limits(self._document.with_operating_limits(limits))
