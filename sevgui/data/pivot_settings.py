"""The settings of a pivot, which inference proposes and preprocessing applies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PivotSettings:
    """How to pivot a table with a row per state and contingency or, in a PV study, per transfer step."""

    state_columns: tuple[str, ...]
    contingency_columns: tuple[str, ...]
    result_column: str
    """For a PV study, the transfer column."""
    is_pv_study: bool = False
    low_is_severe: bool = False
    """Whether a low result is severe. Ignored for a PV study, where a low margin always is."""
    solved_condition: str = ""
    """A formula that is true where the flow was solved; if empty, only a missing result means unsolved."""
    base_case: str | None = None
    """The label of the rows without a contingency."""
    is_relative_to_base: bool = False
    """The severity is how much worse the result is than the base case's, not the result itself."""
    keep_base_values: bool = False
    """The columns that vary within a state become attributes, with the base case's values."""
    transfer_cap: float | None = None
    """The transfer at which a PV study stops; None infers it."""
    missing_is_harmless: bool | None = None
    """The table lists violations only. If False or None, a missing row is a possible collapse."""
    harmless_result: float | None = None
    """The result assumed for a missing row; None uses the least severe result in the table."""
