"""The projection of a tree's regions and learning states onto two attributes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.tree import LEFT, Tree
from sevgui.errors import InputError
from sevgui.model.domains import AttributeDomain
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState

_MAX_CELLS_PER_AXIS = 300  # a finer grid would exceed the screen resolution
_MAX_CATEGORIES = 40


@dataclass(frozen=True, eq=False)
class MapAxis:
    """One axis of the map, divided into cells at the tree's thresholds. A category is located at its code."""

    domain: AttributeDomain
    edges: FloatArray
    values: FloatArray  # of the plotted states

    @property
    def cell_centers(self) -> FloatArray:
        return np.asarray(self.edges[:-1] / 2 + self.edges[1:] / 2)

    def find_cell_indices(self, values: FloatArray | float) -> IntArray:
        return np.asarray(np.searchsorted(self.edges[1:-1], values, "right"))


@dataclass(frozen=True, eq=False)
class RegionMap:
    """A 2-D map of regions.

    A tile is the set of cells that reach the same regions: one region, or several that differ on other
    attributes. `region_counts`, `node` and `estimate` are indexed by tile.
    """

    model: SeverityModel
    x_axis: MapAxis
    y_axis: MapAxis
    rows: IntArray  # table rows of the plotted states
    missing_count: int  # states omitted because of a missing value
    tile_by_cell: IntArray  # shape (x cells, y cells)
    region_counts: IntArray
    node: IntArray  # lowest common ancestor of the tile's regions
    # a single region's mean, else the mean estimate of the tile's states; NaN if it has none
    estimate: FloatArray

    def find_tile_index(self, x: float, y: float) -> int:
        return int(self.tile_by_cell[self.x_axis.find_cell_indices(x), self.y_axis.find_cell_indices(y)])


def rank_map_attributes(model: SeverityModel) -> list[str]:
    """Return the attribute names in the order to offer them as axes; the first two are the default.

    Attributes that the tree uses come first, numeric before categorical (which show less), each by
    importance.
    """
    domains = model.dataset.domains
    importance = model.compute_importance()
    return sorted(importance.index, key=lambda name: (not importance[name], domains[name].is_categorical))


def compute_region_map(
    model: SeverityModel,
    x_attribute: str,
    y_attribute: str,
    fixed_state: OperatingState | None = None,
    progress: ProgressCallback = ignore_progress,
) -> RegionMap:
    """Compute the map of `model` over `x_attribute` and `y_attribute`.

    `fixed_state` gives values of other attributes and so selects a slice. Splits on attributes that it lacks
    are followed down both branches.
    """
    if x_attribute == y_attribute:
        raise InputError("Choose two different attributes.")
    dataset = model.dataset
    tree = model.tree
    attribute_indices = [dataset.get_attribute_index(x_attribute), dataset.get_attribute_index(y_attribute)]
    edges = [_compute_cell_edges(model, attribute_index) for attribute_index in attribute_indices]
    cell_centers = [axis_edges[:-1] / 2 + axis_edges[1:] / 2 for axis_edges in edges]
    signature = np.zeros([len(centers) for centers in cell_centers], np.uint64)
    region_counts, first_nodes, last_leaves = np.zeros((3, *signature.shape), np.int64)
    leaf_hashes = np.random.default_rng(0).integers(2**63, size=len(tree), dtype=np.uint64)
    is_reached = np.zeros(len(tree), np.bool_)
    for leaf, cell_masks in _iter_reached_leaves(
        model, dict(zip(attribute_indices, cell_centers, strict=True)), fixed_state or {}
    ):
        progress(leaf / len(tree), "Laying out the regions")
        cell_selection = np.ix_(*cell_masks)
        is_reached[leaf] = True
        first_nodes[cell_selection] = np.where(
            region_counts[cell_selection], first_nodes[cell_selection], leaf
        )
        last_leaves[cell_selection] = leaf
        region_counts[cell_selection] += 1
        signature[cell_selection] += leaf_hashes[leaf]
    _, first_cells, tile_by_cell = np.unique(signature.ravel(), return_index=True, return_inverse=True)
    region_counts, first_nodes, last_leaves, tile_by_cell = (
        region_counts.flat[first_cells],
        first_nodes.flat[first_cells],
        last_leaves.flat[first_cells],
        tile_by_cell.reshape(region_counts.shape),
    )

    rows = dataset.learning_rows
    leaves = tree.map_to_pruned_leaves(model.alpha)[model.fitted_tree.get_unpruned_leaves(rows)]
    values = dataset.encode_attributes(attribute_indices, rows)
    is_missing = np.isnan(values).any(axis=0)
    is_plotted = is_reached[leaves] & ~is_missing
    x_axis, y_axis = (
        MapAxis(
            dataset.attributes[attribute_indices[axis_index]],
            edges[axis_index],
            values[axis_index, is_plotted],
        )
        for axis_index in (0, 1)
    )
    state_tiles = tile_by_cell[
        x_axis.find_cell_indices(x_axis.values), y_axis.find_cell_indices(y_axis.values)
    ]
    weight = dataset.target.weight[rows[is_plotted]]
    with np.errstate(invalid="ignore"):
        weighted_sums = np.bincount(state_tiles, weight * tree["mean"][leaves[is_plotted]], len(first_cells))
        estimate = np.where(
            region_counts == 1,
            tree["mean"][first_nodes],
            weighted_sums / np.bincount(state_tiles, weight, len(first_cells)),
        )
    while (needs_parent := tree.subtree_end[first_nodes] <= last_leaves).any():
        first_nodes[needs_parent] = tree.parent[first_nodes[needs_parent]]
    missing_count = int(np.count_nonzero(is_missing & is_reached[leaves]))
    return RegionMap(
        model,
        x_axis,
        y_axis,
        rows[is_plotted],
        missing_count,
        tile_by_cell,
        region_counts,
        first_nodes,
        estimate,
    )


