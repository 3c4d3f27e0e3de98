"""Bar chart of all contingencies' estimates and prediction intervals for one state."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PySide6.QtGui import QColor

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.assessment.ranking import ContingencyRanking, RankingEntry
from sevgui.assessment.security.verdicts import Verdict
from sevgui.plotting.chart_helpers import elide_middle
from sevgui.plotting.chart_rendering import DrawCallback
from sevgui.plotting.colors import ThemeColors, blend_colors

VERDICT_SYMBOLS = {
    Verdict.SECURE: "✓",
    Verdict.UNCERTAIN: "?",
    Verdict.INSECURE: "✕",
    Verdict.NOT_ASSESSED: "–",
}


def get_verdict_color(verdict: Verdict, colors: ThemeColors) -> QColor:
    color_by_verdict = {
        Verdict.SECURE: colors.success,
        Verdict.UNCERTAIN: colors.warning,
        Verdict.INSECURE: colors.error,
    }
    return color_by_verdict.get(verdict, colors.muted)


def get_bar_color(entry: RankingEntry, colors: ThemeColors) -> QColor:
    """Return the error color for a possible collapse, else the accent color, lighter with a warning."""
    base_color = colors.error if entry.may_collapse else colors.accent
    return blend_colors(
        base_color, colors.background, 0.72 if entry.warnings and not entry.may_collapse else 0.42
    )


def build_ranking_chart(ranking: ContingencyRanking) -> DrawCallback:
    """Return a bar chart of `ranking`. Allow 22 points of height per contingency and 70 per unit."""

    def draw_chart(figure: Figure, colors: ThemeColors) -> None:
        sections = ranking.group_into_sections()
        heights = [len(entries) + 0.4 for _, entries in sections]
        panels = figure.subplots(len(sections), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, entries) in zip(panels, sections, strict=True):
            _draw_section(axes, entries, colors)
            axes.set_title(title)
        legend_handles = {
            name: handle
            for axes in panels
            for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if legend_handles:
            figure.legend(
                list(legend_handles.values()), list(legend_handles), loc="outside upper left", ncols=3
            )

    return draw_chart


def _draw_section(axes: Axes, entries: list[RankingEntry], colors: ThemeColors) -> None:
    for row_index, entry in enumerate(entries):
        refined, low, high = entry.refined_values
        if entry.is_applicable:
            label = "tree, warned" if entry.warnings else "tree"
            if entry.may_collapse:
                label = "possible collapse"
            axes.barh(row_index, entry.estimate, 0.66, color=get_bar_color(entry, colors).name(), label=label)
            interval_y = row_index - 0.14 if math.isfinite(refined) else row_index
            axes.plot(
                [entry.low, entry.high],
                [interval_y, interval_y],
                "|-",
                color=colors.foreground.name(),
                lw=1,
                ms=5,
            )
        if math.isfinite(refined):
            axes.plot([low, high], [row_index + 0.18] * 2, color=colors.success.name(), lw=1.4)
            axes.plot(refined, row_index + 0.18, "D", color=colors.success.name(), ms=4, label="refined")
        text_color = (
            get_verdict_color(entry.security_result.verdict, colors)
            if entry.security_result
            else colors.foreground
        )
        label_transform = axes.get_yaxis_transform()
        axes.text(
            1.02,
            row_index,
            _format_entry_values(entry),
            transform=label_transform,
            va="center",
            color=text_color.name(),
        )
    axes.set_yticks(
        range(len(entries)),
        [elide_middle(get_contingency_name(entry.model.severity), 36) for entry in entries],
    )
    axes.tick_params(axis="y", length=0, labelcolor=colors.foreground.name())
    axes.set_ylim(len(entries) - 0.4, -0.6)
    if entries[0].is_applicable:
        axes.set_xlabel(f"Severity ({entries[0].scale})")
        axes.grid(axis="x")
    else:
        axes.set_xticks([])


def _format_entry_values(entry: RankingEntry) -> str:
    """Return the label beside a bar: the estimate, refined estimate and verdict."""
    if not entry.is_applicable:
        return str(Verdict.DOES_NOT_APPLY)
    formatter = entry.model.formatter
    labels = [formatter(entry.estimate)]
    if math.isfinite(refined := entry.refined_values[0]):
        disagreement_note = " (disagrees)" if entry.disagrees else ""
        labels.append(f"refined {formatter.format_without_unit(refined)}{disagreement_note}")
    if entry.security_result:
        labels.append(str(entry.security_result.verdict))
    return " · ".join(labels)
