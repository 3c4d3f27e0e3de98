"""Refinement of models: the choice of training states and folds for their ensembles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sevgui.array_types import BoolArray, IntArray
from sevgui.data.inference.row_groups import find_row_groups
from sevgui.data.inference.table_profile import TableProfile
from sevgui.engine.cross_validation import EXCLUDED, NEVER_HELD_OUT, assign_folds
from sevgui.errors import InputError
from sevgui.model.ensemble.estimators import ENSEMBLE_OUTPUT_DTYPE, RefinementEnsemble
from sevgui.model.ensemble.features import build_feature_matrix
from sevgui.model.ensemble.prediction import predict_ensemble
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training import ensemble_fitting
from sevgui.training.network_sharing import (
    ModelBatch,
    batch_models,
    fit_shared_features,
    retains_learning_states,
    specialize_members,
)
from sevgui.training.perceptron_fitting import TrainingData

_FOLD_COUNT = 10
# The folds that each member holds out. The first five cover every fold once. The last overlaps two of them,
# which shows how much of a member's error is its own and so averages out in the ensemble.
_HELD_OUT_FOLDS = ((0, 5), (1, 6), (2, 7), (3, 8), (4, 9), (0, 6))
_COVERING_MEMBER_COUNT = 5
_MAX_MEMBER_VARIANCE_FRACTION = 0.5
_MAX_TRAINING_STATES, _MAX_TRAINING_CELLS = 200_000, 40_000_000  # limits on the data to fit
_NO_FEATURES_MESSAGE = "No attribute varies among the learning states, so there is nothing to refine on."


def get_not_refinable_reason(model: SeverityModel, tree_only: bool) -> str:
    """Return why `model` can't be refined, or "" if it can."""
    if not model.fitted_tree.folds:
        return (
            "This tree has no folds, so its error can't be weighed against other models'. "
            "Train it again, with Refine checked."
        )
    if tree_only and not len(model.split_attributes):
        return "This tree tests no attribute, so there is none to refine on. Use all the attributes."
    return ""


def refine_model(
    model: SeverityModel, tree_only: bool = False, progress: ProgressCallback = ignore_progress
) -> SeverityModel:
    """Return `model` with a refined estimate: on its split attributes if `tree_only`, else on all."""
    result = refine_jointly([model], tree_only, progress)[0]
    if isinstance(result, InputError):
        raise result
    return result


def refine_jointly(
    models: Sequence[SeverityModel], tree_only: bool, progress: ProgressCallback = ignore_progress
) -> list[SeverityModel | InputError]:
    """Return each of `models` with a refined estimate, or the InputError that prevented it.

    Models of one table share networks where they can, which is faster and more accurate.
    """
    results: dict[SeverityModel, SeverityModel | InputError] = {
        model: InputError(reason)
        for model in models
        if (reason := get_not_refinable_reason(model, tree_only))
    }
    refinable_models = [model for model in models if model not in results]
    batches = batch_models(refinable_models, tree_only, scale_progress(progress, 0, 0.01))
    for index, batch in enumerate(batches):
        start, end = (0.01 + 0.99 * count / len(batches) for count in (index, index + 1))
        ensembles = _fit_ensembles(batch, scale_progress(progress, start, end))
        for model, ensemble in zip(batch.models, ensembles, strict=True):
            if ensemble is None:
                results[model] = InputError(_NO_FEATURES_MESSAGE)
            else:
                settings = replace(model.settings, refine=True, refine_tree_only=tree_only)
                results[model] = replace(model, settings=settings, refinement=ensemble)
    return [results[model] for model in models]


