"""Text summaries of a refinement, and of the cost of using only the tree's attributes."""

from sevgui.formatting import format_count
from sevgui.model.number_formatting import NumberFormatter
from sevgui.model.severity_model import SeverityModel

_COMPONENT_NAMES = ("the tree", "perceptrons", "boosted trees")


def describe_stacking_weights(model: SeverityModel) -> str:
    """Describe the components of the refined estimate at the current tree size, or return "" if unrefined."""
    if not model.stacking_weights:
        return ""
    if model.stacking_weights.is_tree_only:
        return "The smooth models do no better than the tree here, so the refined estimate is the tree's."
    weighted_components = sorted(
        zip(model.stacking_weights.model_weights.tolist(), _COMPONENT_NAMES, strict=True), reverse=True
    )
    weights_text = ", ".join(
        f"{name} {100 * weight:.0f} %" for weight, name in weighted_components if weight >= 0.005
    )
    return (
        f"It reads {format_count(len(model.refined_attributes), 'attribute')}. Its shares are: "
        f"{weights_text}."
    )


def describe_refinement_error(model: SeverityModel) -> str:
    """Compare the cross-validated errors of the refined estimate and the tree, or return "" if unrefined.

    The user chooses by this error, so it must not depend on the test set.
    """
    if not model.stacking_weights:
        return ""
    formatter = NumberFormatter(model.stacking_weights.rmse, model.formatter.unit)
    refined_text = formatter(model.stacking_weights.rmse)
    tree_text = formatter(model.stacking_weights.tree_rmse)
    return f"Cross-validated error {refined_text}, against the tree's {tree_text}"


def describe_tree_only_cost(full_model: SeverityModel, tree_only_model: SeverityModel) -> str:
    """Describe how much restricting the refinement to the tree's attributes increases its error."""
    if not (full_model.stacking_weights and tree_only_model.stacking_weights):
        return ""
    full_rmse = full_model.stacking_weights.rmse
    tree_only_rmse = tree_only_model.stacking_weights.rmse
    if tree_only_rmse <= 1.02 * full_rmse or not full_rmse:
        return "Keeping to the tree's attributes costs nothing here."
    increase_text = (
        f"{tree_only_rmse / full_rmse:.1f} times as large"
        if tree_only_rmse > 2 * full_rmse
        else f"{100 * (tree_only_rmse / full_rmse - 1):.0f} % larger"
    )
    return f"Keeping to the tree's attributes makes the error {increase_text}."
