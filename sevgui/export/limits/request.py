"""The parameters of an export of operating limits."""

from dataclasses import dataclass

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.operating_limits.wording import describe_coverage
from sevgui.export.limits_fingerprint import compute_limits_fingerprint
from sevgui.export.study_basis import LabeledText, list_basis_entries
from sevgui.formatting import format_list
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits


@dataclass(frozen=True)
class LimitExportRequest:
    """A study, its up-to-date `limits`, and the options of the output formats."""

    study: StudyDocument
    limits: OperatingLimits
    study_name: str = ""
    paper_size: str = "A4"

    @property
    def fingerprint(self) -> str:
        return compute_limits_fingerprint(self.limits)

    @property
    def title(self) -> str:
        return f"{'Upper' if self.limits.is_upper else 'Lower'} limits on {self.limits.attribute}"

    def list_basis_entries(self) -> list[LabeledText]:
        """Return the contingencies that the limits cover, followed by the basis of the study."""
        names = [get_contingency_name(severity) for severity in self.limits.severities]
        return [
            ("Contingencies", f"{format_list(names, len(names))}."),
            *list_basis_entries(self.study, " ".join(describe_coverage(self.limits))),
        ]
