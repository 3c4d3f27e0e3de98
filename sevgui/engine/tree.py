"""The tree representation: flat arrays in preorder, so the left ("yes") child of a node is the next node."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.jit import jit_kernel

LEAF = -1
UNKNOWN_SIDE, LEFT, RIGHT = 0, 1, 2  # a split's side for a missing value or a category


class StopReason(IntEnum):
    """The reason why a node was not split."""

    NOT_STOPPED = 0
    TOO_FEW_STATES = 1
    SMALL_VARIANCE = 2
    MAX_DEPTH = 3
    NO_SPLIT = 4
    NOT_SIGNIFICANT = 5
    BY_USER = 6


NODE_DTYPE = np.dtype(
    [
        ("attribute", "i8"),  # LEAF if the node has no split
        ("threshold", "f8"),  # NaN for a categorical split; infinite for "is known"
        ("blank_side", "i8"),
        ("count", "i8"),
        ("weight", "f8"),
        ("mean", "f8"),
        ("squares", "f8"),  # weighted squared deviations from the mean
        ("squares_above", "f8"),  # the same, over the states above the mean
        ("gain", "f8"),  # the reduction in squares achieved by the split
        ("alpha", "f8"),  # the node is a leaf at this complexity and above
        ("stop", "i8"),
        ("by_user", "i8"),  # 1 for a user-defined split
        ("p_value", "f8"),  # set where the best split was not significant
    ]
)
# The categories seen by each categorical split, sorted by node and then by code.
CATEGORY_DTYPE = np.dtype([("node", "i8"), ("code", "i8"), ("side", "i8")])


@dataclass(frozen=True, eq=False)
class Tree:
    """An unpruned tree. A pruned size is a value of alpha, which only masks nodes."""

    nodes: np.ndarray
    categories: np.ndarray

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.nodes[field]

    @cached_property
    def _links(self) -> IntArray:
        return _compute_links(self["attribute"] != LEAF)

    @property
    def parent(self) -> IntArray:
        """The parent of each node; -1 for the root."""
        return np.asarray(self._links[0])

    @property
    def right(self) -> IntArray:
        """The right child of each node; 0 for a leaf."""
        return np.asarray(self._links[1])

    @property
    def depth(self) -> IntArray:
        return np.asarray(self._links[2])

    @property
    def subtree_end(self) -> IntArray:
        """The exclusive end index of each node's subtree, which starts at the node itself."""
        return np.asarray(self._links[3])

    @cached_property
    def std(self) -> FloatArray:
        return np.asarray(np.sqrt(self["squares"] / self["weight"]))

    @cached_property
    def category_offsets(self) -> IntArray:
        """The start of each node's records in `categories`, followed by the end of the last."""
        return np.searchsorted(self.categories["node"], np.arange(len(self) + 1))

    def get_categories(self, node: int) -> np.ndarray:
        """Return the category records of the split at `node`."""
        return self.categories[self.category_offsets[node] : self.category_offsets[node + 1]]

    def has_split(self, alpha: float) -> BoolArray:
        """Return a mask of the nodes that keep their split when pruned at `alpha`."""
        return np.asarray(self["alpha"] > alpha)

    def is_visible(self, alpha: float) -> BoolArray:
        """Return a mask of the nodes that remain in the tree pruned at `alpha`."""
        return np.asarray(np.append(self.has_split(alpha), True)[self.parent])

    def get_leaves(self, alpha: float) -> IntArray:
        """Return the leaves of the tree pruned at `alpha`, from left to right."""
        return np.flatnonzero(self.is_visible(alpha) & ~self.has_split(alpha))

    def map_to_pruned_leaves(self, alpha: float) -> IntArray:
        """Map each node pruned at `alpha` to the leaf that takes its states, and the others to themselves."""
        return np.maximum.accumulate(np.where(self.is_visible(alpha), np.arange(len(self)), 0))

    def is_valid(self, attribute_count: int) -> bool:
        """Return whether kernels can safely traverse the tree.

        They check no bounds, and study files are untrusted.
        """
        attribute = self["attribute"]
        has_split = self["attribute"] != LEAF
        category_nodes = self.categories["node"]
        open_slots = 1 + np.cumsum(np.where(has_split, 1, -1))
        if not len(self) or open_slots[-1] != 0 or (open_slots[:-1] <= 0).any():
            return False
        statistics = [self[field] for field in ("weight", "mean", "squares", "squares_above", "gain")]
        return bool(
            ((attribute >= LEAF) & (attribute < attribute_count)).all()
            and all(np.isfinite(statistic).all() for statistic in statistics)
            and ((self["weight"] > 0) & (self["count"] >= 0) & (self["squares_above"] >= 0)).all()
            and ((self["squares"] >= 0) & (self["gain"] >= 0)).all()
            and np.where(has_split, self["alpha"] > 0, self["alpha"] == 0).all()
            and (self["alpha"][1:] <= self["alpha"][self.parent[1:]]).all()
            and np.isin(self["blank_side"], (UNKNOWN_SIDE, LEFT, RIGHT)).all()
            and np.isin(self["stop"], list(StopReason)).all()
            and np.isin(self.categories["side"], (LEFT, RIGHT)).all()
            and ((category_nodes >= 0) & (category_nodes < len(self))).all()
            and (np.diff(category_nodes) >= 0).all()
        )

    def find_matching_node(self, node: int, other_tree: Tree, alpha: float = 0.0) -> int:
        """Return the node of `other_tree` on the same left/right path as `node`.

        The path stops early at a node that is a leaf at `alpha`.
        """
        matching_node = 0
        for child in self.get_path(node)[1:]:
            if other_tree["alpha"][matching_node] <= alpha:
                break
            matching_node = (
                matching_node + 1 if child == self.parent[child] + 1 else int(other_tree.right[matching_node])
            )
        return matching_node

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`, inclusive."""
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]


@jit_kernel
def _compute_links(has_split: BoolArray) -> IntArray:
    """Return the rows parent, right child, depth and subtree end for a preorder `has_split` mask."""
    links = np.zeros((4, len(has_split)), np.int64)
    parent = links[0]
    right = links[1]
    depth = links[2]
    subtree_end = links[3]
    parent[0] = -1
    for node in range(len(has_split) - 1, -1, -1):
        subtree_end[node] = node + 1
        if has_split[node]:
            right[node] = subtree_end[node + 1]
            subtree_end[node] = subtree_end[right[node]]
            parent[node + 1] = parent[right[node]] = node
    for node in range(1, len(has_split)):
        depth[node] = depth[parent[node]] + 1
    return links
