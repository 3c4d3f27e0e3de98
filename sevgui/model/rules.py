"""Split conditions and leaf rules, and their text in the tree diagram, the panels and the exports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.engine.tree import LEFT, RIGHT, Tree
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import append_unit, format_exact

ROOT_RULE_TEXT = "all states"


@dataclass(frozen=True)
class SplitCondition:
    """A condition on one attribute: `low ≤ value < high`, or membership of `categories`."""

    domain: AttributeDomain
    low: float = -np.inf
    high: float = np.inf
    categories: tuple[str, ...] = ()
    includes_missing: bool = False

    def intersect_with(self, descendant: SplitCondition) -> SplitCondition:
        """Return this condition narrowed by `descendant`, a condition on the same attribute further down the
        path.
        """
        low = max(self.low, descendant.low)
        high = min(self.high, descendant.high)
        return SplitCondition(
            self.domain,
            low,
            high,
            descendant.categories,
            self.includes_missing and descendant.includes_missing,
        )

    @property
    def is_missing_only(self) -> bool:
        """Whether only a missing value satisfies the condition."""
        return self.low == np.inf or (self.domain.is_categorical and not self.categories)

    @property
    def predicate_text(self) -> str:
        """The text after the attribute name, such as "< 120 MW". A two-sided range omits its lower bound."""
        if self.is_missing_only:
            return "is missing"
        if self.domain.is_categorical:
            text = (
                f"is one of {', '.join(self.categories)}"
                if self.categories[1:]
                else f"is {self.categories[0]}"
            )
        elif self.high < np.inf:
            text = append_unit(f"< {format_exact(self.high)}", self.domain.unit)
        elif self.low > -np.inf:
            text = append_unit(f"≥ {format_exact(self.low)}", self.domain.unit)
        else:
            text = "is not missing"
        return f"{text} or missing" if self.includes_missing else text

    def __str__(self) -> str:
        is_range = self.low > -np.inf and self.high < np.inf
        return (
            f"{format_exact(self.low) + ' ≤ ' if is_range else ''}{self.domain.label} {self.predicate_text}"
        )


def get_branch_condition(
    tree: Tree, domains: Sequence[AttributeDomain], node: int, is_left: bool = True
) -> SplitCondition:
    """Return the condition for the left ("yes") or right ("no") branch of `node`."""
    split = tree.nodes[node]
    side = LEFT if is_left else RIGHT
    domain = domains[split["attribute"]]
    includes_missing = bool(split["blank_side"] == side)
    if domain.categories is not None:
        node_categories = tree.get_categories(node)
        categories = tuple(
            domain.categories[code] for code in node_categories["code"][node_categories["side"] == side]
        )
        return SplitCondition(domain, categories=categories, includes_missing=includes_missing)
    threshold = float(split["threshold"])
    return SplitCondition(
        domain, *((-np.inf, threshold) if is_left else (threshold, np.inf)), includes_missing=includes_missing
    )


def list_path_conditions(tree: Tree, domains: Sequence[AttributeDomain], node: int) -> list[SplitCondition]:
    """Return the condition of each branch from the root to `node`, without merging."""
    return [_get_incoming_condition(tree, domains, child) for child in tree.get_path(node)[1:]]


def merge_path_conditions(tree: Tree, domains: Sequence[AttributeDomain], node: int) -> list[SplitCondition]:
    """Return one merged condition for each attribute on the path to `node`."""
    conditions_by_name: dict[str, SplitCondition] = {}
    for condition in list_path_conditions(tree, domains, node):
        conditions_by_name = _merge_condition(conditions_by_name, condition)
    return list(conditions_by_name.values())


def iter_leaf_conditions(
    tree: Tree, domains: Sequence[AttributeDomain], alpha: float
) -> Iterator[list[SplitCondition]]:
    """Yield the merged conditions of each leaf at `alpha`, from left to right, in one traversal."""
    has_split = tree.has_split(alpha)
    conditions_by_depth: list[dict[str, SplitCondition]] = []
    for node in np.flatnonzero(tree.is_visible(alpha)).tolist():
        del conditions_by_depth[tree.depth[node] :]
        conditions_by_depth.append(
            _merge_condition(conditions_by_depth[-1], _get_incoming_condition(tree, domains, node))
            if node
            else {}
        )
        if not has_split[node]:
            yield list(conditions_by_depth[-1].values())


def format_rule(conditions: Sequence[SplitCondition]) -> str:
    """Return `conditions` joined by "and", or ROOT_RULE_TEXT if there are none."""
    has_multiple = len(conditions) > 1
    texts = [
        f"({condition})"
        if has_multiple and condition.includes_missing and not condition.is_missing_only
        else str(condition)
        for condition in conditions
    ]
    return " and ".join(texts) or ROOT_RULE_TEXT


def _get_incoming_condition(tree: Tree, domains: Sequence[AttributeDomain], child: int) -> SplitCondition:
    """Return the condition of the branch from the parent of `child` to `child`."""
    parent = int(tree.parent[child])
    return get_branch_condition(tree, domains, parent, child == parent + 1)


def _merge_condition(
    conditions_by_name: dict[str, SplitCondition], condition: SplitCondition
) -> dict[str, SplitCondition]:
    name = condition.domain.name
    return conditions_by_name | {
        name: conditions_by_name[name].intersect_with(condition) if name in conditions_by_name else condition
    }
