"""The security criterion of each severity, and the true distance of a table's states to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray
from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.security.security_bounds import find_imputed_collapse_rows, format_confidence
from sevgui.data.columns import split_unit
from sevgui.data.inference.header_normalization import have_different_units
from sevgui.data.inference.own_headers import get_load_lost_column, parse_own_header
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import append_unit, format_exact
from sevgui.model.severity_kinds import SeverityKind, get_severity_kind
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import RANGE_TOLERANCE
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document import StudyDocument

# Fraction of the largest mean loss. Among true losses, an outage may still increase the margin slightly.
_MAX_GAIN_FRACTION = 0.1
_UNKNOWN_KIND_REASON = (
    "It is not known whether this column is a loss of margin, a margin or a level. "
    "Set its kind in the Ranking tab, or with --severity-kind"
)
_NO_LIMIT_REASON = "This level has no limit. Set one in the Ranking tab, or with --limit"
_NO_MARGIN_COLUMN_REASON = (
    "No column is known to be the pre-contingency margin. "
    "Choose it in the Ranking tab, or with --margin-column"
)


@dataclass(frozen=True)
class SecurityCriterion:
    """When a state is secure for one severity.

    For a level, the "post-contingency margin" is the distance to `limit`, positive on the safe side.
    """

    kind: SeverityKind | None
    sign: int  # of the severity in the post-contingency margin: 1 if low is severe, else -1
    unit: str
    margin_domain: AttributeDomain | None = None  # the pre-contingency margin; only for a margin loss
    required_margin: float = 0.0  # 0 for a level
    limit: float | None = None  # only for a level
    allowed_load_loss: float = 0.0  # in MW
    invalid_reason: str = ""  # why there can be no verdict, with the way out; "" if there can

    @property
    def margin_column(self) -> str | None:
        return self.margin_domain.name if self.margin_domain else None

    @property
    def valid_margin_range(self) -> tuple[float, float]:
        """The pre-contingency margins that are plausible, given those of the study's table."""
        domain = self.margin_domain
        if domain is None:
            return -math.inf, math.inf
        tolerance = RANGE_TOLERANCE * domain.high - RANGE_TOLERANCE * domain.low
        return domain.low - tolerance, domain.high + tolerance

    def compute_post_margin(self, pre_margin: FloatArray | float, severity: FloatArray | float) -> FloatArray:
        """Return the post-contingency margin, or NaN if the criterion is invalid.

        `pre_margin` is ignored unless the severity is a margin loss.
        """
        offset = math.nan if self.invalid_reason else self.limit or 0.0
        post_margin = np.asarray(self.sign * np.subtract(severity, offset) + 0.0)
        return np.asarray(post_margin + pre_margin) if self.margin_domain else post_margin

    def is_insufficient(self, post_margin: FloatArray | float) -> BoolArray:
        """Return where `post_margin` fails the criterion; False for NaN.

        A margin of zero is never sufficient, because many tools write a collapse as a margin of 0.
        """
        if self.kind is SeverityKind.LEVEL:
            return np.asarray(post_margin < 0)
        return np.asarray((post_margin < self.required_margin) | (post_margin <= 0))


def build_criteria(study: StudyDocument) -> dict[str, SecurityCriterion]:
    """Return the criterion of every model in `study`, by severity, from the stored kinds and criteria."""
    settings = study.assessment_settings
    margin_domain = _fit_margin_domain(study)
    kinds = {name: get_severity_kind(model) for name, model in study.models.items()}
    losses = [study.models[name] for name, kind in kinds.items() if kind is SeverityKind.MARGIN_LOSS]
    max_mean_loss = max([0.0, *map(_get_mean_loss, losses)])
    margin_names = [name for name, kind in kinds.items() if kind is SeverityKind.MARGIN]
    if losses and margin_domain:
        margin_names.insert(0, margin_domain.name)
    criteria = {}
    for name, model in study.models.items():
        criterion = SecurityCriterion(
            kinds[name],
            -get_severity_sign(model),
            split_unit(name)[1],
            allowed_load_loss=settings.allowed_load_loss,
        )
        match criterion.kind:
            case None:
                criterion = replace(criterion, invalid_reason=_describe_unknown_kind(name, margin_domain))
            case SeverityKind.LEVEL:
                limit = get_limit(model, settings)
                reason = _NO_LIMIT_REASON if limit is None else ""
                criterion = replace(criterion, limit=limit, invalid_reason=reason)
            case SeverityKind.MARGIN:
                reason = _check_margin(model, margin_names[0], settings.required_margin)
                criterion = replace(
                    criterion, required_margin=settings.required_margin, invalid_reason=reason
                )
            case SeverityKind.MARGIN_LOSS:
                criterion = replace(
                    criterion,
                    unit=margin_domain.unit if margin_domain else criterion.unit,
                    margin_domain=margin_domain,
                    required_margin=settings.required_margin,
                    invalid_reason=_check_margin_loss(model, margin_domain, max_mean_loss),
                )
        criteria[name] = criterion
    return criteria


def get_limit(model: SeverityModel, settings: AssessmentSettings) -> float | None:
    """Return the limit that the user set for `model`, else the default of its header form, else None."""
    if model.severity in settings.limits:
        return settings.limits[model.severity]
    header = parse_own_header(model.severity)
    if header and header.low_is_severe == model.settings.low_is_severe:
        return header.default_limit
    return None


