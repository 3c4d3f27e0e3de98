"""The contingencies that a filter bar selects, for the contingency panel and the Overview tab."""

from PySide6.QtWidgets import QWidget

from sevgui.assessment.contingency_order import ContingencyFilter, sort_worst_first
from sevgui.gui.widgets.list_filter_bar import ListFilterBar
from sevgui.gui.widgets.name_search import matches_search
from sevgui.study.document import StudyDocument


def build_contingency_filter_bar(parent: QWidget, is_narrow: bool = False) -> ListFilterBar:
    filter_bar = ListFilterBar(parent, list(ContingencyFilter), is_narrow=is_narrow)
    filter_bar.order_checkbox.setToolTip(
        "Most states with no result first, then by mean severity within each unit"
    )
    return filter_bar


def list_filtered_severities(study: StudyDocument, filter_bar: ListFilterBar) -> list[str]:
    """Show or hide `filter_bar` to suit `study`, and return the severities that it selects, in its order."""
    all_severities = study.severities
    filter_bar.set_item_count(len(all_severities))
    contingency_filter = ContingencyFilter(filter_bar.filter_label)
    search_text = filter_bar.search_text
    severities = [
        severity
        for severity in all_severities
        if matches_search(severity, search_text) and contingency_filter.matches(study.models.get(severity))
    ]
    return sort_worst_first(study, severities) if filter_bar.is_worst_first else severities
