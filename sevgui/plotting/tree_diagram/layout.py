"""Positions of the node boxes. Boxes never overlap, and a parent is centered between its children."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.tree import Tree

BOX_WIDTH = 164.0
BOX_HEIGHT = 92.0
COLUMN_PITCH = BOX_WIDTH + 12
ROW_PITCH = BOX_HEIGHT + 36
BADGE_MARGIN = 14.0  # below the lowest boxes


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """The visible nodes of a tree and the positions of their boxes, in points."""

    nodes: IntArray  # visible nodes, in preorder
    x: FloatArray  # top left corner of each box
    y: FloatArray

    @property
    def size(self) -> tuple[float, float]:
        return float(self.x.max()) + BOX_WIDTH, float(self.y.max()) + BOX_HEIGHT + BADGE_MARGIN

    def find_box_index(self, node: int) -> int | None:
        """Return the index of `node` in `nodes`, or None if it is not visible."""
        box_index = int(np.searchsorted(self.nodes, node))
        return box_index if box_index < len(self.nodes) and self.nodes[box_index] == node else None


def compute_layout(
    tree: Tree, alpha: float, folded_nodes: Set[int] = frozenset(), root: int = 0
) -> TreeLayout:
    """Lay out the subtree at `root`, pruned at `alpha`, hiding the descendants of `folded_nodes`."""
    nodes = _find_visible_nodes(tree, alpha, folded_nodes, root)
    is_expanded = tree.has_split(alpha)
    is_expanded[list(folded_nodes)] = False
    # Bottom-up: move sibling subtrees together until their contours touch.
    contours: list[FloatArray] = []  # left and right edge per level, relative to the subtree's root
    offsets = {root: 0.0}
    leaf_contour = np.zeros((1, 2))
    for node in nodes[::-1].tolist():
        if not is_expanded[node]:
            contours.append(leaf_contour)
            continue
        left_contour = contours.pop()
        right_contour = contours.pop()
        common_depth = min(len(left_contour), len(right_contour))
        half_distance = (
            float((left_contour[:common_depth, 1] - right_contour[:common_depth, 0]).max() + 1) / 2
        )
        offsets[node + 1] = -half_distance
        offsets[int(tree.right[node])] = half_distance
        contour = np.concatenate(
            [
                leaf_contour,
                left_contour - half_distance
                if len(left_contour) > common_depth
                else right_contour + half_distance,
            ]
        )
        contour[1 : common_depth + 1, 0] = left_contour[:common_depth, 0] - half_distance
        contour[1 : common_depth + 1, 1] = right_contour[:common_depth, 1] + half_distance
        contours.append(contour)
    for node, parent in zip(nodes[1:].tolist(), tree.parent[nodes[1:]].tolist(), strict=True):
        offsets[node] += offsets[parent]
    x = np.array([offsets[node] for node in nodes.tolist()])
    return TreeLayout(nodes, (x - x.min()) * COLUMN_PITCH, (tree.depth[nodes] - tree.depth[root]) * ROW_PITCH)


def _find_visible_nodes(tree: Tree, alpha: float, folded_nodes: Set[int], root: int) -> IntArray:
    is_visible: BoolArray = tree.is_visible(alpha)
    for node in folded_nodes:
        if node >= root:
            is_visible[node + 1 : tree.subtree_end[node]] = False
    return root + np.flatnonzero(is_visible[root : tree.subtree_end[root]])


def find_nodes_to_fold(tree: Tree, alpha: float, width: float, height: float, root: int = 0) -> set[int]:
    """Return the nodes to fold so that the subtree at `root` fits in `width` by `height`.

    User-defined splits are expanded first, then those with the highest gain. `root` is always expanded.
    """
    has_split = tree.has_split(alpha)
    folded_nodes = {root} if has_split[root] else set()
    candidates = set(folded_nodes)
    while candidates:
        node = max(candidates, key=lambda candidate: (tree["by_user"][candidate], tree["gain"][candidate]))
        candidates.remove(node)
        children = {child for child in (node + 1, int(tree.right[node])) if has_split[child]}
        trial_folded_nodes = folded_nodes - {node} | children
        trial_width, trial_height = compute_layout(tree, alpha, trial_folded_nodes, root).size
        if node == root or (trial_width <= width and trial_height <= height):
            folded_nodes = trial_folded_nodes
            candidates |= children
    return folded_nodes
