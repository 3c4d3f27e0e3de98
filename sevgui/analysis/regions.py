"""A tree's regions (leaves) with their conditions, and the limits within which the estimates are valid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sevgui.model import warning_rules
from sevgui.model.domains import AttributeDomain
from sevgui.model.rules import SplitCondition, format_rule, iter_leaf_conditions
from sevgui.model.severity_model import SeverityModel


@dataclass(frozen=True)
class Region:
    """One leaf, or several merged adjacent leaves, with its rule and statistics."""

    number: int
    conditions: list[SplitCondition]
    estimate: float
    low: float
    high: float
    std: float
    count: int
    collapse_fraction: float  # fraction of its states that had no result
    has_collapse_warning: bool  # every state here gets a collapse warning
    node: int
    leaf_count: int = 1  # above 1 for merged regions, numbered consecutively from `number`

    @property
    def number_label(self) -> str:
        """The region number, or the range of numbers of a merged region."""
        if self.leaf_count == 1:
            return f"{self.number:,}"
        return f"{self.number:,}–{self.number + self.leaf_count - 1:,}"

    @property
    def rule_lines(self) -> list[str]:
        """The rule as text, one condition per line."""
        if not self.conditions[1:]:
            return [format_rule(self.conditions)]
        texts = [
            f"({condition})"
            if condition.includes_missing and not condition.is_missing_only
            else str(condition)
            for condition in self.conditions
        ]
        return [texts[0], *(f"and {text}" for text in texts[1:])]


def list_regions(model: SeverityModel) -> list[Region]:
    """Return the model's regions from left to right, numbered from 1."""
    tree = model.tree
    conditions_by_leaf = iter_leaf_conditions(model.tree, model.dataset.attributes, model.alpha)
    return [
        Region(
            number,
            conditions,
            float(tree["mean"][node]),
            float(model.bounds[0, node]),
            float(model.bounds[1, node]),
            float(tree.std[node]),
            int(tree["count"][node]),
            float(model.collapse_fraction[node]),
            bool(model.collapse_risk[node]),
            int(node),
        )
        for number, (node, conditions) in enumerate(zip(model.leaves, conditions_by_leaf, strict=True), 1)
    ]


def iter_merged_regions(
    model: SeverityModel, regions: list[Region], get_merge_cost: Callable[[int], float]
) -> Iterator[list[Region]]:
    """Yield `regions`, then ever shorter lists, each merging the siblings whose parent node costs least."""
    tree = model.tree
    regions_by_node = {region.node: region for region in regions}

    def can_merge_children(node: int) -> bool:
        yes_region = regions_by_node.get(node + 1)
        no_region = regions_by_node.get(int(tree.right[node]))
        return bool(
            node > 0
            and yes_region
            and no_region
            and yes_region.has_collapse_warning == no_region.has_collapse_warning
        )

    mergeable_nodes = set(filter(can_merge_children, tree.parent[list(regions_by_node)].tolist()))
    yield regions
    while mergeable_nodes:
        mergeable_nodes.remove(node := min(mergeable_nodes, key=get_merge_cost))
        yes_region = regions_by_node.pop(node + 1)
        no_region = regions_by_node.pop(int(tree.right[node]))
        regions_by_node[node] = replace(
            yes_region,
            conditions=model.get_node_conditions(node),
            estimate=float(tree["mean"][node]),
            low=min(yes_region.low, no_region.low),
            high=max(yes_region.high, no_region.high),
            std=float(tree.std[node]),
            count=yes_region.count + no_region.count,
            collapse_fraction=float(model.collapse_fraction[node]),
            node=node,
            leaf_count=yes_region.leaf_count + no_region.leaf_count,
        )
        mergeable_nodes.update(filter(can_merge_children, [int(tree.parent[node])]))
        yield list(regions_by_node.values())


def list_split_domains(model: SeverityModel) -> list[AttributeDomain]:
    """Return the domains of the attributes that the tree splits on, most important first."""
    split_names = {
        model.dataset.attributes[attribute_index].name for attribute_index in model.split_attributes
    }
    return [model.dataset.domains[name] for name in model.compute_importance().index if name in split_names]


def format_learned_range(domain: AttributeDomain) -> str:
    """Return the learned range or the list of learned categories of `domain`."""
    return domain.range_text if domain.categories is None else ", ".join(domain.categories)


def list_validity_conditions(model: SeverityModel) -> list[str]:
    """Return the conditions, other than the learned ranges, that limit where the estimates are valid."""
    dataset = model.dataset
    texts = (
        ['Does not apply with a prior outage: "{}" is {}'.format(*dataset.already_out_category)]
        if dataset.already_out_category
        else []
    )
    texts += [
        warning_rules.format_category_collapse(*collapse_category)
        for collapse_category in dataset.collapse_categories
    ]
    return texts + [f"Learned only from states where {text}" for text in dataset.pipeline.filters]
