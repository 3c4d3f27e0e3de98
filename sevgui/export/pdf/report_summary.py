"""The start of the PDF report: its title, conclusions, filing details and signatures."""

from collections.abc import Mapping

from sevgui.analysis.model_summary import format_r2, get_contingency_name
from sevgui.assessment.operating_limits.staleness import describe_staleness
from sevgui.assessment.operating_limits.wording import describe_limits, describe_secure_state
from sevgui.assessment.region_statistics import RegionStatistics, format_share
from sevgui.assessment.security.coverage import describe_untrained
from sevgui.assessment.security.criteria import build_criteria
from sevgui.export.limits_fingerprint import compute_limits_fingerprint
from sevgui.export.pdf.control_room_card import find_no_card_reason
from sevgui.export.pdf.document import PdfColumn, PdfDocument
from sevgui.export.pdf.filing_blocks import add_signature_block, add_title_block
from sevgui.export.request import ExportRequest
from sevgui.export.study_basis import list_detail_entries
from sevgui.formatting import format_count
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import PRINT_COLORS


def add_report_summary(
    document: PdfDocument, request: ExportRequest, statistics: Mapping[str, RegionStatistics]
) -> None:
    """Start the report. `statistics` has an entry for the severity of each model of `request`."""
    models = request.models
    fingerprint = "" if models[1:] else compute_fingerprint(models[0])
    add_title_block(document, "Contingency severity: study report", request.study_name, fingerprint)
    document.add_section("Conclusions")
    document.add_bullets(_list_conclusions(request, statistics))
    document.add_bullets(_list_reservations(request), PRINT_COLORS.error)
    titles = ["Insecure", "Regions", "RMSE", "R²"]
    document.add_table(
        [PdfColumn("Contingency", 1), *map(PdfColumn, titles), PdfColumn("Fingerprint", 0.65)],
        [_build_model_row(model, statistics[model.severity]) for model in models],
    )
    document.add_heading("Document details")
    document.add_entries(list_detail_entries(request.study.document_details))
    add_signature_block(document, request.study.document_details)


def _list_conclusions(request: ExportRequest, statistics: Mapping[str, RegionStatistics]) -> list[str]:
    study = request.study
    criteria = build_criteria(study)
    insecurities = {name: entry.insecurity for name, entry in statistics.items() if entry.insecurity}
    failing_names = [name for name, counts in insecurities.items() if counts.insecure_counts[0]]
    conclusions = []
    if failing_names:
        worst_name = max(failing_names, key=lambda name: insecurities[name].get_insecure_fraction(0))
        subject = f"The contingency {get_contingency_name(worst_name)} leaves some states insecure."
        if len(insecurities) > 1:
            subject = (
                f"Some states are insecure after {len(failing_names):,} of the {len(insecurities):,} "
                f"contingencies assessed, most often after {get_contingency_name(worst_name)}."
            )
        conclusions.append(f"{subject} {insecurities[worst_name].describe_node(0)}")
    elif insecurities:
        conclusions.append(
            "No state of the study was found insecure after the "
            f"{format_count(len(insecurities), 'contingency')} assessed. That is no verdict on a new state."
        )
    if insecurities:
        conclusions.append(describe_secure_state({name: criteria[name] for name in insecurities}))
    if unassessed_count := len(statistics) - len(insecurities):
        conclusions.append(
            f"There is no criterion for {format_count(unassessed_count, 'contingency')}: "
            "the severity is estimated, but security is not assessed."
        )
    limits = study.operating_limits
    if limits and not describe_staleness(study):
        conclusions.append(
            f"{describe_limits(limits)} They are in the operating guide with the fingerprint "
            f"{compute_limits_fingerprint(limits)}."
        )
    return conclusions


def _list_reservations(request: ExportRequest) -> list[str]:
    """Return the sentences on what the conclusions do not cover."""
    study = request.study
    reservations = [
        f"No card for {get_contingency_name(model.severity)}: {reason}."
        for model in request.models
        if (reason := find_no_card_reason(model))
    ]
    if omitted_count := len(study.models) - len(request.models):
        reservations.append(
            f"The study has {format_count(omitted_count, 'other tree')}, which this report only ranks."
        )
    return list(filter(None, [*reservations, describe_untrained(study), describe_staleness(study)]))


def _build_model_row(model: SeverityModel, statistics: RegionStatistics) -> list[str]:
    insecurity = statistics.insecurity
    return [
        get_contingency_name(model.severity),
        format_share(insecurity.get_insecure_fraction(0)) if insecurity else "–",
        f"{len(model.leaves):,}",
        model.formatter(model.scores.rmse) if model.scores else "–",
        format_r2(model.scores.r2) if model.scores else "–",
        compute_fingerprint(model),
    ]
