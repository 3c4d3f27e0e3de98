"""The order of a prediction table's columns for reading: verdicts and margins first."""

from collections.abc import Sequence

WORST_VERDICT_COLUMN = "Worst verdict"
_VERDICT_SUFFIX = " verdict"
_LEADING_SUFFIXES = (_VERDICT_SUFFIX, " margin left", " basis")


def list_assessed_severities(result_columns: Sequence[str]) -> list[str]:
    """Return the severities that have a verdict and a margin among `result_columns`."""
    names = set(result_columns)
    severities = [
        name.removesuffix(_VERDICT_SUFFIX) for name in result_columns if name.endswith(_VERDICT_SUFFIX)
    ]
    return [severity for severity in severities if f"{severity} margin left" in names]


def list_identifier_columns(leading_columns: Sequence[str]) -> list[str]:
    """Return the columns that name a state, which precede the results in `leading_columns`."""
    first_result_index = next(
        index for index, name in enumerate(leading_columns) if name.startswith("Worst contingency")
    )
    return list(leading_columns[:first_result_index])


def order_verdicts_first(leading_columns: Sequence[str]) -> list[str]:
    """Order `leading_columns`: identifiers, the worst verdict, each verdict and margin, the rest."""
    verdict_columns = [
        f"{severity}{suffix}"
        for severity in list_assessed_severities(leading_columns)
        for suffix in _LEADING_SUFFIXES
    ]
    first_columns = [*list_identifier_columns(leading_columns), WORST_VERDICT_COLUMN, *verdict_columns]
    names = set(leading_columns)
    return [name for name in dict.fromkeys([*first_columns, *leading_columns]) if name in names]