def compute_true_distances(
    study: StudyDocument,
    severity: str,
    criterion: SecurityCriterion | None = None,
    table: pd.DataFrame | None = None,
) -> np.ma.MaskedArray:
    """Return each row's true signed distance to the criterion of `severity`, in the severity's unit.

    A row is insecure exactly if its distance is negative. The distance is -inf for a collapse and for more
    islanded load than is allowed, and NaN without a valid criterion or a pre-contingency margin. Rows to
    which the contingency does not apply are masked.

    `criterion` defaults to that of `build_criteria`, and `table` to `study.table`. A missing severity that no
    prior outage explains counts as a collapse.
    """
    model = study.get_model(severity)
    dataset = model.dataset
    criterion = criterion or build_criteria(study)[severity]
    table = study.table if table is None else table
    is_masked = np.zeros(len(table), np.bool_)
    if dataset.already_out_category:
        name, category = dataset.already_out_category
        is_masked = AttributeDomain(name, (category,)).encode_from_table(table) == 0
    if criterion.invalid_reason:
        return np.ma.MaskedArray(np.full(len(table), np.nan), is_masked)
    severities = AttributeDomain(severity).encode_from_table(table)
    pre_margin = criterion.margin_domain.encode_from_table(table) if criterion.margin_domain else 0.0
    post_margin = criterion.compute_post_margin(pre_margin, severities)
    distances = post_margin - max(criterion.required_margin, 0.0)
    distances[criterion.is_insufficient(post_margin) & (distances >= 0)] = -np.finfo(np.float64).tiny
    distances[~np.isfinite(severities)] = -np.inf
    if severity in table.columns and table[severity].equals(dataset.table[severity]):
        distances[dataset.collapsed_rows] = -np.inf  # includes failure codes
        distances[find_imputed_collapse_rows(model)] = -np.inf
    load_lost = AttributeDomain(get_load_lost_column(severity)).encode_from_table(table)
    distances[load_lost > criterion.allowed_load_loss] = -np.inf
    return np.ma.MaskedArray(distances, is_masked)


def find_required_margin_unit(criteria: Sequence[SecurityCriterion]) -> str:
    """Return the unit of the required margin: the pre-contingency margin's, else the first margin's."""
    units = [criterion.unit for criterion in criteria if criterion.margin_domain]
    units += [criterion.unit for criterion in criteria if criterion.kind is SeverityKind.MARGIN]
    return units[0] if units else ""


def describe_criteria(criteria: Iterable[SecurityCriterion], confidence: float) -> str:
    """Return the sentence that defines "secure" for the valid ones of `criteria`; "" if there is none."""
    conditions: dict[bool, str] = {}
    for criterion in criteria:
        is_level = criterion.kind is SeverityKind.LEVEL
        if not criterion.invalid_reason and is_level not in conditions:
            conditions[is_level] = _describe_condition(criterion)
    if not conditions:
        return ""
    bound_text = f"the tree's one-sided {format_confidence(confidence)} bound"
    return f'"Secure" means that {" or ".join(conditions.values())} at {bound_text}.'


def _describe_condition(criterion: SecurityCriterion) -> str:
    if criterion.kind is SeverityKind.LEVEL:
        return "a level is within its limit"
    if criterion.required_margin <= 0:
        return "some margin is left"
    return (
        f"at least {append_unit(format_exact(criterion.required_margin), criterion.unit)} of margin is left"
    )


def _fit_margin_domain(study: StudyDocument) -> AttributeDomain | None:
    """Return the pre-contingency margin's name and range in the study's table, or None if there is none."""
    name = find_margin_column(study)
    if name is None:
        return None
    margins = study.table[name].astype(np.float64)
    margins = margins[np.isfinite(margins)]
    return AttributeDomain(name, None, float(margins.min()), float(margins.max()))


def _get_mean_loss(model: SeverityModel) -> float:
    return get_severity_sign(model) * float(model.tree["mean"][0])


def _describe_unknown_kind(severity: str, margin_domain: AttributeDomain | None) -> str:
    if margin_domain and margin_domain.unit and not split_unit(severity)[1]:
        return f"The header has no unit, and the margin is in {margin_domain.unit}. {_UNKNOWN_KIND_REASON}"
    return _UNKNOWN_KIND_REASON


def _check_margin(model: SeverityModel, reference_column: str, required_margin: float) -> str:
    """Return why `model` can't be compared with `required_margin`, in `reference_column`'s unit, or ""."""
    if not model.settings.low_is_severe:
        return 'A low margin is severe, but this tree has "low is severe" off. Set its kind again'
    if required_margin and have_different_units(model.severity, reference_column):
        return (
            f"The required margin is in {split_unit(reference_column)[1]}, and this margin is in "
            f'{split_unit(model.severity)[1]}. Set its kind to "level", and give it a limit'
        )
    return ""


def _check_margin_loss(
    model: SeverityModel, margin_domain: AttributeDomain | None, max_mean_loss: float
) -> str:
    """Return why the severity of `model` can't be subtracted from the pre-contingency margin, or ""."""
    if margin_domain is None:
        return _NO_MARGIN_COLUMN_REASON
    if have_different_units(model.severity, margin_domain.name):
        return (
            f'This loss is in {split_unit(model.severity)[1]}, but "{margin_domain.name}" is not. '
            "Convert one of them, or choose another margin column"
        )
    if _get_mean_loss(model) < -_MAX_GAIN_FRACTION * max_mean_loss:
        return 'On average it adds to the margin, so it is not a loss. Check its kind and "low is severe"'
    return ""
