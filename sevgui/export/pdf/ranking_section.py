"""The ranking section of the PDF report."""

import math
from dataclasses import replace
from functools import partial

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.contingency_statistics import compute_contingency_statistics
from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.ranking import ContingencyRanking, RankingEntry
from sevgui.assessment.security.coverage import describe_untrained
from sevgui.assessment.security.verdicts import BacktestCounts, describe_criterion
from sevgui.assessment.stale_margin import get_column_values, is_margin_stale
from sevgui.data.columns import format_category
from sevgui.export.pdf.chart_painting import paint_chart
from sevgui.export.pdf.document import SMALL_FONT_SIZE, PdfCell, PdfColumn, PdfDocument
from sevgui.export.request import ExportRequest
from sevgui.formatting import format_count
from sevgui.model.number_formatting import format_percent
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.ranking_chart import build_ranking_chart
from sevgui.progress import ProgressCallback
from sevgui.study.document import StudyDocument

_MAX_BARS = 32  # fits one page; the table lists all contingencies


def add_ranking_section(
    document: PdfDocument, title: str, request: ExportRequest, progress: ProgressCallback
) -> None:
    """Add a ranking for each of `request.states`, or statistics over the study's table if there are none."""
    document.add_section(title, 320 if request.states else 150)
    if untrained_text := describe_untrained(request.study):
        document.add_text(untrained_text)
    if not request.states:
        _add_contingency_statistics(document, request.study, progress)
        return
    ranker = ContingencyRanker(request.study, progress)
    assessment_settings = request.study.assessment_settings
    if ranker.has_criteria:
        backtest_counts = sum(ranker.run_backtests(progress).values(), BacktestCounts())
        document.add_text(f"{describe_criterion(ranker.classifiers, assessment_settings)} {backtest_counts}")
    for state_index, (name, state) in enumerate(request.states.items()):
        progress(state_index / len(request.states), "Ranking the contingencies")
        heading = name
        if is_margin_stale(state, ranker.margin_column):
            heading += " (its pre-contingency margin is stale)"
        _add_state_ranking(document, heading, ranker.rank_contingencies(state).with_refined_estimates())


def _add_state_ranking(document: PdfDocument, name: str, ranking: ContingencyRanking) -> None:
    charted_ranking = replace(ranking, entries=ranking.entries[:_MAX_BARS])
    height = min(
        22 * len(charted_ranking.entries) + 70 * len(charted_ranking.group_into_sections()) + 20,
        document.get_content_size(False)[1] - 70,
    )
    document.add_heading(name, height)
    document.add_drawing(height, partial(paint_chart, build_ranking_chart(charted_ranking)))
    has_refined = any(entry.refined for entry in ranking.entries)
    has_verdicts = any(entry.security_result for entry in ranking.entries)
    columns = [PdfColumn("Contingency", 1), PdfColumn("Tree"), PdfColumn("Interval")]
    if has_refined:
        columns.append(PdfColumn("Refined"))
    if has_verdicts:
        columns += [PdfColumn(ranking.margin_title), PdfColumn("Verdict")]
    for title, entries in ranking.group_into_sections():
        if title:
            document.add_heading(title)
        document.add_table(columns, [_build_entry_row(entry, has_refined, has_verdicts) for entry in entries])
        document.add_bullets(filter(None, map(_format_entry_notes, entries)))
    assignments = [
        f"{name} = {_format_value(value)};" for name, value in get_column_values(ranking.state).items()
    ]
    document.ensure_space(min(14 * len(assignments) / 4, 200))
    document.add_text(
        ["The state:", *assignments[:-1], *(assignment.rstrip(";") for assignment in assignments[-1:])],
        10,
        PRINT_COLORS.muted,
    )


def _format_value(value: float | str) -> str:
    return format_category(value) if isinstance(value, str) else f"{value:.10g}"


def _build_entry_row(entry: RankingEntry, has_refined: bool, has_verdicts: bool) -> list[PdfCell]:
    formatter = entry.model.formatter
    security_result = entry.security_result
    interval = formatter.format_range(entry.low, entry.high) if math.isfinite(entry.low) else "–"
    row: list[PdfCell] = [get_contingency_name(entry.model.severity), formatter(entry.estimate), interval]
    if has_refined:
        row.append(formatter(entry.refined_values[0]))
    if has_verdicts:
        row += (
            [formatter(security_result.post_margin), str(security_result.verdict)]
            if security_result
            else ["", ""]
        )
    return row


def _format_entry_notes(entry: RankingEntry) -> str:
    """Return the warnings and notes of `entry` after its contingency name, or "" if it has none."""
    messages = entry.notes
    if entry.refined and (reason := entry.refined.why_not_refined):
        messages.append(f"No refined figure: {reason[0].lower()}{reason[1:]}")
    text = " ".join(f"{message.rstrip('.')}." for message in messages)
    return text and f"{get_contingency_name(entry.model.severity)}: {text}"


def _add_contingency_statistics(
    document: PdfDocument, study: StudyDocument, progress: ProgressCallback
) -> None:
    state_count, statistics_by_scale = compute_contingency_statistics(study, progress)
    states_text = format_count(state_count, "state") + (
        " drawn from" if state_count < len(study.table) else " of"
    )
    document.add_text(
        f"The contingencies over the {states_text} the table, by their trees' estimates. "
        "In each state a possible "
        "collapse ranks first, and a contingency that does not apply is not counted. “May collapse” counts "
        "the states that had no result or no margin left, or that get a collapse warning; “Insecure” counts "
        "those whose true result fails the criterion."
    )
    for scale, ranked_statistics in statistics_by_scale.items():
        if len(statistics_by_scale) > 1:
            document.add_heading(f"Severities ({scale})")
        has_refined = any(statistics.model.refinement for statistics in ranked_statistics)
        titles = ["Ranks first in", "Applies to", "May collapse", "Insecure", "Mean", "Worst"]
        if has_refined:
            titles.append("Refined mean")
        rows = []
        for statistics in ranked_statistics:
            formatter = statistics.model.formatter
            row = [
                get_contingency_name(statistics.model.severity),
                format_percent(statistics.ranked_first_fraction),
                f"{statistics.applicable_count:,}",
                f"{statistics.collapse_count:,}",
                "–" if statistics.insecure_count is None else f"{statistics.insecure_count:,}",
                formatter(statistics.mean_estimate),
                formatter(statistics.worst_estimate),
            ]
            if has_refined:
                row.append(formatter(statistics.refined_mean))
            rows.append(row)
        document.add_table([PdfColumn("Contingency", 1), *map(PdfColumn, titles)], rows)
    document.add_text(
        "To rank them for one state, enter it or name it before exporting.",
        SMALL_FONT_SIZE,
        PRINT_COLORS.muted,
    )
