"""Text summaries of a model: its size, scores, settings and rules."""

import math
import re

from sevgui.analysis.regions import (
    format_learned_range,
    list_regions,
    list_split_domains,
    list_validity_conditions,
)
from sevgui.data.columns import split_unit
from sevgui.formatting import format_count
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.number_formatting import format_exact, format_percent
from sevgui.model.settings import PRUNING_METHODS, SETTING_SPECS
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import format_region_collapse


def get_contingency_name(severity: str) -> str:
    """Strip the prefix and unit from `severity`: "Severity: line 3-4 [MW]" gives "line 3-4"."""
    return re.sub(r"(?i)^severity\s*[:_-]\s*(?=\S)", "", split_unit(severity)[0])


def format_leaf_count(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"


def format_r2(r2: float) -> str:
    """Format `r2` without ever rounding it up to 1."""
    if math.isnan(r2):
        return "–"
    return f"{r2:z.2f}" if r2 < 0.99 else f"{math.floor(r2 * 10_000) / 10_000:.4f}"


def format_scores(model: SeverityModel) -> str:
    scores = model.scores
    if scores is None:
        return "not scored"
    score_texts = [
        f"RMSE {model.formatter(scores.rmse)}",
        f"MAE {model.formatter(scores.mae)}",
        f"R² {format_r2(scores.r2)}",
    ]
    if model.settings.coverage:
        score_texts.append(
            f"{format_percent(scores.coverage)} inside their "
            f"{format_percent(model.settings.coverage)} interval"
        )
    return f"on {scores.count:,} {scores.source}, {', '.join(score_texts)}"


def format_size_and_scores(model: SeverityModel) -> str:
    return f"{format_leaf_count(len(model.leaves))}; {format_scores(model)}"


def describe_partition(model: SeverityModel) -> str:
    """Describe how many learning states, attributes and test states the model used."""
    learning_count = len(model.dataset.learning_rows)
    test_count = len(model.dataset.test_rows)
    test_set_text = (
        f"kept {format_count(test_count, 'state')} aside as the test set" if test_count else "had no test set"
    )
    attributes_text = format_count(len(model.attributes), "attribute")
    return (
        f"It learned from {format_count(learning_count, 'state')} and {attributes_text}, and {test_set_text}."
    )


def format_setting(model: SeverityModel, name: str) -> str:
    """Return the display text of the model's setting called `name`."""
    value = getattr(model.settings, name)
    if value is None:
        return SETTING_SPECS[name].if_none
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "pruning":
        return PRUNING_METHODS[value]
    return format_exact(value) if isinstance(value, float) else str(value)


def format_rules(model: SeverityModel) -> str:
    """Return the plain-text report of the model's rules and validity limits."""
    formatter = model.formatter
    coverage = model.settings.coverage
    lines = [model.severity, format_size_and_scores(model), f"Fingerprint {compute_fingerprint(model)}"]
    for region in list_regions(model):
        interval_text = (
            f", {format_percent(coverage)} interval {formatter.format_range(region.low, region.high)}"
            if coverage
            else ""
        )
        first_line, *other_lines = region.rule_lines
        lines += [
            "",
            f"Region {region.number}: {formatter(region.estimate)}{interval_text}, "
            f"{format_count(region.count, 'state')}",
            f"  if {first_line}",
            *(f"  {line}" for line in other_lines),
        ]
        if region.collapse_fraction:
            lines.append(f"  {format_region_collapse(region.collapse_fraction)}")
    validity_lines = [
        *list_validity_conditions(model),
        *(f"{domain.label}: {format_learned_range(domain)}" for domain in list_split_domains(model)),
    ]
    if validity_lines:
        lines += [
            "",
            "The rules hold within what the learning states had",
            *(f"  {line}" for line in validity_lines),
        ]
    return "\n".join(lines) + "\n"