def _compute_cell_edges(model: SeverityModel, attribute_index: int) -> FloatArray:
    """Return the cell edges of an axis. Raise InputError if it has too many categories or no values."""
    domain = model.dataset.attributes[attribute_index]
    tree = model.tree
    category_count = len(domain.categories or ())
    if category_count > _MAX_CATEGORIES:
        raise InputError(
            f'"{domain.name}" has {category_count:,} categories; a map has room for {_MAX_CATEGORIES}.'
        )
    if category_count:
        return np.arange(-0.5, category_count, dtype=np.float64)
    if np.isnan(domain.low):
        raise InputError(f'"{domain.name}" is missing in every learning state. Choose another attribute.')
    padding = 0.02 * (domain.high - domain.low) or 0.05 * abs(domain.low) or 0.5
    limits = domain.low - padding, domain.high + padding
    thresholds = np.unique(
        tree["threshold"][tree.has_split(model.alpha) & (tree["attribute"] == attribute_index)]
    )
    thresholds = thresholds[(limits[0] < thresholds) & (thresholds < limits[1])]
    if len(thresholds) >= _MAX_CELLS_PER_AXIS:
        return np.linspace(*limits, _MAX_CELLS_PER_AXIS + 1, dtype=np.float64)
    return np.array([limits[0], *thresholds, limits[1]], np.float64)


def _iter_reached_leaves(
    model: SeverityModel, cell_centers: dict[int, FloatArray], fixed_state: OperatingState
) -> Iterator[tuple[int, list[BoolArray]]]:
    """Yield each leaf that appears on the map, from left to right, with its cell mask for each axis."""
    tree = model.tree
    has_split = model.tree.has_split(model.alpha)
    axis_attributes = list(cell_centers)
    split_domains = {
        attribute_index: model.dataset.attributes[attribute_index]
        for attribute_index in model.split_attributes.tolist()
    }
    fixed_values = {
        attribute_index: domain.encode_column(pd.Series([fixed_state[domain.name]], name=domain.name))
        for attribute_index, domain in split_domains.items()
        if domain.name in fixed_state
    }
    stack = [(0, [np.ones(len(centers), np.bool_) for centers in cell_centers.values()])]
    while stack:
        node, cell_masks = stack.pop()
        if not has_split[node]:
            yield node, cell_masks
            continue
        attribute_index = int(tree["attribute"][node])
        values = cell_centers.get(attribute_index, fixed_values.get(attribute_index, np.array([np.nan])))
        for child, is_excluded in zip(
            (int(tree.right[node]), node + 1), _evaluate_split(tree, node, values), strict=True
        ):
            child_masks = [
                mask & ~is_excluded if axis_attribute == attribute_index else mask
                for axis_attribute, mask in zip(axis_attributes, cell_masks, strict=True)
            ]
            if all(mask.any() for mask in child_masks) and not is_excluded.all():
                stack.append((child, child_masks))


def _evaluate_split(tree: Tree, node: int, values: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Return the masks of `values` that take the "yes" and the "no" branch.

    An unknown value takes neither.
    """
    threshold = tree["threshold"][node]
    node_categories = tree.get_categories(node)
    if np.isnan(threshold):
        is_yes = node_categories["side"] == LEFT
        codes = node_categories["code"]
        return np.isin(values, codes[is_yes]), np.isin(values, codes[~is_yes])
    return values < threshold, values >= threshold
