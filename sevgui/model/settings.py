"""Training settings. The dialog and the command-line options derive from `Settings`."""

from dataclasses import dataclass
from typing import Any

from sevgui.data.readers.number_parser import parse_number
from sevgui.errors import InputError
from sevgui.parameters import (
    BOOLEAN,
    Constraint,
    ParameterSpec,
    define_parameter,
    get_parameter_specs,
    make_integer_range,
)

PRUNING_METHODS = {"cv": "Cross-validation", "holdout": "Hold-out set", "none": "None"}
UNKNOWN_KIND = "auto"
"""The `severity_kind` that training resolves. A trained model keeps it if the kind is unknown."""
_NON_NEGATIVE = Constraint(float, "a number, 0 or more", lambda value: value >= 0)
_COLUMN_NAME = Constraint(str, "a column's name")


def _define_setting(
    default: object, section: str, label: str, help: str, constraint: Constraint, if_none: str = ""
) -> Any:
    return define_parameter(default, ParameterSpec(label, help, constraint, section, if_none=if_none))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Settings for training one model. docs/scripting.md lists the fields and their defaults.

    Raises:
        InputError: If a value has the wrong type or is out of range.

    Example:
        >>> settings = Settings(min_leaf=10, coverage=0.95)
    """

    min_leaf: int = _define_setting(
        5,
        "Growth",
        "Minimum leaf size",
        "The minimum number of learning states in a leaf.",
        make_integer_range(1),
    )
    max_depth: int | None = _define_setting(
        None,
        "Growth",
        "Maximum depth",
        "The maximum number of tests on the path to a leaf.",
        make_integer_range(0),
        "no limit",
    )
    stop_std: float = _define_setting(
        0.0,
        "Growth",
        "Stop at standard deviation",
        "A node whose standard deviation is at most this is not split.",
        _NON_NEGATIVE,
    )
    significance: float = _define_setting(
        0.05,
        "Growth",
        "Significance",
        "The accepted probability of splitting pure noise; 1 turns the test off.",
        Constraint(float, "above 0 and at most 1", lambda value: 0 < value <= 1),
    )
    pruning: str = _define_setting(
        "cv",
        "Pruning",
        "Pruning",
        "How the size is chosen: by folds, or by a third of the learning set.",
        Constraint(str, '"cv", "holdout" or "none"', lambda value: value in PRUNING_METHODS),
    )
    folds: int = _define_setting(
        10, "Pruning", "Folds", "The number of cross-validation folds.", make_integer_range(2, 100)
    )
    se_rule: float = _define_setting(
        1.0,
        "Pruning",
        "Standard errors",
        "Take the smallest tree within this many standard errors of the best.",
        _NON_NEGATIVE,
    )
    max_leaves: int | None = _define_setting(
        None,
        "Pruning",
        "Maximum leaves",
        "An upper limit on the pruned tree's size.",
        make_integer_range(1),
        "no limit",
    )
    test_share: float = _define_setting(
        0.2,
        "Scores",
        "Test share",
        "The fraction of states held out to score the tree; at 0 the folds score it.",
        Constraint(float, "0 or more and below 1, such as 0.2", lambda value: 0 <= value < 1),
    )
    coverage: float | None = _define_setting(
        0.9,
        "Scores",
        "Interval coverage",
        "The fraction of new states that should fall inside their prediction interval.",
        Constraint(float, "between 0 and 1, such as 0.9", lambda value: 0 < value < 1),
        "no interval",
    )
    seed: int = _define_setting(
        0,
        "Scores",
        "Seed",
        "Draws the test set and folds; the same seed gives the same tree.",
        make_integer_range(0),
    )
    weight: str | None = _define_setting(
        None, "States", "Weight", "How much each state counts; 0 excludes it.", _COLUMN_NAME, "all equal"
    )
    group: str | None = _define_setting(
        "auto",
        "States",
        "Group",
        "Rows with the same value here are never split between learning and test.",
        _COLUMN_NAME,
        "no groups",
    )
    severity_kind: str = _define_setting(
        UNKNOWN_KIND,
        "Severity",
        "Kind of severity",
        "What the column holds, which verdicts need: margin_loss (margin before minus margin after), margin "
        "(the margin after) or level (a quantity with a limit). auto knows only sevgui's own headers.",
        Constraint(
            str,
            '"auto", "margin_loss", "margin" or "level"',
            lambda value: value in (UNKNOWN_KIND, "margin_loss", "margin", "level"),
        ),
    )
    low_is_severe: bool | None = _define_setting(
        None,
        "Severity",
        "Low is severe",
        "As for a margin or a voltage.",
        BOOLEAN,
        "from the kind and the header",
    )
    blank_severity: float | None = _define_setting(
        None,
        "Severity",
        "Size of a collapse",
        "The severity assigned to a power flow with no solution.",
        Constraint(float, "a number", lambda value: abs(value) < 1e100),
        "leave them out",
    )
    detect_failures: bool = _define_setting(
        True,
        "Severity",
        "Detect failed runs",
        "Take a failure code such as -999, or a result beside converged = False, for a possible collapse.",
        BOOLEAN,
    )
    already_out: str | None = _define_setting(
        None,
        "Severity",
        "Does not apply when",
        "The status under which the contingency's own element is already out.",
        Constraint(str, 'a column and its status, such as "Line 3-4=out"', lambda value: "=" in value),
        "found from the names",
    )
    refine: bool = _define_setting(
        False,
        "Refinement",
        "Refine",
        "Add a more accurate estimate from smooth models beside the tree's. It takes longer.",
        BOOLEAN,
    )
    refine_tree_only: bool = _define_setting(
        False,
        "Refinement",
        "Only the tree's attributes",
        "Refine on the attributes that the tree tests, so that a state can still be typed in.",
        BOOLEAN,
    )

    def __post_init__(self) -> None:
        for name, spec in SETTING_SPECS.items():
            object.__setattr__(self, name, spec.validate_value(getattr(self, name), name))

    @property
    def fold_count(self) -> int:
        """The number of folds to partition the learning set into, or 0 if nothing needs folds.

        Folds select the tree size, calibrate the prediction intervals, weight the tree in a refined estimate,
        and give the scores if there is no test set.
        """
        if self.pruning == "holdout":
            return 3
        return self.folds if self.pruning == "cv" or self.coverage is not None or self.refine else 0


SETTING_SPECS = get_parameter_specs(Settings)


def parse_setting(spec: ParameterSpec, text: str, name: str) -> Any:
    """Parse and validate typed `text`. Empty text means None; a trailing "%" divides by 100."""
    value: object = text or None
    if text.strip() and spec.value_type in (int, float):
        try:
            value = parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except InputError:
            value = text
    return spec.validate_value(value, name)
