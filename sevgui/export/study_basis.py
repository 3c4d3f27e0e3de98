"""What a filed document says about its study: the user's details, the origin of the states, and the scope."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from sevgui.formatting import format_count, format_list
from sevgui.model.service_indicators import compute_outage_orders, list_service_indicators
from sevgui.model.severity_model import SeverityModel
from sevgui.study.document import StudyDocument
from sevgui.study.document_details import DocumentDetails

LabeledText = tuple[str, str]

_SIMPLIFIED_PREFIX = "Simplified: "
# The beginnings of the simulation's log messages, by the label under which a document repeats them.
_LOG_PREFIXES = {
    "Case": ("Case ",),
    "Sink": ("The load grows at ",),
    "Source": ("The transfer comes from ", "For the margin, the power comes from "),
    "Interfaces": ("Interface ",),
    "Monitored": ("Monitored: ",),
    "Simplified": (_SIMPLIFIED_PREFIX,),
}
_STATIC_TEXT = (
    "The study is static: each state and each result is a steady state. It does not assess transient, "
    "frequency or oscillatory stability, nor the action of protection."
)
_IMPORTED_TEXT = (
    "The results were computed outside sevgui, which has no record of their case, sink, source, interfaces "
    "or simplifications."
)


def describe_export(fingerprint: str = "") -> str:
    """Return today's date, the program's version and `fingerprint`, as one line."""
    parts = [f"Date: {date.today().isoformat()}", f"Program: sevgui {version('sevgui')}"]
    if fingerprint:
        parts.append(f"Fingerprint: {fingerprint}")
    return " · ".join(parts)


def list_detail_entries(details: DocumentDetails) -> list[LabeledText]:
    """Return the purpose, revision, validity period and notes. A missing validity period is stated."""
    period_parts = []
    if details.valid_from:
        period_parts.append(f"from {details.valid_from}")
    if details.valid_until:
        period_parts.append(f"until {details.valid_until}")
    entries = [
        ("Purpose", details.purpose),
        ("Revision", details.revision),
        ("Validity period", " ".join(period_parts) or "not stated"),
        ("Notes", details.notes),
    ]
    return [(label, text) for label, text in entries if text]


def list_signatories(details: DocumentDetails) -> list[LabeledText]:
    return [("Author", details.author), ("Checker", details.checker), ("Approver", details.approver)]


def list_basis_entries(study: StudyDocument, coverage_text: str) -> list[LabeledText]:
    """Return the origin of the states of `study`, `coverage_text` on its prior outages, and its scope."""
    entries = []
    if import_plan := study.pipeline.import_plan:
        file_names = format_list((source.name for source in import_plan.sources), len(import_plan.sources))
        entries.append(("Data", f"Imported from {file_names}. {_IMPORTED_TEXT}"))
    elif not study.pipeline.import_log:
        entries.append(("Data", f"A table of {format_count(len(study.table), 'state')}. {_IMPORTED_TEXT}"))
    for label, messages in _group_simulation_log(study).items():
        entries.append((label, "\n".join(message.removeprefix(_SIMPLIFIED_PREFIX) for message in messages)))
    entries += [
        ("Computed column", f"{formula.name} = {formula.text}") for formula in study.pipeline.formulas
    ]
    entries += [("Filter", f"Only states where {text}") for text in study.pipeline.filters]
    return [*entries, ("Topology", coverage_text), ("Scope", _STATIC_TEXT)]


def list_other_log_messages(study: StudyDocument) -> list[str]:
    """Return the messages of the study's log that `list_basis_entries` does not repeat."""
    repeated_messages = {message for group in _group_simulation_log(study).values() for message in group}
    return [message for message in study.change_log if message not in repeated_messages]


def describe_learned_outages(models: Sequence[SeverityModel]) -> str:
    """Return the sentences on the prior outages that the learning states of `models` had."""
    names = dict.fromkeys(
        indicator.domain.name
        for model in models
        for indicator in list_service_indicators(model.dataset)
        if len(indicator.domain.categories or ()) > 1
    )
    if not names:
        return "No prior outage is covered: no attribute is a status that varies."
    max_order = max(
        compute_outage_orders(model.dataset)[model.dataset.learning_rows].max() for model in models
    )
    return (
        f"Prior outages covered: {format_list(names, len(names))}. No learning state had more than "
        f"{format_count(max_order, 'element')} out at once, shunts not counted."
    )


def _group_simulation_log(study: StudyDocument) -> dict[str, list[str]]:
    """Return the log messages that define a simulated study, by label; none for an imported study."""
    if study.pipeline.import_plan:
        return {}
    groups = {
        label: [message for message in study.pipeline.import_log if message.startswith(prefixes)]
        for label, prefixes in _LOG_PREFIXES.items()
    }
    return {label: messages for label, messages in groups.items() if messages}
