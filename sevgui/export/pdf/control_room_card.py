"""The control room card: a one-page summary of one tree after the report's conclusions."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from itertools import accumulate

from sevgui.analysis.model_summary import format_r2, format_scores
from sevgui.analysis.regions import (
    Region,
    format_learned_range,
    iter_merged_regions,
    list_regions,
    list_split_domains,
    list_validity_conditions,
)
from sevgui.analysis.validation import get_severe_bound_column
from sevgui.assessment.region_statistics import InsecurityCounts, RegionStatistics, format_share
from sevgui.export.pdf.document import SMALL_FONT_SIZE, PdfCell, PdfColumn, PdfDocument, PdfTable
from sevgui.formatting import capitalize_first_letter, format_count
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.plotting.colors import PRINT_COLORS

_MAX_REGIONS = 30
_MAX_CATEGORIES = 12
_MAX_RANGES_FRACTION = 0.45  # of the remaining page height
_MAX_SHARED_FRACTION = 0.35  # of a page that is filled before a card that continues it
_MIN_R2 = 0.05  # chance alone can give a tree this much on a small test set


def find_no_card_reason(model: SeverityModel) -> str:
    """Return why `model` gets no card, or "" if it predicts unseen states better than their mean does."""
    if not len(model.split_attributes):
        return "the tree has no test, so it is no better than the mean"
    if model.scores and model.scores.r2 < _MIN_R2:
        return (
            f"the tree is no better than the mean (R² {format_r2(model.scores.r2)} on {model.scores.source})"
        )
    return ""


def build_region_table(
    model: SeverityModel, statistics: RegionStatistics, regions: Sequence[Region], width: float
) -> PdfTable:
    """Return a table of `regions`, with the optional columns that apply."""
    formatter = model.formatter
    coverage = model.settings.coverage
    columns = [PdfColumn("Region"), PdfColumn("Conditions", 1), PdfColumn("Estimate"), PdfColumn("States")]
    rows: list[list[PdfCell]] = [
        [region.number_label, region.rule_lines, formatter(region.estimate), f"{region.count:,}"]
        for region in regions
    ]
    if coverage:
        columns.insert(3, PdfColumn(f"{format_percent(coverage)} interval"))
        for row, region in zip(rows, regions, strict=True):
            row.insert(3, formatter.format_range(region.low, region.high))
    insecurity = statistics.insecurity
    collapse_fractions = [region.collapse_fraction for region in regions]
    if insecurity:
        collapse_fractions = [insecurity.get_collapse_fraction(region.node) for region in regions]
        columns.insert(2, PdfColumn("Insecure"))
        for row, region in zip(rows, regions, strict=True):
            row.insert(2, format_share(insecurity.get_insecure_fraction(region.node)))
    if any(fraction > 0 for fraction in collapse_fractions):
        columns.append(PdfColumn("Collapses"))
        for row, fraction in zip(rows, collapse_fractions, strict=True):
            row.append(format_share(fraction) if fraction > 0 else "")
    if statistics.has_limiting_elements:
        columns.insert(2, PdfColumn("Limited by", 0.5))
        for row, region in zip(rows, regions, strict=True):
            row.insert(2, statistics.format_limiting_element(region.node))
    return PdfTable(columns, rows, width)


def add_control_room_card(
    document: PdfDocument, model: SeverityModel, statistics: RegionStatistics, study_name: str
) -> None:
    """Add the insecure or severe regions and the valid ranges of `model`, all on one page.

    The card starts a new page, unless that would leave the current one mostly empty.
    """
    if document.filled_fraction > _MAX_SHARED_FRACTION:
        document.add_page()
    document.add_spacing(28)
    with document.pin_content():
        document.section_pages[get_card_title(model)] = document.page_count
        _add_card_content(document, model, statistics, study_name)


def get_card_title(model: SeverityModel) -> str:
    """Return the key of the card of `model` in `PdfDocument.section_pages`."""
    return f"Card: {model.severity}"


def _add_card_content(
    document: PdfDocument, model: SeverityModel, statistics: RegionStatistics, study_name: str
) -> None:
    document.add_text(
        "Contingency severity: card for the control room", 13, PRINT_COLORS.accent, is_bold=True
    )
    document.add_text(model.severity, 21 if len(model.severity) < 110 else 14, is_bold=True)
    today = date.today().isoformat()
    document.add_text(
        [f"Study: {study_name}  ·", f"Date: {today}  ·", f"Fingerprint: {compute_fingerprint(model)}"],
        is_bold=True,
    )
    direction = "Low" if model.settings.low_is_severe else "High"
    scores_summary = format_scores(model)
    document.add_text(
        f"{direction} is severe. {capitalize_first_letter(scores_summary)}.",
        SMALL_FONT_SIZE,
        PRINT_COLORS.muted,
    )
    document.add_bullets(
        [f"{condition}." for condition in list_validity_conditions(model)], PRINT_COLORS.error
    )
    if statistics.insecurity:
        document.add_text(
            f"{statistics.insecurity.describe_criterion()} {statistics.insecurity.describe_node(0)}"
        )
    ranges_table, is_truncated = _build_fitted_ranges_table(
        model, document.width, _MAX_RANGES_FRACTION * document.available_height
    )
    regions_height = document.available_height - _compute_table_height(ranges_table) - 85
    insecurity = statistics.insecurity
    if insecurity and insecurity.insecure_counts[0]:
        _add_insecure_regions(document, model, statistics, insecurity, regions_height)
    else:
        _add_severe_regions(document, model, statistics, regions_height)
    document.add_heading("Valid only within what the learning states had", 20)
    document.add_prebuilt_table(ranges_table)
    truncation_note = "There is more under “Valid ranges”. " if is_truncated else ""
    document.add_text(
        f"{truncation_note}Outside these ranges, or in a topology that the study did not hold, the card says "
        "nothing. It tells what similar states showed: confirm a critical state by a power flow.",
        SMALL_FONT_SIZE,
        PRINT_COLORS.muted,
    )


def _compute_table_height(table: PdfTable) -> float:
    return table.header.height + sum(row.height for row in table.rows)


def _count_fitting_rows(table: PdfTable, available_height: float) -> int:
    """Return how many rows fit below the header in `available_height`; -1 if the header does not fit."""
    row_bottoms = accumulate(row.height for row in [table.header, *table.rows])
    return sum(bottom <= available_height for bottom in row_bottoms) - 1


def build_ranges_table(ranges: Sequence[tuple[str, str]], width: float) -> PdfTable:
    """Return a table of (attribute, range) pairs: two to a row, or three if that is 20 % shorter."""
    tables = []
    for pairs_per_row in (2, 3):
        cells = [cell for pair in ranges for cell in pair] + ["", ""] * (-len(ranges) % pairs_per_row)
        rows = [
            cells[start_index : start_index + 2 * pairs_per_row]
            for start_index in range(0, len(cells), 2 * pairs_per_row)
        ]
        columns = [PdfColumn("Attribute", 1.1), PdfColumn("Learned", 1)] * pairs_per_row
        tables.append(PdfTable(columns, rows, width))
    return min(
        tables, key=lambda table: _compute_table_height(table) * (1.25 if len(table.columns) > 4 else 1)
    )


def _build_fitted_ranges_table(
    model: SeverityModel, width: float, available_height: float
) -> tuple[PdfTable, bool]:
    """Return the table of valid ranges cut to `available_height`, and whether anything was omitted."""
    domains = list_split_domains(model)
    large_category_counts = {
        domain.name: len(domain.categories or ())
        for domain in domains
        if len(domain.categories or ()) > _MAX_CATEGORIES
    }
    ranges = [
        (
            domain.label,
            f"one of {large_category_counts[domain.name]:,} categories"
            if domain.name in large_category_counts
            else format_learned_range(domain),
        )
        for domain in domains
    ]
    table = build_ranges_table(ranges, width)
    fitting_row_count = _count_fitting_rows(table, available_height)
    is_truncated = fitting_row_count < len(table.rows)
    table.rows = table.rows[: max(fitting_row_count, 0)]
    return table, is_truncated or bool(large_category_counts)


def _add_insecure_regions(
    document: PdfDocument,
    model: SeverityModel,
    statistics: RegionStatistics,
    insecurity: InsecurityCounts,
    available_height: float,
) -> None:
    """Add the regions that hold an insecure state, highest share first, merged until they fit."""
    sign = get_severity_sign(model)
    get_fraction = insecurity.get_insecure_fraction

    def get_sort_key(region: Region) -> tuple[float, float]:
        return -get_fraction(region.node), -sign * region.estimate

    def get_merge_cost(node: int) -> float:
        return abs(get_fraction(node + 1) - get_fraction(int(model.tree.right[node])))

    regions = list_regions(model)
    insecure_regions = [region for region in regions if insecurity.insecure_counts[region.node]]
    merged_regions = iter_merged_regions(model, insecure_regions, get_merge_cost)
    table, listed_numbers = _fit_region_table(
        model, statistics, merged_regions, get_sort_key, document.width, available_height
    )
    document.add_heading("Regions with insecure states, highest share first")
    document.add_prebuilt_table(table)
    omitted_nodes = [region.node for region in regions if region.number not in listed_numbers]
    if not omitted_nodes:
        return
    message = f"Not on this card: {format_count(len(omitted_nodes), 'region')}, listed under “Rules”. "
    if omitted_count := insecurity.insecure_counts[omitted_nodes].sum():
        max_fraction = max(get_fraction(node) for node in omitted_nodes if insecurity.insecure_counts[node])
        message += (
            f"They hold {math.ceil(omitted_count):,} of the {insecurity.insecure_counts[0]:,.0f} insecure "
            f"states; the highest share in one of them is {format_share(max_fraction)}."
        )
    else:
        message += "No state of the study was found insecure there, which is not a verdict on a new state."
    document.add_text(
        message, SMALL_FONT_SIZE, PRINT_COLORS.error if omitted_count else PRINT_COLORS.foreground
    )


def _fit_region_table(
    model: SeverityModel,
    statistics: RegionStatistics,
    merged_regions: Iterable[list[Region]],
    get_sort_key: Callable[[Region], tuple[float, float]],
    width: float,
    available_height: float,
) -> tuple[PdfTable, set[int]]:
    """Return a table of the first list in `merged_regions` that fits, and the region numbers in it.

    If none fits, the last list is cut.
    """
    table_height = available_height - 85  # for the heading and the note on omitted regions

    def build_table(rows: list[Region]) -> PdfTable:
        return build_region_table(model, statistics, sorted(rows, key=get_sort_key)[:_MAX_REGIONS], width)

    for rows in merged_regions:
        if len(rows) <= _MAX_REGIONS and _count_fitting_rows(build_table(rows), table_height) == len(rows):
            break
    table = build_table(rows)
    table.rows = table.rows[: max(_count_fitting_rows(table, table_height), 1)]
    listed_numbers = {
        region.number + offset
        for region in sorted(rows, key=get_sort_key)[: len(table.rows)]
        for offset in range(region.leaf_count)
    }
    return table, listed_numbers


def _add_severe_regions(
    document: PdfDocument, model: SeverityModel, statistics: RegionStatistics, available_height: float
) -> None:
    """Add the regions that have a collapse warning or are worse than the root mean, merged until they fit."""
    sign = get_severity_sign(model)
    formatter = model.formatter
    get_worst = partial(max, key=lambda value: sign * value)

    def get_sort_key(region: Region) -> tuple[float, float]:
        return not region.has_collapse_warning, -sign * region.estimate

    regions = sorted(list_regions(model), key=get_sort_key)
    severe_regions = [
        region
        for region in regions
        if region.has_collapse_warning or sign * region.estimate > sign * model.tree["mean"][0]
    ]
    merged_regions = iter_merged_regions(model, severe_regions or regions[:1], model.tree["gain"].item)
    table, listed_numbers = _fit_region_table(
        model, statistics, merged_regions, get_sort_key, document.width, available_height
    )
    heading = "Severe regions, worst first"
    if regions[0].has_collapse_warning:
        heading += "; possible collapses lead"
    document.add_heading(heading)
    document.add_prebuilt_table(table)
    if omitted_regions := [region for region in regions if region.number not in listed_numbers]:
        message = f"Not on this card: {format_count(len(omitted_regions), 'region')}, listed under “Rules”. "
        message += (
            f"Their worst estimate is {formatter(get_worst(region.estimate for region in omitted_regions))}"
        )
        if model.settings.coverage:
            bound_name = get_severe_bound_column(model)
            worst_bound = get_worst(getattr(region, bound_name) for region in omitted_regions)
            message += f", and their intervals reach {formatter(worst_bound)}"
        if collapse_region_count := sum(region.collapse_fraction > 0 for region in omitted_regions):
            message += f". Possible collapses occurred in {collapse_region_count:,} of them"
        document.add_text(f"{message}.", SMALL_FONT_SIZE)
