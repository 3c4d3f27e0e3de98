"""The definitions of the terms that the report and the operating guide use."""

from collections.abc import Iterable

from sevgui.assessment.operating_limits.wording import describe_secure_state
from sevgui.assessment.security.criteria import SecurityCriterion, build_criteria
from sevgui.assessment.security.security_bounds import format_confidence
from sevgui.export.study_basis import LabeledText
from sevgui.model.severity_kinds import SeverityKind
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits

_SEVERITY_MEANINGS = {
    SeverityKind.MARGIN_LOSS: "the margin before the contingency minus the margin after it",
    SeverityKind.MARGIN: "the margin that is left after the contingency",
    SeverityKind.LEVEL: "a level after the contingency, such as the highest loading or the lowest voltage",
    None: "a result whose kind is not known, and which gets no verdict",
}
_MARGIN_TEXT = (
    "How far a state is from the boundary of security: the extra load in the sink at which the power flow "
    "has no solution, or for a transfer limit the extra transfer at which a criterion is first violated."
)
_IMPORTED_MARGIN_TEXT = (
    "How far a state is from the boundary of security, as the tool that made the table computed it: "
    "usually the extra load or transfer that the system can take."
)
_TREE_DEFINITIONS = (
    ("Collapse", "A state with no result, or with no margin left. It is always insecure."),
    (
        "Region",
        "A state lies in the one region whose conditions it meets. The estimate is the mean of the region's "
        "learning states that have a result, and the interval is where a new state's severity should fall.",
    ),
    (
        "Valid range",
        "What the learning states had of each attribute that the tree tests, and of those that never varied. "
        "A state outside these gets a warning, as does one far outside in any other attribute.",
    ),
    (
        "Importance",
        "The share of the severity's variance that an attribute's tests remove. A surrogate divides the "
        "states almost as a chosen test does. An attribute that few folds chose may be unstable.",
    ),
    (
        "RMSE, MAE, R²",
        "The root mean square error, the mean absolute error and the share of the variance explained, "
        "on states that the tree did not learn from.",
    ),
    ("Fingerprint", "A code computed from the content. Files with the same code give the same results."),
)


def list_report_definitions(study: StudyDocument) -> list[LabeledText]:
    criteria = build_criteria(study)
    entries = _list_security_definitions(study, criteria.values())
    valid_criteria = {name: criterion for name, criterion in criteria.items() if not criterion.invalid_reason}
    if valid_criteria:
        confidence = format_confidence(study.assessment_settings.confidence)
        verdict_text = f'A new state gets the verdict "secure" only at the one-sided {confidence} bound.'
        entries.append(("Criteria", f"{describe_secure_state(valid_criteria)} {verdict_text}"))
    else:
        entries.append(("Criteria", "The study has none, so no state is called secure or insecure."))
    return [*entries, *_TREE_DEFINITIONS]


def list_limit_definitions(study: StudyDocument, limits: OperatingLimits) -> list[LabeledText]:
    criteria = build_criteria(study)
    return [
        *_list_security_definitions(study, [criteria[severity] for severity in limits.severities]),
        ("Criteria", limits.criteria_text),
        (
            "Confidence",
            f"Each limit is a one-sided {format_confidence(limits.confidence)} bound for states like the "
            "study's, not a guarantee. The headroom is the distance from the present value to the limit.",
        ),
        ("Record", "The outcome on unseen states, which took no part in deriving the limits."),
    ]


def _list_security_definitions(
    study: StudyDocument, criteria: Iterable[SecurityCriterion]
) -> list[LabeledText]:
    """Return the definitions of severity and margin for the kinds that `criteria` have."""
    kinds = dict.fromkeys(criterion.kind for criterion in criteria)
    meanings = "; or ".join(_SEVERITY_MEANINGS[kind] for kind in kinds)
    entries = [("Severity", f"The effect of a contingency on a state. Here it is {meanings}.")]
    if SeverityKind.MARGIN_LOSS in kinds or SeverityKind.MARGIN in kinds:
        is_simulated = study.pipeline.import_log and not study.pipeline.import_plan
        entries.append(("Margin", _MARGIN_TEXT if is_simulated else _IMPORTED_MARGIN_TEXT))
    return entries
