"""The parameters of an export."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.tree_diagram.band_color_scale import build_band_color_scale
from sevgui.plotting.tree_diagram.color_scale import ColorScale, build_mean_color_scale
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument


@dataclass(frozen=True)
class ExportRequest:
    """The models to export, and the options of the output formats."""

    study: StudyDocument
    study_name: str
    models: Sequence[SeverityModel]
    folded_nodes: Set[int] = frozenset()  # images only; a report has the whole tree
    is_colored_by_band: bool = False  # otherwise nodes are colored by mean
    states: Mapping[str, OperatingState] = field(default_factory=dict)  # states to rank, by name
    paper_size: str = "A4"

    def compute_region_statistics(self, model: SeverityModel) -> RegionStatistics:
        return RegionStatistics(self.study, model)

    def build_color_scale(self, model: SeverityModel) -> ColorScale:
        return build_band_color_scale(model) if self.is_colored_by_band else build_mean_color_scale(model)
