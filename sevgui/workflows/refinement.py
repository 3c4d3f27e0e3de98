"""Addition and removal of the refined estimates of a study's models."""

import logging
from collections.abc import Sequence

from sevgui.errors import InputError
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.refinement import refine_jointly, refine_model
from sevgui.workflows.training import TrainingOutcome, build_outcome

_logger = logging.getLogger(__name__)


def is_refinement_current(model: SeverityModel, tree_only: bool) -> bool:
    """Return whether refining with `tree_only` would reproduce the refinement of `model`.

    A tree-only refinement is stale once the tree tests other attributes.
    """
    if not model.refinement or model.settings.refine_tree_only != tree_only:
        return False
    return not tree_only or model.refinement.required_attributes == model.split_attributes.tolist()


def add_refinement(
    model: SeverityModel, tree_only: bool, progress: ProgressCallback = ignore_progress
) -> SeverityModel:
    """Return `model` with a refined estimate, or `model` itself if its refinement is current."""
    if is_refinement_current(model, tree_only):
        return model
    _logger.info('Refining "%s" (tree_only=%s)', model.severity, tree_only)
    return refine_model(model, tree_only, progress).precompute_statistics()


def refine_variants(
    model: SeverityModel, tree_only_values: Sequence[bool], progress: ProgressCallback = ignore_progress
) -> dict[bool, SeverityModel]:
    """Return a refined `model` for each of `tree_only_values`, to compare their errors."""
    count = len(tree_only_values)
    return {
        tree_only: add_refinement(
            model, tree_only, scale_progress(progress, index / count, (index + 1) / count)
        )
        for index, tree_only in enumerate(tree_only_values)
    }


def refine_models(
    models: Sequence[SeverityModel],
    tree_only: bool,
    progress: ProgressCallback = ignore_progress,
) -> TrainingOutcome:
    """Refine `models`. Raise InputError if none can be refined."""
    stale_models = [model for model in models if not is_refinement_current(model, tree_only)]
    _logger.info("Refining %d trees (tree_only=%s)", len(stale_models), tree_only)
    results = dict(zip(stale_models, refine_jointly(stale_models, tree_only, progress), strict=True))
    refined_models = []
    failures = {}
    for model in models:
        result = results.get(model, model)
        if isinstance(result, InputError):
            failures[model.severity] = str(result)
        else:
            progress(1.0, "Scoring")
            refined_models.append(result.precompute_statistics())
    return build_outcome(refined_models, failures)


def remove_refinements(models: Sequence[SeverityModel]) -> TrainingOutcome:
    """Remove the refined estimate from those of `models` that have one."""
    unrefined_models = [
        model.without_refinement().precompute_statistics() for model in models if model.refinement
    ]
    return TrainingOutcome(unrefined_models, {})
