"""The kind of a severity, which decides its security criterion. It is resolved once and stored."""

from collections.abc import Container
from dataclasses import replace
from enum import StrEnum

from sevgui.data.columns import split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import CHANGE_WORDS, MARGIN_WORDS
from sevgui.data.inference.own_headers import PRE_MARGIN_LABEL, ResultQuantity, parse_own_header
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.errors import InputError
from sevgui.model.settings import UNKNOWN_KIND, Settings
from sevgui.model.severity_model import SeverityModel


class SeverityKind(StrEnum):
    """What a severity column holds. The values are stored in study files."""

    MARGIN_LOSS = "margin_loss"  # margin before minus margin after; the reverse if low is severe
    MARGIN = "margin"  # the post-contingency margin
    LEVEL = "level"  # a quantity with a limit and a direction


_KIND_BY_QUANTITY = {
    ResultQuantity.SEVERITY: SeverityKind.MARGIN_LOSS,
    ResultQuantity.POST_MARGIN: SeverityKind.MARGIN,
    ResultQuantity.TRANSFER_LIMIT: SeverityKind.MARGIN,
    ResultQuantity.LOADING: SeverityKind.LEVEL,
    ResultQuantity.VOLTAGE: SeverityKind.LEVEL,
}
KIND_DIRECTIONS = {SeverityKind.MARGIN_LOSS: False, SeverityKind.MARGIN: True}
"""The `low_is_severe` that a kind implies. A level may have either direction."""


def get_severity_kind(model: SeverityModel) -> SeverityKind | None:
    """Return the stored kind of `model`, or None if it is unknown."""
    return parse_severity_kind(model.settings.severity_kind)


def parse_severity_kind(setting_value: str) -> SeverityKind | None:
    """Return the kind that a value of `Settings.severity_kind` names, or None for "auto"."""
    return None if setting_value == UNKNOWN_KIND else SeverityKind(setting_value)


def resolve_settings(
    settings: Settings,
    severity: str,
    column_names: Container[str],
    pipeline: PreprocessingPipeline,
    default_low_is_severe: bool,
) -> Settings:
    """Return `settings` with a definite `low_is_severe`, and with the kind of `severity` if it is known.

    Explicit values are kept. Raise InputError if the header says "margin" and `settings` says "margin_loss".
    """
    kind = parse_severity_kind(settings.severity_kind)
    header = parse_own_header(severity)
    is_post_margin = header is not None and _KIND_BY_QUANTITY[header.quantity] is SeverityKind.MARGIN
    if kind is SeverityKind.MARGIN_LOSS and is_post_margin:
        raise InputError(f'"{severity}" is a margin after the contingency, so it is not a loss of margin.')
    low_is_severe = settings.low_is_severe
    if low_is_severe is None:
        low_is_severe = KIND_DIRECTIONS.get(kind or SeverityKind.LEVEL, default_low_is_severe)
    if kind is None:
        kind = _find_known_kind(severity, column_names, pipeline)
        if kind and KIND_DIRECTIONS.get(kind, low_is_severe) != low_is_severe:
            kind = None  # the direction contradicts the header
    return replace(settings, severity_kind=str(kind or UNKNOWN_KIND), low_is_severe=low_is_severe)


def assign_severity_kind(model: SeverityModel, kind: str, low_is_severe: bool | None = None) -> SeverityModel:
    """Return `model` with the same tree and the given `kind`; "auto" withdraws the user's answer.

    If `low_is_severe` is None, it follows from `kind`, and a level keeps its direction.
    """
    settings = resolve_settings(
        replace(model.settings, severity_kind=kind, low_is_severe=low_is_severe),
        model.severity,
        model.dataset.table.columns,
        model.dataset.pipeline,
        bool(model.settings.low_is_severe),
    )
    return model if settings == model.settings else replace(model, settings=settings)


def _find_known_kind(
    severity: str, column_names: Container[str], pipeline: PreprocessingPipeline
) -> SeverityKind | None:
    """Return the kind that the reshape step or one of sevgui's header forms gives `severity`, or None."""
    if pipeline.derived_severities and (derived_kind := pipeline.derived_severities.find_kind(severity)):
        return SeverityKind(derived_kind)
    header = parse_own_header(severity)
    if header is None:
        return None
    if header.quantity is not ResultQuantity.SEVERITY:
        return _KIND_BY_QUANTITY[header.quantity]
    has_pre_margin = f"{PRE_MARGIN_LABEL} [{header.unit}]" in column_names
    if pipeline.pivot and all(formula.name != severity for formula in pipeline.formulas):
        return _find_pivot_kind(pipeline.pivot, has_pre_margin)
    return SeverityKind.MARGIN_LOSS if has_pre_margin else None


def _find_pivot_kind(pivot: PivotSettings, has_pre_margin: bool) -> SeverityKind | None:
    """Return the kind of the columns that `pivot` makes, which are named "Severity: ..." in any case."""
    terms = parse_header(pivot.result_column).terms
    is_relative = pivot.base_case is not None and pivot.is_relative_to_base
    is_margin = pivot.low_is_severe and terms & MARGIN_WORDS and not terms & CHANGE_WORDS
    if pivot.is_pv_study or is_margin:
        return SeverityKind.MARGIN_LOSS if is_relative else SeverityKind.MARGIN
    if terms == {"severity"} and has_pre_margin and not is_relative:
        return SeverityKind.MARGIN_LOSS
    may_concern_margin = terms & MARGIN_WORDS or split_unit(pivot.result_column)[1] in ("", "MW")
    return None if may_concern_margin else SeverityKind.LEVEL
