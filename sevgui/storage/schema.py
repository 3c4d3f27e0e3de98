"""The JSON members of a study file, as msgspec records.

`field(name=...)` gives each field's key in the file. The keys are the format and never change; the field
names follow those of the classes that the records store. tests/storage/test_schema.py pins the keys, and the
columns and codes of the Parquet members.

To add a format: add the field, raise FORMAT_VERSION, and register a function in `MIGRATIONS` that gives an
older payload the new key. Defaults in this module are for keys that format-1 files may lack.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from sevgui.storage.limits_schema import DocumentDetailsRecord, OperatingLimitsRecord

type Migration = Callable[[type[Struct], dict[str, Any]], None]
"""A function of a member's record type and JSON payload that upgrades the payload by one version."""


def _migrate_format_1(record_type: type[Struct], payload: dict[str, Any]) -> None:
    """Add an unknown severity kind. storage/upgrading.py then resolves the kinds that are certain."""
    if record_type is ModelRecord:
        payload["settings"]["severity_kind"] = "auto"


FORMAT_VERSION = 2
MIGRATIONS: dict[int, Migration] = {1: _migrate_format_1}
"""The migrations, by the format version that they upgrade from."""


class ReadOptionsRecord(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """`ReadOptions`. An option that is not set has no key."""

    sheet: str | None = field(name="sheet", default=None)
    encoding: str | None = field(name="encoding", default=None)
    separator: str | None = field(name="separator", default=None)
    skip_rows: int | None = field(name="skip_rows", default=None)
    header_rows: int | None = field(name="header_rows", default=None)
    footer_rows: int | None = field(name="footer_rows", default=None)
    decimal: str | None = field(name="decimal", default=None)
    day_first: bool | None = field(name="day_first", default=None)


class ImportSourceRecord(Struct, kw_only=True):
    """`ImportSource`."""

    name: str = field(name="name")
    options: ReadOptionsRecord = field(name="options")


class ImportPlanRecord(Struct, kw_only=True):
    """`ImportPlan`."""

    sources: tuple[ImportSourceRecord, ...] = field(name="sources")
    merge_mode: Literal["stack", "join"] = field(name="combine")
    key: str | None = field(name="key")
    result_columns: tuple[str, ...] = field(name="results", default=())
    detected_options: ReadOptionsRecord = field(name="found", default_factory=ReadOptionsRecord)
    thousands_marks: str = field(name="thousands_marks", default="")


class PivotRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`PivotSettings`."""

    state_columns: tuple[str, ...] = field(name="state")
    contingency_columns: tuple[str, ...] = field(name="contingency")
    result_column: str = field(name="result")
    is_pv_study: bool = field(name="is_pv_study")
    low_is_severe: bool = field(name="low_is_severe")
    solved_condition: str = field(name="solved")
    base_case: str | None = field(name="base_case")
    is_relative_to_base: bool = field(name="from_base")
    keep_base_values: bool = field(name="keep_base_values")
    transfer_cap: float | None = field(name="cap")
    missing_is_harmless: bool | None = field(name="missing_is_harmless", default=None)
    harmless_result: float | None = field(name="harmless_result", default=None)


class FormulaRecord(Struct, kw_only=True):
    """`Formula`."""

    name: str = field(name="name")
    text: str = field(name="text")
    is_severity: bool = field(name="is_severity")


class ColumnRoleRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`ColumnRole`."""

    role: Literal["attribute", "severity", "name", "group", "weight", "ignored"] = field(name="role")
    is_categorical: bool = field(name="is_status")
    low_is_severe: bool = field(name="low_is_severe", default=False)
    reason: str = field(name="reason", default="")
    is_user_defined: bool = field(name="by_user", default=False)


class SeveritySourceRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`SeveritySource`."""

    name: str = field(name="name")
    kind: Literal["margin_loss", "margin", "level"] = field(name="kind")
    low_is_severe: bool = field(name="low_is_severe")
    already_out: str | None = field(name="already_out")
    detect_failures: bool = field(name="detect_failures")


class DerivedSeverityPlanRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`DerivedSeverityPlan`."""

    sources: tuple[SeveritySourceRecord, ...] = field(name="sources")
    margin_column: str | None = field(name="margin")


class PipelineRecord(Struct, kw_only=True):
    """`PreprocessingPipeline`."""

    import_plan: ImportPlanRecord | None = field(name="plan", default=None)
    pivot: PivotRecord | None = field(name="reshape", default=None)
    formulas: tuple[FormulaRecord, ...] = field(name="formulas", default=())
    filters: tuple[str, ...] = field(name="filters", default=())
    roles: dict[str, ColumnRoleRecord] = field(name="roles", default_factory=dict)
    import_log: tuple[str, ...] = field(name="import_account", default=())
    derived_severities: DerivedSeverityPlanRecord | None = field(name="derived_severities", default=None)


class AssessmentSettingsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`AssessmentSettings`."""

    named_states: dict[str, dict[str, bool | int | float | str]] = field(name="states")
    controls: tuple[str, ...] = field(name="controls")
    margin_column: str | None = field(name="margin")
    required_margin: float = field(name="required_margin")
    confidence: float = field(name="confidence")
    limits: dict[str, float] = field(name="limits", default_factory=dict)
    allowed_load_loss: float = field(name="allowed_load_loss", default=0.0)


class ModelEntryRecord(Struct, kw_only=True):
    """An entry in a study's list of models. Its index is the name of the model's directory."""

    table_index: int = field(name="table")


class VersionRecord(Struct, kw_only=True):
    """The part of study.json that is the same in every format version."""

    format_version: Annotated[int, Meta(ge=1)] = field(name="format")


class VerifiedPairRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`VerifiedPair`."""

    severity: str = field(name="severity")
    model_fingerprint: str = field(name="fingerprint")
    state_name: str = field(name="state")
    state_key: str = field(name="state_key")
    is_stored_state: bool = field(name="is_stored")
    tree_verdict: str = field(name="tree_verdict")
    simulated_verdict: str = field(name="simulated_verdict")
    estimate: float | None = field(name="estimate")
    simulated: float | None = field(name="simulated")
    is_in_interval: bool | None = field(name="is_in_interval")


class StudyRecord(VersionRecord, kw_only=True):
    """The member study.json. A table index N refers to the member tables/N.parquet."""

    imported_table_index: int = field(name="imported")
    table_index: int = field(name="table")
    pipeline: PipelineRecord = field(name="recipe")
    roles: dict[str, ColumnRoleRecord] = field(name="roles")
    change_log: tuple[str, ...] = field(name="account")
    assessment_settings: AssessmentSettingsRecord = field(name="desk")
    models: list[ModelEntryRecord] = field(name="models")
    baseline_models: list[ModelEntryRecord] = field(name="kept")
    operating_limits: OperatingLimitsRecord | None = field(name="operating_limits", default=None)
    document_details: DocumentDetailsRecord | None = field(name="document_details", default=None)
    has_network: bool = field(name="has_network", default=False)
    verified_pairs: tuple[VerifiedPairRecord, ...] = field(name="verified", default=())


class SettingsRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """`Settings`."""

    min_leaf: int = field(name="min_leaf")
    max_depth: int | None = field(name="max_depth")
    stop_std: float = field(name="stop_std")
    significance: float = field(name="significance")
    pruning: Literal["cv", "holdout", "none"] = field(name="pruning")
    folds: int = field(name="folds")
    se_rule: float = field(name="se_rule")
    max_leaves: int | None = field(name="max_leaves")
    test_share: float = field(name="test_share")
    coverage: float | None = field(name="coverage")
    seed: int = field(name="seed")
    weight: str | None = field(name="weight")
    group: str | None = field(name="group")
    severity_kind: Literal["auto", "margin_loss", "margin", "level"] = field(name="severity_kind")
    low_is_severe: bool = field(name="low_is_severe")
    blank_severity: float | None = field(name="blank_severity")
    already_out: str | None = field(name="already_out")
    detect_failures: bool = field(name="detect_failures", default=True)
    refine: bool = field(name="refine", default=False)
    refine_tree_only: bool = field(name="refine_tree_only", default=False)


class DomainRecord(Struct, kw_only=True, omit_defaults=True):
    """`AttributeDomain`: either its categories or its bounds, which are text because JSON has no NaN."""

    name: str = field(name="name")
    categories: tuple[str, ...] | None = field(name="statuses", default=None)
    low: str = field(name="low", default="")
    high: str = field(name="high", default="")


class TreeSizeRecord(Struct, kw_only=True):
    """The number of rows that one tree has in nodes.parquet and in statuses.parquet."""

    node_count: int = field(name="nodes")
    category_count: int = field(name="statuses")


class ModelRecord(Struct, kw_only=True):
    """The member model.json. `tree_sizes` lists the model's tree, then its fold trees."""

    severity: str = field(name="severity")
    settings: SettingsRecord = field(name="settings")
    notes: tuple[str, ...] = field(name="notes")
    alpha: float = field(name="alpha")
    chosen_alpha: float = field(name="chosen_alpha")
    tree_sizes: list[TreeSizeRecord] = field(name="trees")
    attributes: list[DomainRecord] = field(name="attributes")
    monitored_attributes: list[DomainRecord] = field(name="watched")
    already_out_category: tuple[str, str] | None = field(name="own_status")
    collapse_categories: tuple[tuple[str, str, float], ...] = field(name="collapse_statuses")
    pipeline: PipelineRecord = field(name="recipe")


class PerceptronRecord(Struct, kw_only=True):
    """The shape of one perceptron, whose layers are consecutive rows of weights.parquet."""

    feature_indices: list[int] = field(name="inputs")
    hidden_unit_counts: list[int] = field(name="units")
    activation: Literal["relu", "silu"] = field(name="activation", default="relu")


class BoostedTreesRecord(Struct, kw_only=True):
    """The shape of one boosted model, whose nodes are consecutive rows of boosted.parquet."""

    node_count: int = field(name="nodes")
    roots: list[int] = field(name="roots")


class RefinementRecord(Struct, kw_only=True):
    """The member refinement.json."""

    target_offset: float = field(name="centre")
    target_scale: float = field(name="scale")
    perceptrons: list[PerceptronRecord] = field(name="perceptrons")
    boosted_models: list[BoostedTreesRecord] = field(name="boosted")
    member_variance_fraction: float = field(name="member_variance", default=0.0)
