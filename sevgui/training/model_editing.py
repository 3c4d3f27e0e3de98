"""Manual edits of a model's tree. Each returns a new model, or raises InputError if it is not possible."""

from collections.abc import Collection
from dataclasses import replace
from numbers import Real

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.engine import tree_editing
from sevgui.engine.builder import grow_trees, iter_best_splits
from sevgui.engine.parallel import get_thread_count
from sevgui.engine.presort import sort_states
from sevgui.engine.tree import LEAF, StopReason, Tree
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count
from sevgui.model.dataset import build_stopping_criteria
from sevgui.model.domains import UNKNOWN_CATEGORY, AttributeDomain
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.competitor_splits import presort_rows


def split_node(
    model: SeverityModel,
    node: int,
    attribute: str,
    threshold: float | None = None,
    categories: Collection[str] | None = None,
) -> SeverityModel:
    """Return a model in which the subtree of `node` is replaced by one split on `attribute`."""
    node = model.validate_node(node)
    subtree = build_manual_split(model, node, attribute, threshold, categories)
    return _replace_tree(model, tree_editing.graft_subtree(model.tree, node, subtree, model.alpha))


def build_manual_split(
    model: SeverityModel,
    node: int,
    attribute: str,
    threshold: float | None,
    categories: Collection[str] | None,
) -> Tree:
    """Return a three-node tree that splits `node` on `attribute`.

    With neither `threshold` nor `categories`, use the attribute's best split. Raise InputError if a side
    would have fewer than `min_leaf` states.
    """
    attribute_index = model.dataset.get_attribute_index(attribute)
    rows = model.fitted_tree.get_node_rows(node)
    domain = model.dataset.attributes[attribute_index]
    target = model.dataset.target.select_rows(rows)
    values = model.dataset.encode_attributes([attribute_index], rows)
    min_leaf = model.settings.min_leaf
    is_explicit = threshold is not None or categories is not None
    if not is_explicit:
        best_split = next(
            iter_best_splits(sort_states(values, np.array([domain.is_categorical])), target, min_leaf), None
        )
        if best_split is None:
            raise InputError(
                f'No test on "{attribute}" splits this node\'s {format_count(len(rows), "state")} into two '
                f"different regions of at least {min_leaf}."
            )
        threshold = float(best_split[0]["threshold"][0])
        goes_left = best_split[1]
    else:
        goes_left = _evaluate_split(domain, values[0], threshold, categories)
    is_present = ~np.isnan(values[0])
    if is_explicit and not 0 < np.count_nonzero(goes_left[is_present]) < np.count_nonzero(is_present):
        raise InputError(
            f"That test sends all of this node's states the same way{_format_value_range(domain, values[0])}."
        )
    subtree = tree_editing.build_stump(
        attribute_index, values[0], np.nan if threshold is None else threshold, goes_left, target, min_leaf
    )
    if (min_count := subtree["count"].min()) < min_leaf:
        raise InputError(
            f"That test leaves {format_count(min_count, 'state')} on one side; "
            f"the minimum leaf size is {min_leaf}."
        )
    return subtree


def _evaluate_split(
    domain: AttributeDomain, values: FloatArray, threshold: float | None, categories: Collection[str] | None
) -> BoolArray:
    """Validate the split against `domain`, and return a mask of the `values` that go to the "yes" branch."""
    if not domain.is_categorical:
        if categories is not None or not isinstance(threshold, Real) or not np.isfinite(float(threshold)):
            raise InputError(f'"{domain.name}" is a number, so its test needs a finite threshold.')
        return values < float(threshold)
    if categories is None or threshold is not None:
        raise InputError(
            f'"{domain.name}" is categorical: give the categories that answer "yes", not a threshold.'
        )
    categories = [categories] if isinstance(categories, str) else list(categories)
    if not categories:
        raise InputError(f'Choose the categories of "{domain.name}" that answer "yes".')
    for category in categories:
        if domain.encode_category(category) == UNKNOWN_CATEGORY:
            hint = format_suggestion(str(category), domain.categories or ())
            raise InputError(f'"{domain.name}" is never "{category}" in the learning set.{hint}')
        if domain.encode_category(category) not in values:
            raise InputError(f'"{domain.name}" is never "{category}" in this node\'s learning states.')
    return np.isin(values, list(map(domain.encode_category, categories)))


def _format_value_range(domain: AttributeDomain, values: FloatArray) -> str:
    """Return an error-message suffix that gives the range of numeric `values`, or ""."""
    if domain.is_categorical or np.isnan(values).all():
        return ""
    range_text = domain.formatter.format_range(np.nanmin(values), np.nanmax(values))
    return f': here "{domain.label}" runs from {range_text}'


