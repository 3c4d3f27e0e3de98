"""The part of a migration that needs the whole study, not just one JSON member."""

from sevgui.data.columns import split_unit
from sevgui.data.inference.own_headers import ResultQuantity, parse_own_header
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_kinds import SeverityKind, assign_severity_kind
from sevgui.model.severity_model import SeverityModel


def upgrade_format_1_model(model: SeverityModel, margin_column: str | None) -> SeverityModel:
    """Return `model` with its severity kind where that is certain. Format 1 stored none.

    `margin_column` is the pre-contingency margin that the user chose, if any. That choice confirms that a
    "Severity: ..." column in its unit is subtracted from it.
    """
    header = parse_own_header(model.severity)
    is_confirmed_loss = (
        header is not None
        and header.quantity is ResultQuantity.SEVERITY
        and bool(margin_column)
        and header.unit == split_unit(margin_column or "")[1]
        and not model.settings.low_is_severe
        and not model.dataset.pipeline.pivot
    )
    kind = SeverityKind.MARGIN_LOSS if is_confirmed_loss else UNKNOWN_KIND
    return assign_severity_kind(model, kind, model.settings.low_is_severe)
