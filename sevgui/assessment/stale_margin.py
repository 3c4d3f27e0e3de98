"""Tracking of whether a state's pre-contingency margin predates a change of its other values.

The record is an item of the state itself, so it is kept wherever the state is copied, saved or exported.
"""

from sevgui.study.assessment_settings import OperatingState

# The state key whose value names the column that the user entered last, or is "" after a computed change.
# A state that is unchanged since it was loaded does not have it.
LAST_ENTERED_KEY = "(sevgui) last entered"
# The state key whose value says why no tree can vouch for the state, such as an outage that none learned.
WITHHELD_REASON_KEY = "(sevgui) not assessed"
STALE_MARGIN_REASON = "The pre-contingency margin is stale: the state changed after it was given"


def mark_entered(state: OperatingState, column_name: str) -> dict[str, float | str]:
    """Return `state`, recording that the user entered `column_name` after all its other values."""
    return {**state, LAST_ENTERED_KEY: column_name} if get_column_values(state) else {}


def withhold_verdicts(state: OperatingState, reason: str) -> dict[str, float | str]:
    """Return `state`, recording the `reason` for which it must not be called secure."""
    return {**state, WITHHELD_REASON_KEY: reason}


def mark_changed(state: OperatingState) -> dict[str, float | str]:
    """Return `state`, recording a what-if change or a remedial action, which makes any margin stale."""
    return mark_entered(state, "")


def get_column_values(state: OperatingState) -> dict[str, float | str]:
    """Return the values of `state` without `LAST_ENTERED_KEY` and `WITHHELD_REASON_KEY`."""
    return {
        name: value for name, value in state.items() if name not in (LAST_ENTERED_KEY, WITHHELD_REASON_KEY)
    }


def is_margin_stale(state: OperatingState, margin_column: str | None) -> bool:
    """Return whether `state` has a value for `margin_column` and has changed since that value was given."""
    return margin_column in state and state.get(LAST_ENTERED_KEY, margin_column) != margin_column
