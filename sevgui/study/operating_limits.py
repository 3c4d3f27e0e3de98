"""The operating limits that a study stores: regions, their equations, and their records."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral

from sevgui.data.columns import split_unit
from sevgui.errors import InputError

MAX_TERM_COUNT = 12
MAX_REGION_COUNT = 32


@dataclass(frozen=True)
class LimitSettings:
    """What to limit, and in which form. Invalid values raise InputError."""

    attribute: str
    is_upper: bool = True
    max_terms: int = 6  # 0 gives a table of fixed limits
    max_regions: int | None = None  # None: 8, or 16 for fixed limits
    confidence: float | None = None  # one-sided; None: the study's
    term_attributes: tuple[str, ...] | None = None  # the numeric attributes allowed as terms; None: all

    def __post_init__(self) -> None:
        if not isinstance(self.attribute, str):
            raise InputError(f"The attribute to limit is given by its name, not {self.attribute!r}.")
        _require_integer("max_terms", self.max_terms, 0, MAX_TERM_COUNT)
        if self.max_regions is not None:
            _require_integer("max_regions", self.max_regions, 1, MAX_REGION_COUNT)
        if self.confidence is not None and not 0.5 <= self.confidence < 1:
            raise InputError(f"The confidence must be at least 0.5 and below 1, not {self.confidence}.")
        if self.term_attributes is not None and not all(
            isinstance(name, str) for name in self.term_attributes
        ):
            raise InputError("The attributes allowed as terms are given by their columns' names.")
        # NumPy's scalars can't be stored.
        object.__setattr__(self, "is_upper", bool(self.is_upper))
        object.__setattr__(self, "max_terms", int(self.max_terms))
        object.__setattr__(self, "max_regions", self.max_regions and int(self.max_regions))
        object.__setattr__(self, "confidence", self.confidence and float(self.confidence))

    @property
    def max_region_count(self) -> int:
        """`max_regions`, or its default for `max_terms`."""
        return self.max_regions or (8 if self.max_terms else 16)


@dataclass(frozen=True)
class StatusCondition:
    """The categorical `attribute` has one of `categories`."""

    attribute: str
    categories: tuple[str, ...]


@dataclass(frozen=True)
class LimitTerm:
    """`coefficient` times the value of `attribute`; with a `category`, times 1 if it has that one, else 0."""

    attribute: str
    coefficient: float
    category: str | None = None

    def __post_init__(self) -> None:
        _require_finite(f'The coefficient of "{self.attribute}"', self.coefficient)


@dataclass(frozen=True)
class ValidRange:
    """The values of a numeric attribute that the learning set covers, both ends included."""

    attribute: str
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low <= self.high < math.inf:
            raise InputError(f'The valid range of "{self.attribute}" is {self.low} to {self.high}.')


@dataclass(frozen=True)
class OutageCountLimit:
    """At most `max_count` of the statuses in `in_service` may fail their condition at once."""

    name: str  # a plural, such as "elements other than shunts"
    in_service: tuple[StatusCondition, ...]
    max_count: int


@dataclass(frozen=True)
class LimitRecord:
    """How the limits did on states that took no part in deriving them."""

    secure_count: int = 0
    insecure_count: int = 0
    insecure_allowed_count: int = 0
    secure_refused_count: int = 0

    def __post_init__(self) -> None:
        _require_integer("insecure_allowed_count", self.insecure_allowed_count, 0, self.insecure_count)
        _require_integer("secure_refused_count", self.secure_refused_count, 0, self.secure_count)

    @property
    def state_count(self) -> int:
        return self.secure_count + self.insecure_count

    @property
    def secure_allowed_fraction(self) -> float:
        """The fraction of secure states within limits; NaN if there is no secure state."""
        return 1 - self.secure_refused_count / self.secure_count if self.secure_count else math.nan

    @property
    def insecure_allowed_fraction(self) -> float:
        """The fraction of insecure states within limits; NaN if there is no insecure state."""
        return self.insecure_allowed_count / self.insecure_count if self.insecure_count else math.nan


@dataclass(frozen=True)
class VerifiedRecord:
    """The result of simulating new states just inside a region's limit."""

    state_count: int
    violation_count: int

    def __post_init__(self) -> None:
        _require_integer("violation_count", self.violation_count, 0, self.state_count)


