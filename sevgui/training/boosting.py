"""Gradient boosting with the engine's trees, for severities that perceptrons fit badly."""

import numpy as np

from sevgui.array_types import IntArray
from sevgui.engine.builder import StoppingCriteria, WeightedTarget, grow_trees
from sevgui.engine.presort import SortedStates
from sevgui.engine.tree import LEAF, Tree
from sevgui.model.ensemble.estimators import BOOSTED_NODE_DTYPE, BoostedTrees
from sevgui.model.ensemble.features import FeatureMatrix
from sevgui.progress import ProgressCallback

_MAX_TREE_COUNT = 200
_EARLY_STOPPING_TREES = 15
_LEARNING_RATE = 0.12
_MIN_LEAF = 10
_MIN_DEPTH, _MAX_DEPTH = 2, 7
_SUBSAMPLE_FRACTION = 0.7
_MAX_SUBSAMPLE_SIZE = 20_000


def fit_boosted_trees(
    matrix: FeatureMatrix,
    sorted_states: SortedStates,
    target: WeightedTarget,
    rows: IntArray,
    seed: int,
    progress: ProgressCallback,
    tree_count: int | None = None,
    validation_rows: IntArray | None = None,
) -> BoostedTrees:
    """Fit boosted trees to `rows` of `matrix`, whose sorted columns are `sorted_states`.

    There are `tree_count` trees or, if it is None, as many as reduce the error on `validation_rows`.
    """
    rng = np.random.default_rng(seed)
    subsample_size = min(int(np.ceil(_SUBSAMPLE_FRACTION * len(rows))), _MAX_SUBSAMPLE_SIZE)
    criteria = StoppingCriteria(_MIN_LEAF, int(np.clip(np.log2(len(rows) / 40), _MIN_DEPTH, _MAX_DEPTH)))
    mean = float(np.average(target.severity[rows], weights=target.weight[rows]))
    residuals = target.severity - mean
    trees: list[np.ndarray] = []
    best_error = np.inf
    best_count = max_count = tree_count or _MAX_TREE_COUNT
    while len(trees) < min(max_count, best_count + _EARLY_STOPPING_TREES):
        progress(len(trees) / max_count, "Fitting boosted trees")
        subsample = np.sort(rng.choice(rows, subsample_size, replace=False))
        (tree,) = grow_trees(sorted_states, WeightedTarget(residuals, target.weight), [subsample], criteria)
        trees.append(_convert_tree(tree))
        residuals -= BoostedTrees(trees[-1], np.array([0]))(matrix)
        if tree_count is None:
            error = float(target.weight[validation_rows] @ residuals[validation_rows] ** 2)
            if error < best_error:
                best_error = error
                best_count = len(trees)
    return _concatenate_trees(trees[:best_count], mean)


def _convert_tree(tree: Tree) -> np.ndarray:
    """Return `tree` as BOOSTED_NODE_DTYPE records, with its leaf means scaled by the learning rate."""
    nodes = np.zeros(len(tree), BOOSTED_NODE_DTYPE)
    nodes["input"] = tree["attribute"]
    # The engine tests "below the threshold", and a boosted node "at most its value".
    thresholds = np.nextafter(tree["threshold"], -np.inf)
    nodes["value"] = np.where(tree["attribute"] == LEAF, _LEARNING_RATE * tree["mean"], thresholds)
    nodes["left"] = np.arange(1, len(tree) + 1)
    nodes["right"] = tree.right
    return nodes


def _concatenate_trees(trees: list[np.ndarray], offset: float) -> BoostedTrees:
    """Return the sum of `trees` and the constant `offset`."""
    trees[0]["value"][trees[0]["input"] == LEAF] += offset
    sizes = np.array(list(map(len, trees)))
    roots = np.cumsum(sizes) - sizes
    nodes = np.concatenate(trees)
    for side in ("left", "right"):
        nodes[side] += np.repeat(roots, sizes)
    return BoostedTrees(nodes, roots)