def prune_subtree(model: SeverityModel, node: int) -> SeverityModel:
    """Return a model in which `node` is a leaf."""
    node = model.validate_node(node)
    if model.get_region_number(node):
        raise InputError("This node is a leaf already.")
    return _replace_tree(
        model,
        tree_editing.graft_subtree(model.tree, node, tree_editing.build_leaf(model.tree, node), model.alpha),
    )


def grow_subtree(
    model: SeverityModel, node: int, progress: ProgressCallback = ignore_progress
) -> SeverityModel:
    """Return a model with the subtree of `node` regrown.

    Manual splits in it stay, and growth continues below them.
    """
    node = model.validate_node(node)
    tree = model.tree
    is_pinned = tree_editing.find_pinned_nodes(model.tree)
    subtree_roots = [
        descendant
        for descendant in range(node, tree.subtree_end[node])
        if not is_pinned[descendant] and (descendant == node or is_pinned[tree.parent[descendant]])
    ]
    subtrees = {
        subtree_root: _fit_subtree(
            model,
            subtree_root,
            scale_progress(progress, root_index / len(subtree_roots), (root_index + 1) / len(subtree_roots)),
        )
        for root_index, subtree_root in enumerate(subtree_roots)
    }
    if all(len(subtree) == 1 for subtree in subtrees.values()):
        reasons = dict.fromkeys(
            format_stop_reason(subtree, 0, model.settings) for subtree in subtrees.values()
        )
        subject = "No node below your test can" if is_pinned[node] else "This node can't"
        raise InputError(f"{subject} grow: {'; '.join(list(reasons)[:2])}.")
    for subtree_root in reversed(subtree_roots):  # grafting renumbers the later nodes
        tree = tree_editing.graft_subtree(tree, subtree_root, subtrees[subtree_root], model.alpha)
    return _replace_tree(model, tree)


def _fit_subtree(model: SeverityModel, node: int, progress: ProgressCallback) -> Tree:
    """Grow a tree on the learning states of `node`, with its alphas rescaled to the whole tree."""
    tree = model.tree
    rows = model.fitted_tree.get_node_rows(node)
    settings = model.settings
    stopping_criteria = build_stopping_criteria(settings)
    if settings.max_depth is not None:
        stopping_criteria = replace(
            stopping_criteria, max_depth=max(settings.max_depth - int(tree.depth[node]), 0)
        )
    sorted_states = presort_rows(model.dataset, rows, scale_progress(progress, 0, 0.3))
    target = model.dataset.target.select_rows(rows)
    (subtree,) = grow_trees(
        sorted_states,
        target,
        [np.arange(len(rows))],
        stopping_criteria,
        get_thread_count(),
        scale_progress(progress, 0.3, 1.0),
    )
    if len(subtree) > 1:
        alpha = subtree["alpha"]
        alpha *= subtree["weight"][0] / tree["weight"][0]
        # Keep the first split visible, and every split that would be visible at `model.chosen_alpha`.
        is_visible = (alpha > model.chosen_alpha) | (alpha == alpha[0])
        alpha[is_visible] = tree_editing.clamp_alphas_above(alpha[is_visible], model.alpha)
        subtree["stop"][0] = StopReason.BY_USER  # marks the tree as edited
    return subtree


def format_stop_reason(tree: Tree, node: int, settings: Settings) -> str:
    """Return a clause that says why `node` is a leaf."""
    if tree["attribute"][node] != LEAF:
        return "it was pruned, as the tests below it gain too little for a tree of this size"
    return {
        StopReason.TOO_FEW_STATES: f"it has too few states for two regions of {settings.min_leaf}",
        StopReason.SMALL_VARIANCE: f"its variance is small enough (std ≤ {settings.stop_std:g})"
        if tree["squares"][node]
        else "its states all have the same severity",
        StopReason.MAX_DEPTH: f"it has reached the maximum depth, {settings.max_depth}",
        StopReason.NOT_SIGNIFICANT: (
            f"no test is significant (p = {tree['p_value'][node]:.2g}, above {settings.significance:g})"
        ),
        StopReason.BY_USER: "your edit ends here",
    }.get(StopReason(tree["stop"][node]), "no test on these attributes reduces its variance")


def _replace_tree(model: SeverityModel, tree: Tree) -> SeverityModel:
    return replace(model, fitted_tree=FittedTree(model.dataset, tree, model.fitted_tree.fold_trees))
