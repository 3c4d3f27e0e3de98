"""The records of study.json that store operating limits and document details; see `schema`."""

from msgspec import Struct, field


class DocumentDetailsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`DocumentDetails`."""

    purpose: str = field(name="purpose")
    author: str = field(name="author")
    checker: str = field(name="checker")
    approver: str = field(name="approver")
    revision: str = field(name="revision")
    valid_from: str = field(name="valid_from")
    valid_until: str = field(name="valid_until")
    notes: str = field(name="notes")


class LimitSettingsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`LimitSettings`."""

    attribute: str = field(name="attribute")
    is_upper: bool = field(name="is_upper")
    max_terms: int = field(name="max_terms")
    max_regions: int | None = field(name="max_regions")
    confidence: float | None = field(name="confidence")
    term_attributes: tuple[str, ...] | None = field(name="term_attributes")


class StatusConditionRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`StatusCondition`."""

    attribute: str = field(name="attribute")
    categories: tuple[str, ...] = field(name="categories")


class LimitTermRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`LimitTerm`."""

    attribute: str = field(name="attribute")
    coefficient: float = field(name="coefficient")
    category: str | None = field(name="category")


class ValidRangeRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`ValidRange`."""

    attribute: str = field(name="attribute")
    low: float = field(name="low")
    high: float = field(name="high")


class OutageCountLimitRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`OutageCountLimit`."""

    name: str = field(name="name")
    in_service: tuple[StatusConditionRecord, ...] = field(name="in_service")
    max_count: int = field(name="max_count")


class OutcomeCountsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`LimitRecord`."""

    secure_count: int = field(name="secure_count")
    insecure_count: int = field(name="insecure_count")
    insecure_allowed_count: int = field(name="insecure_allowed_count")
    secure_refused_count: int = field(name="secure_refused_count")


class VerifiedCountsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`VerifiedRecord`."""

    state_count: int = field(name="state_count")
    violation_count: int = field(name="violation_count")


class LimitRegionRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`LimitRegion`."""

    alternatives: tuple[tuple[StatusConditionRecord, ...], ...] = field(name="alternatives")
    constant: float | None = field(name="constant")
    terms: tuple[LimitTermRecord, ...] = field(name="terms")
    attribute_range: ValidRangeRecord | None = field(name="attribute_range")
    term_ranges: tuple[ValidRangeRecord, ...] = field(name="term_ranges")
    no_limit_reason: str = field(name="no_limit_reason")
    state_count: int = field(name="state_count")
    limiting_severity: str = field(name="limiting_severity")
    limiting_cause: str = field(name="limiting_cause")
    mean_limit: float | None = field(name="mean_limit")
    record: OutcomeCountsRecord = field(name="record")
    verified_record: VerifiedCountsRecord | None = field(name="verified_record")
    is_edited: bool = field(name="is_edited")
    derived_constant: float | None = field(name="derived_constant")


class OperatingLimitsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`OperatingLimits`."""

    settings: LimitSettingsRecord = field(name="settings")
    confidence: float = field(name="confidence")
    regions: tuple[LimitRegionRecord, ...] = field(name="regions")
    statuses: tuple[StatusConditionRecord, ...] = field(name="statuses")
    outage_count_limits: tuple[OutageCountLimitRecord, ...] = field(name="outage_count_limits")
    other_ranges: tuple[ValidRangeRecord, ...] = field(name="other_ranges")
    severities: tuple[str, ...] = field(name="severities")
    criteria_text: str = field(name="criteria_text")
    table_digest: str = field(name="table_digest")
    criteria_digest: str = field(name="criteria_digest")
    notes: tuple[str, ...] = field(name="notes")
    record: OutcomeCountsRecord = field(name="record")
    bound_factor: float = field(name="bound_factor")