def _fit_ensembles(batch: ModelBatch, progress: ProgressCallback) -> list[RefinementEnsemble | None]:
    """Return the ensemble of each model in `batch`, or None for a model in which no attribute varies."""
    profile = TableProfile(batch.models[0].dataset.table)
    group_by_row = _merge_row_groups(batch, profile)
    is_test = np.isin(group_by_row, group_by_row[batch.is_test])
    is_learning = np.any([model.dataset.partition >= NEVER_HELD_OUT for model in batch.models], axis=0)
    candidate_rows = np.flatnonzero(is_learning & ~is_test)
    has_enough_groups = len(np.unique(group_by_row[candidate_rows])) >= _FOLD_COUNT
    if len(batch.models) > 1 and not (has_enough_groups and retains_learning_states(batch.models, is_test)):
        return _fit_separately(batch, progress)  # the models' groups don't agree
    shared = fit_shared_features(batch, profile, candidate_rows, scale_progress(progress, 0, 0.02))
    if not len(shared.features):
        return [None] * len(batch.models)
    seed = batch.models[0].settings.seed
    rng = np.random.default_rng(seed)
    fold_by_row = np.zeros(len(group_by_row), np.int64)  # a row that no member learns from may be in any fold
    fold_by_row[candidate_rows] = assign_folds(group_by_row[candidate_rows], 0.0, _FOLD_COUNT, seed)
    max_count = min(_MAX_TRAINING_STATES, _MAX_TRAINING_CELLS // len(shared.features))
    rows = candidate_rows[_draw_subsample(fold_by_row[candidate_rows], max_count, rng)]
    data = _build_training_data(
        batch, build_feature_matrix(shared.features, shared.attribute_values, rows), rows
    )
    is_held_out = _plan_held_out_folds(int(fold_by_row.max()) + 1)
    folds = [
        ensemble_fitting.TrainingFold(np.flatnonzero(~mask), np.flatnonzero(mask), int(rng.integers(2**31)))
        for mask in is_held_out[:, fold_by_row[rows]]
    ]
    perceptrons_by_model = ensemble_fitting.fit_perceptrons(data, folds, scale_progress(progress, 0.02, 0.75))
    ensembles: list[RefinementEnsemble | None] = []
    for index, (model, perceptrons) in enumerate(zip(batch.models, perceptrons_by_model, strict=True)):
        start, end = (0.75 + 0.25 * count / len(batch.models) for count in (index, index + 1))
        model_progress = scale_progress(progress, start, end)
        offset, scale = _get_target_scaling(model)
        boosted_models = ensemble_fitting.fit_boosted_models(
            data,
            index,
            list(zip(folds, perceptrons, strict=True))[:_COVERING_MEMBER_COUNT],
            float(np.sqrt(model.fitted_tree.path.validation_mse.min())) / scale,
            scale_progress(model_progress, 0, 0.8),
        )
        features, own_perceptrons, boosted_trees = specialize_members(
            shared, model, perceptrons, boosted_models
        )
        if not all(len(perceptron.feature_indices) for perceptron in own_perceptrons):
            ensembles.append(None)
            continue
        outputs = np.full(len(fold_by_row), np.nan, ENSEMBLE_OUTPUT_DTYPE)
        ensemble = RefinementEnsemble(features, own_perceptrons, boosted_trees, offset, scale, outputs)
        ensembles.append(
            _add_held_out_outputs(
                model, ensemble, fold_by_row, is_held_out, scale_progress(model_progress, 0.8, 1)
            )
        )
    return ensembles


def _fit_separately(batch: ModelBatch, progress: ProgressCallback) -> list[RefinementEnsemble | None]:
    """Return the ensemble of each model in `batch`, without a shared network."""
    count = len(batch.models)
    ensembles = []
    for index, model in enumerate(batch.models):
        model_progress = scale_progress(progress, index / count, (index + 1) / count)
        ensembles += _fit_ensembles(ModelBatch(model, batch.tree_only), model_progress)
    return ensembles


def _get_target_scaling(model: SeverityModel) -> tuple[float, float]:
    """Return the offset and the scale that standardise the severity of `model`."""
    return float(model.tree["mean"][0]), float(model.tree.std[0]) or 1.0


def _build_training_data(batch: ModelBatch, matrix: np.ndarray, rows: IntArray) -> TrainingData:
    """Return the targets of the table rows `rows`. Each model contributes its learning states only."""
    targets, weights = np.zeros((2, len(rows), len(batch.models)), np.float32)
    for index, model in enumerate(batch.models):
        is_learning = model.dataset.partition[rows] >= NEVER_HELD_OUT
        target = model.dataset.target.select_rows(rows[is_learning])
        offset, scale = _get_target_scaling(model)
        targets[is_learning, index] = (target.severity - offset) / scale
        weights[is_learning, index] = target.weight * len(target.weight) / (target.weight.sum() or 1.0)
    return TrainingData(matrix, targets, weights)


def _merge_row_groups(batch: ModelBatch, profile: TableProfile) -> IntArray:
    """Return a group for each table row. Rows that any model of `batch` groups together share one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    table = batch.models[0].dataset.table
    edges = [np.empty((2, 0), np.int64)]  # from each row to the first row of its group
    for model in batch.models:
        # The groups are detected with the test states included, as in training.
        usable_rows = np.flatnonzero(model.dataset.partition != EXCLUDED)
        group_ids = find_row_groups(
            table, model.severity, model.attributes, model.settings.group, rows=usable_rows, profile=profile
        ).group_ids
        if group_ids is not None:
            _, first_indices, inverse = np.unique(group_ids, return_index=True, return_inverse=True)
            edges.append(np.array([usable_rows, usable_rows[first_indices[inverse]]]))
    sources, destinations = np.concatenate(edges, axis=1)
    graph = coo_array((np.ones(len(sources)), (sources, destinations)), shape=(len(table), len(table)))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _draw_subsample(fold_ids: IntArray, max_count: int, rng: np.random.Generator) -> IntArray:
    """Return the sorted indices of about `max_count` random states, with at least one from each fold."""
    drawn_indices = rng.permutation(len(fold_ids))[:max_count]
    return np.union1d(drawn_indices, np.unique(fold_ids, return_index=True)[1])


def _plan_held_out_folds(fold_count: int) -> BoolArray:
    """Return which folds each member holds out, as a mask of shape (member_count, fold_count)."""
    is_held_out = np.zeros((len(_HELD_OUT_FOLDS), fold_count), np.bool_)
    for mask, folds in zip(is_held_out, _HELD_OUT_FOLDS, strict=True):
        mask[[fold for fold in folds if fold < fold_count] or [folds[0] % fold_count]] = True
    return is_held_out


def _add_held_out_outputs(
    model: SeverityModel,
    ensemble: RefinementEnsemble,
    fold_by_row: IntArray,
    is_held_out: BoolArray,
    progress: ProgressCallback,
) -> RefinementEnsemble:
    """Return `ensemble` with its `held_out_outputs` and `member_variance_fraction`."""
    dataset = model.dataset
    attribute_values = {
        index: dataset.attributes[index].encode_column(dataset.table[dataset.attributes[index].name])
        for index in ensemble.required_attributes
    }
    outputs = ensemble.held_out_outputs
    total_difference = total_error = 0.0
    for fold_index, is_held_out_by_member in enumerate(is_held_out.T):
        rows = dataset.learning_rows[fold_by_row[dataset.learning_rows] == fold_index]
        fold_progress = scale_progress(
            progress, 0.8 * fold_index / _FOLD_COUNT, 0.8 * (fold_index + 1) / _FOLD_COUNT
        )
        member_index, *other_indices = np.flatnonzero(is_held_out_by_member).tolist()
        boosted_indices = [member_index] if ensemble.boosted_models else []
        outputs[rows] = ensemble.predict(
            attribute_values, rows, fold_progress, ([member_index], boosted_indices)
        )
        if other_indices:
            estimates = outputs["perceptrons"][rows]
            other_outputs = ensemble.predict(attribute_values, rows, fold_progress, (other_indices[:1], []))
            total_difference += np.abs(estimates - other_outputs["perceptrons"]).sum()
            total_error += np.abs(estimates - dataset.target.severity[rows]).sum()
    test_states = dataset.table[list(dataset.domains)].iloc[dataset.test_rows]
    test_progress = scale_progress(progress, 0.8, 1)
    outputs[dataset.test_rows] = predict_ensemble(dataset, ensemble, test_states, test_progress).outputs
    # The difference of two members has twice the variance of one.
    variance_fraction = (total_difference / total_error) ** 2 / 2 if total_error else 0.0
    return replace(
        ensemble, member_variance_fraction=min(float(variance_fraction), _MAX_MEMBER_VARIANCE_FRACTION)
    )
