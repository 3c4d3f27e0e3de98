"""The table of warning rules.

Each rule is data: a stable code, the parameters of its condition, and its message. The batch predictor, the
single-state predictor, the refined estimate and the exported module evaluate these rules and define none.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from functools import cached_property

from sevgui.model.domains import UNKNOWN_CATEGORY, AttributeDomain
from sevgui.model.number_formatting import format_percent

RANGE_TOLERANCE = 0.1  # fraction of the learned range by which an attribute that no split uses may exceed it
MIN_COLLAPSE_FRACTION = 0.01  # of a region's states, for a warning
WARNING_SEPARATOR = "; "


class WarningKind(Enum):
    """The kinds of warning, most serious first."""

    DOES_NOT_APPLY = auto()
    COLLAPSE = auto()
    OUT_OF_DOMAIN = auto()


class WarningCode(StrEnum):
    """The condition of a rule. The values appear in exported modules and must never change."""

    PRIOR_OUTAGE = "prior_outage"  # the value matches `category`
    CATEGORY_COLLAPSE = "category_collapse"  # the value matches `category`
    REGION_COLLAPSE = "region_collapse"  # `fraction` is the highest collapse risk of the leaves reached
    NOT_A_NUMBER = "not_a_number"  # text in a numeric attribute; an error if a split uses the attribute
    OUT_OF_RANGE = "out_of_range"  # the value is outside `valid_range`, and matches no rule's `category`
    UNKNOWN_CATEGORY = "unknown_category"  # the category was not learned, and is no rule's `category`
    MISSING_VALUE = "missing_value"  # a missing value followed both branches of a split
    UNSEEN_CATEGORY = "unseen_category"  # a learned category followed both branches of a split
    OUTSIDE_FILTER = "outside_filter"  # the state fails the filter `filter_text`


# Warnings are listed by this priority, then by the position of their attribute or filter.
_KIND_AND_PRIORITY = {
    WarningCode.PRIOR_OUTAGE: (WarningKind.DOES_NOT_APPLY, 0),
    WarningCode.CATEGORY_COLLAPSE: (WarningKind.COLLAPSE, 1),
    WarningCode.REGION_COLLAPSE: (WarningKind.COLLAPSE, 2),
    WarningCode.NOT_A_NUMBER: (WarningKind.OUT_OF_DOMAIN, 3),
    WarningCode.OUT_OF_RANGE: (WarningKind.OUT_OF_DOMAIN, 3),
    WarningCode.UNKNOWN_CATEGORY: (WarningKind.OUT_OF_DOMAIN, 3),
    WarningCode.MISSING_VALUE: (WarningKind.OUT_OF_DOMAIN, 4),
    WarningCode.UNSEEN_CATEGORY: (WarningKind.OUT_OF_DOMAIN, 4),
    WarningCode.OUTSIDE_FILTER: (WarningKind.OUT_OF_DOMAIN, 5),
}


@dataclass(frozen=True, eq=False)
class WarningRule:
    """One warning and its condition. `WarningCode` documents the parameters that each code uses."""

    code: WarningCode
    message: str
    attribute: str = ""
    position: int = 0  # of the attribute or filter
    category: str | None = None
    valid_range: tuple[float, float] | None = None
    fraction: float | None = None
    filter_text: str | None = None

    @cached_property
    def kind(self) -> WarningKind:
        return _KIND_AND_PRIORITY[self.code][0]

    @cached_property
    def sort_key(self) -> tuple[int, int]:
        """A key that sorts the most serious warning first."""
        return _KIND_AND_PRIORITY[self.code][1], self.position

    @cached_property
    def category_domain(self) -> AttributeDomain:
        """A domain that encodes every spelling of `category` as 0."""
        assert self.category is not None
        return AttributeDomain(self.attribute, (self.category,))


@dataclass(frozen=True, eq=False)
class AttributeRules:
    """The rules of one attribute. A rule that cannot apply to it is None."""

    domain: AttributeDomain
    category_rules: tuple[WarningRule, ...]  # a match suppresses `out_of_domain`
    out_of_domain: WarningRule
    not_a_number: WarningRule | None = None
    missing_value: WarningRule | None = None
    unseen_category: WarningRule | None = None

    @property
    def valid_encoded_range(self) -> tuple[float, float]:
        """The range of encoded values that does not trigger `out_of_domain`."""
        return self.out_of_domain.valid_range or (UNKNOWN_CATEGORY + 1, math.inf)

    def list_rules(self) -> list[WarningRule]:
        optional_rules = (self.not_a_number, self.missing_value, self.unseen_category)
        return [*self.category_rules, self.out_of_domain, *filter(None, optional_rules)]


@dataclass(frozen=True, eq=False)
class WarningRuleTable:
    """All warning rules of one model, indexed by what triggers them."""

    by_attribute: Mapping[str, AttributeRules]
    by_collapse_risk: Mapping[float, WarningRule]
    by_filter: Mapping[str, WarningRule]

    def list_rules(self) -> list[WarningRule]:
        """Return every rule, most serious first."""
        rules = [rule for entry in self.by_attribute.values() for rule in entry.list_rules()]
        rules += [*self.by_collapse_risk.values(), *self.by_filter.values()]
        return sorted(rules, key=lambda rule: rule.sort_key)


def format_category_collapse(name: str, category: str, fraction: float) -> str:
    percent = format_percent(fraction)
    return f'Possible collapse: {percent} of the states where "{name}" is {category} had no result'


def format_region_collapse(fraction: float) -> str:
    return f"Possible collapse: {format_percent(fraction)} of the states in this region had no result"


def build_attribute_rules(
    domain: AttributeDomain,
    position: int,
    prior_outage: tuple[str, str] | None,
    collapse_categories: Iterable[tuple[str, str, float]],
) -> AttributeRules:
    """Return the rules of `domain` for a tree that does not split on it.

    `prior_outage` is (attribute, category), and each of `collapse_categories` adds the collapse fraction.
    """
    name = domain.name
    category_rules = []
    if prior_outage and prior_outage[0] == name:
        category = prior_outage[1]
        message = f'Does not apply: prior outage, "{name}" is {category}'
        category_rules.append(WarningRule(WarningCode.PRIOR_OUTAGE, message, name, position, category))
    for attribute, category, fraction in collapse_categories:
        if attribute == name:
            message = format_category_collapse(name, category, fraction)
            rule = WarningRule(WarningCode.CATEGORY_COLLAPSE, message, name, position, category)
            category_rules.append(rule)
    if domain.is_categorical:
        message = f'"{name}" has a status that no learning state had'
        unknown_category = WarningRule(WarningCode.UNKNOWN_CATEGORY, message, name, position)
        return AttributeRules(domain, tuple(category_rules), unknown_category)
    tolerance = RANGE_TOLERANCE * domain.high - RANGE_TOLERANCE * domain.low  # high - low could overflow
    valid_range = (domain.low - tolerance, domain.high + tolerance)
    message = f'"{name}" is far outside the learned range ({domain.range_text})'
    out_of_range = WarningRule(WarningCode.OUT_OF_RANGE, message, name, position, valid_range=valid_range)
    not_a_number = WarningRule(WarningCode.NOT_A_NUMBER, f'"{name}" is not a number', name, position)
    return AttributeRules(domain, tuple(category_rules), out_of_range, not_a_number)


def build_rule_table(
    attribute_rules: Mapping[str, AttributeRules],
    split_names: Iterable[str],
    collapse_risks: Iterable[float],
    filters: Sequence[str],
) -> WarningRuleTable:
    """Return the rules of a tree that splits on `split_names` and whose leaves have `collapse_risks`."""
    split_rules = {name: _build_split_attribute_rules(attribute_rules[name]) for name in split_names}
    collapse_rules = {
        risk: WarningRule(WarningCode.REGION_COLLAPSE, format_region_collapse(risk), fraction=risk)
        for risk in sorted(set(collapse_risks) - {0.0})
    }
    filter_rules = {
        text: WarningRule(
            WarningCode.OUTSIDE_FILTER, f"Outside the study's filter {text}", position=index, filter_text=text
        )
        for index, text in enumerate(filters)
    }
    return WarningRuleTable({**attribute_rules, **split_rules}, collapse_rules, filter_rules)


def _build_split_attribute_rules(rules: AttributeRules) -> AttributeRules:
    """Return `rules` for a tree that splits on the attribute: no range tolerance, and rules for forks."""
    domain = rules.domain
    name = domain.name
    position = rules.out_of_domain.position
    message = f'"{name}" is missing, so both branches count'
    missing_value = WarningRule(WarningCode.MISSING_VALUE, message, name, position)
    if domain.is_categorical:
        message = f'"{name}" has a status that this part of the tree never saw, so both branches count'
        unseen_category = WarningRule(WarningCode.UNSEEN_CATEGORY, message, name, position)
        return replace(rules, missing_value=missing_value, unseen_category=unseen_category)
    message = f'"{name}" is outside the learned range ({domain.range_text})'
    out_of_range = replace(rules.out_of_domain, message=message, valid_range=(domain.low, domain.high))
    return replace(rules, out_of_domain=out_of_range, not_a_number=None, missing_value=missing_value)
