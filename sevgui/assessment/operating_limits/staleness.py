"""Whether a study's operating limits still belong to its table and criteria."""

import hashlib
import json
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sevgui.assessment.security.coverage import list_untrained_severities
from sevgui.assessment.security.criteria import build_criteria
from sevgui.data.columns import is_numeric, is_temporal
from sevgui.data.inference.table_profile import TableProfile, cache_per_table
from sevgui.errors import InputError
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits

_staleness_by_study: WeakKeyDictionary[StudyDocument, str] = WeakKeyDictionary()


def describe_staleness(study: StudyDocument) -> str:
    """Return why the limits of `study` are out of date, or "" if they are not or there are none."""
    if study not in _staleness_by_study:
        changes = _list_changes(study, study.operating_limits) if study.operating_limits else []
        message = f"The limits are out of date: {' and '.join(changes)} changed. Derive them again."
        _staleness_by_study[study] = message if changes else ""
    return _staleness_by_study[study]


def require_limits(study: StudyDocument) -> OperatingLimits:
    """Return the operating limits of `study`, or raise InputError if it has none."""
    if study.operating_limits is None:
        raise InputError("The study has no operating limits. Derive them first.")
    return study.operating_limits


def require_current_limits(study: StudyDocument) -> OperatingLimits:
    """Return the operating limits of `study`, or raise InputError if it has none or they are out of date."""
    if message := describe_staleness(study):
        raise InputError(message)
    return require_limits(study)


def compute_table_digest(study: StudyDocument) -> str:
    """Return a digest of the table's names and values. Studies store it, so it must never change."""
    return _hash_table(study.preprocessed.profile)


def compute_criteria_digest(study: StudyDocument) -> str:
    """Return a digest of all that defines a secure state. Studies store it, so it must never change."""
    entries = []
    for name, criterion in sorted(build_criteria(study).items()):
        model = study.models[name]
        numbers = [
            criterion.required_margin,
            criterion.limit,
            criterion.allowed_load_loss,
            model.settings.blank_severity,
        ]
        entries.append(
            [
                name,
                criterion.kind,
                criterion.sign,
                criterion.margin_column,
                bool(criterion.invalid_reason),
                model.dataset.already_out_category,
                model.settings.detect_failures,
                [None if number is None else float(number) for number in numbers],
            ]
        )
    payload = [entries, sorted(list_untrained_severities(study))]
    return hashlib.sha256(json.dumps(payload).encode()).hexdigest()


def _list_changes(study: StudyDocument, limits: OperatingLimits) -> list[str]:
    changes = []
    if compute_table_digest(study) != limits.table_digest:
        changes.append("the table")
    confidence = limits.settings.confidence or study.assessment_settings.confidence
    if compute_criteria_digest(study) != limits.criteria_digest or confidence != limits.confidence:
        changes.append("the criteria or contingencies")
    return changes


@cache_per_table
def _hash_table(profile: TableProfile) -> str:
    """Hash values, not dtypes, which a study file or a later pandas may change. Times are left out."""
    digest = hashlib.sha256()
    for name in sorted(profile.names):
        column = profile.table[name]
        digest.update(json.dumps(name).encode())
        if is_numeric(column):
            values = column.to_numpy(np.float64, na_value=np.nan)
            digest.update(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes())
        elif not is_temporal(column):
            codes, labels = pd.factorize(column.astype("str"))
            digest.update(codes.astype("<i8").tobytes())
            digest.update(json.dumps(labels.tolist()).encode())
    return digest.hexdigest()
