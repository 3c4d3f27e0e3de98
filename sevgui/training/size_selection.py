"""Selection of a fitted tree's size on its pruning path."""

from sevgui.model.fitted_tree import FittedTree
from sevgui.model.settings import Settings


def select_alpha(fitted_tree: FittedTree, settings: Settings) -> float:
    """Return the complexity parameter that `pruning`, `se_rule` and `max_leaves` of `settings` select."""
    if settings.pruning == "none":
        pruning_step = fitted_tree.path.find_step_by_leaf_count(settings.max_leaves or len(fitted_tree.tree))
    else:
        pruning_step = fitted_tree.path.select_step(settings.se_rule, settings.max_leaves)
    return float(fitted_tree.path.alpha[pruning_step])