@dataclass(frozen=True)
class LimitRegion:
    """One topology region, whose limit is `constant` plus the sum of `terms`, capped by `attribute_range`."""

    # A state is in the region if it meets every condition of any one alternative. Only a merge gives several.
    alternatives: tuple[tuple[StatusCondition, ...], ...]
    constant: float | None = None  # None: no limit, so that no state of the region is within limits
    terms: tuple[LimitTerm, ...] = ()
    attribute_range: ValidRange | None = None  # of the limited attribute; None only without a limit
    term_ranges: tuple[ValidRange, ...] = ()  # one for each numeric term
    no_limit_reason: str = ""
    state_count: int = 0  # the learning states behind the limit
    limiting_severity: str = ""  # the column of the contingency that is most often the worst near the limit
    limiting_cause: str = ""
    mean_limit: float | None = None  # over the region's states
    record: LimitRecord = field(default_factory=LimitRecord)
    verified_record: VerifiedRecord | None = None  # any edit of the region clears it
    is_edited: bool = False
    derived_constant: float | None = None  # `constant` at the confidence bound; no edit may pass it

    def __post_init__(self) -> None:
        if not self.alternatives:
            raise InputError("A region of the operating limits has no conditions.")
        if self.constant is not None:
            _require_finite("A limit", self.constant)
            if self.attribute_range is None:
                raise InputError("A region of the operating limits has a limit but no valid range.")
        numeric_names = {term.attribute for term in self.terms if term.category is None}
        if numeric_names != {valid_range.attribute for valid_range in self.term_ranges}:
            raise InputError("A region of the operating limits needs one valid range for each numeric term.")


@dataclass(frozen=True)
class OperatingLimits:
    """Limits on one attribute that keep a state secure for every criterion of a study."""

    settings: LimitSettings
    confidence: float
    regions: tuple[LimitRegion, ...]
    statuses: tuple[StatusCondition, ...]  # every categorical attribute, with the categories that are covered
    outage_count_limits: tuple[OutageCountLimit, ...]
    other_ranges: tuple[ValidRange, ...]  # of the other numeric attributes; checked if a state gives them
    severities: tuple[str, ...]  # the contingencies covered
    criteria_text: str  # what "secure" meant when the limits were derived
    table_digest: str
    criteria_digest: str
    notes: tuple[str, ...] = ()  # sentences that qualify the limits, such as the contingencies not covered
    record: LimitRecord = field(default_factory=LimitRecord)  # includes states in no region
    bound_factor: float = 0.0  # the distance from an equation's fit to its limit, in the region's spreads

    def __post_init__(self) -> None:
        if not 0.5 <= self.confidence < 1:
            raise InputError(f"The confidence must be at least 0.5 and below 1, not {self.confidence}.")
        _require_finite("bound_factor", self.bound_factor)
        if not self.regions:
            raise InputError("The operating limits have no region.")
        categories = {status.attribute: set(status.categories) for status in self.statuses}
        conditions = [condition for group in self.outage_count_limits for condition in group.in_service]
        for region in self.regions:
            conditions += [condition for alternative in region.alternatives for condition in alternative]
            conditions += [
                StatusCondition(term.attribute, (term.category,))
                for term in region.terms
                if term.category is not None
            ]
        for condition in conditions:
            if not condition.categories or not categories.get(condition.attribute, set()).issuperset(
                condition.categories
            ):
                raise InputError(f'The operating limits test an unknown status of "{condition.attribute}".')

    @property
    def attribute(self) -> str:
        return self.settings.attribute

    @property
    def is_upper(self) -> bool:
        return self.settings.is_upper

    @property
    def sign(self) -> int:
        """1 for an upper limit and -1 for a lower one: the headroom is `sign` * (limit - value)."""
        return 1 if self.is_upper else -1

    @property
    def label(self) -> str:
        """The limited attribute's name without its unit."""
        return split_unit(self.attribute)[0]

    @property
    def unit(self) -> str:
        return split_unit(self.attribute)[1]

    @cached_property
    def numeric_inputs(self) -> tuple[str, ...]:
        """The numeric attributes that are a term of any region."""
        names = (item.attribute for region in self.regions for item in region.term_ranges)
        return tuple(dict.fromkeys(names))


def _require_integer(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")


def _require_finite(description: str, value: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{description} must be a finite number, not {value}.")
