"""The question of what a severity column holds: a proposal, and a worked example of each answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.assessment.security.margins import find_named_margin_column
from sevgui.data.columns import split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.header_normalization import have_different_units
from sevgui.data.inference.keywords import CHANGE_WORDS, MARGIN_WORDS, NON_MARGIN_POWER_WORDS
from sevgui.formatting import format_row_label
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import append_unit
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_kinds import SeverityKind, parse_severity_kind, resolve_settings
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask

KIND_LABELS = {
    SeverityKind.MARGIN_LOSS: "The margin lost in the contingency",
    SeverityKind.MARGIN: "The margin left after the contingency",
    SeverityKind.LEVEL: "A level with a limit, such as a loading",
}
_MIN_MARGIN_CORRELATION = 0.6  # a margin after the contingency follows the margin before it


@dataclass(frozen=True)
class KindQuestion:
    """What the training dialog shows about the kind of one severity."""

    known_kind: SeverityKind | None  # from the existing model, the header's form or the reshape step
    proposed_kind: SeverityKind  # a guess, which gives no verdict until the user confirms it
    examples: dict[SeverityKind, str]  # how each answer reads one row of the table


def build_kind_question(study: StudyDocument, severity: str) -> KindQuestion:
    """Return the question for the column `severity` of the study's table."""
    model = study.models.get(severity)
    settings = model.settings if model else study.propose_settings(severity)
    settings = resolve_settings(settings, severity, study.table.columns, study.pipeline, False)
    known_kind = parse_severity_kind(settings.severity_kind)
    severities, pre_margins = _read_columns(study, severity, _get_margin_column(study))
    return KindQuestion(
        known_kind,
        known_kind or _propose_kind(severity, severities, pre_margins),
        _build_examples(severity, severities, pre_margins, bool(settings.low_is_severe)),
    )


def list_similar_severities(study: StudyDocument, severity: str, candidates: Sequence[str]) -> list[str]:
    """Return the `candidates` that an answer for `severity` also covers.

    These have its unit and its proposal, and their names differ from it only in the element.
    """
    margin_column = _get_margin_column(study)

    def get_signature(name: str) -> tuple[object, ...]:
        header = parse_header(name)
        return header.unit, parse_header(name.split(":")[0]).quantity_terms

    def propose_kind(name: str) -> SeverityKind:
        return _propose_kind(name, *_read_columns(study, name, margin_column))

    signature = get_signature(severity)
    proposed_kind = propose_kind(severity)
    return [
        name
        for name in candidates
        if name != severity and get_signature(name) == signature and propose_kind(name) is proposed_kind
    ]


def share_severity_kind(study: StudyDocument, tasks: Sequence[TrainingTask]) -> list[TrainingTask]:
    """Return `tasks`, with the first one's kind and direction on the similar ones that have no kind."""
    first_task, *other_tasks = tasks
    answer = first_task.settings
    if answer.severity_kind == UNKNOWN_KIND:
        return list(tasks)
    candidates = [task.severity for task in other_tasks if task.settings.severity_kind == UNKNOWN_KIND]
    similar_names = set(list_similar_severities(study, first_task.severity, candidates))
    shared_tasks = [first_task]
    for task in other_tasks:
        if task.severity in similar_names:
            settings = replace(
                task.settings, severity_kind=answer.severity_kind, low_is_severe=answer.low_is_severe
            )
            task = replace(task, settings=settings)
        shared_tasks.append(task)
    return shared_tasks


def _get_margin_column(study: StudyDocument) -> str | None:
    return study.assessment_settings.margin_column or find_named_margin_column(study)


def _read_columns(
    study: StudyDocument, severity: str, margin_column: str | None
) -> tuple[pd.Series, pd.Series]:
    """Return the finite values of `severity`, and the pre-contingency margins (NaN in another unit)."""
    table = study.table
    severities = AttributeDomain(severity).encode_from_table(table)
    pre_margins = np.full(len(table), np.nan)
    if margin_column and margin_column != severity and not have_different_units(severity, margin_column):
        pre_margins = AttributeDomain(margin_column).encode_from_table(table)
    is_finite = np.isfinite(severities)
    row_labels = table.index[is_finite]
    return pd.Series(severities[is_finite], row_labels), pd.Series(pre_margins[is_finite], row_labels)


def _propose_kind(severity: str, severities: pd.Series, pre_margins: pd.Series) -> SeverityKind:
    """Guess the kind from how the values follow the pre-contingency margin, else from the header's words."""
    terms = parse_header(severity).terms
    if terms & NON_MARGIN_POWER_WORDS:
        return SeverityKind.LEVEL
    has_margin = np.isfinite(pre_margins.to_numpy())
    if has_margin.any():
        values = severities.to_numpy()[has_margin]
        margins = pre_margins.to_numpy()[has_margin]
        has_spread = values.std() > 0 and margins.std() > 0
        follows_margin = has_spread and np.corrcoef(values, margins)[0, 1] > _MIN_MARGIN_CORRELATION
        return SeverityKind.MARGIN if follows_margin else SeverityKind.MARGIN_LOSS
    if terms & MARGIN_WORDS:
        is_loss = terms & CHANGE_WORDS and not parse_header(severity).is_result
        return SeverityKind.MARGIN_LOSS if is_loss else SeverityKind.MARGIN
    return SeverityKind.LEVEL


def _build_examples(
    severity: str, severities: pd.Series, pre_margins: pd.Series, low_is_severe: bool
) -> dict[SeverityKind, str]:
    """Return how each kind reads the row with the median severity."""
    if severities.empty:
        return dict.fromkeys(SeverityKind, "")

    def format_value(value: float) -> str:
        return append_unit(f"{value:.6g}", split_unit(severity)[1])

    row_index = int(np.argsort(severities.to_numpy())[len(severities) // 2])
    value = float(severities.iloc[row_index])
    pre_margin = float(pre_margins.iloc[row_index])
    prefix = f"In {format_row_label(severities.index[row_index])},"
    loss = abs(value) if low_is_severe else value
    loss_text = f"{prefix} the contingency takes {format_value(loss)} off the margin."
    margin_text = f"{prefix} {format_value(value)} of margin is left after the contingency."
    if np.isfinite(pre_margin):
        loss_text = (
            f"{prefix} {format_value(pre_margin)} of margin minus {format_value(loss)} "
            f"leaves {format_value(pre_margin - loss)}."
        )
        margin_text = f"{prefix} the margin goes from {format_value(pre_margin)} to {format_value(value)}."
    return {
        SeverityKind.MARGIN_LOSS: loss_text,
        SeverityKind.MARGIN: margin_text,
        SeverityKind.LEVEL: f"{prefix} {format_value(value)} is compared with a limit (Ranking tab).",
    }
