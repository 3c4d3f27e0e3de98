"""Storage of a model's ensemble. It is validated on load, before any compiled kernel reads it."""

from itertools import pairwise

import numpy as np

from sevgui.engine.tree import LEAF
from sevgui.model.dataset import ModelDataset
from sevgui.model.ensemble.estimators import (
    BOOSTED_NODE_DTYPE,
    ENSEMBLE_OUTPUT_DTYPE,
    BoostedTrees,
    MultilayerPerceptron,
    RefinementEnsemble,
)
from sevgui.model.ensemble.features import FEATURE_DTYPE, MISSING_INDICATOR, NUMERIC_FEATURE
from sevgui.storage.archive import StudyArchive, require_valid
from sevgui.storage.schema import BoostedTreesRecord, PerceptronRecord, RefinementRecord

_WEIGHT_DTYPE = np.dtype([("weight", "f8")])
_MAX_MAGNITUDE = 1e120  # sums of values below this do not overflow


def write_refinement(archive: StudyArchive, directory: str, refinement: RefinementEnsemble) -> None:
    """Write `refinement` as members of `archive` under `directory`."""
    perceptrons = refinement.perceptrons
    boosted_models = refinement.boosted_models
    weights = np.concatenate([layer.ravel() for perceptron in perceptrons for layer in perceptron.layers])
    nodes = np.concatenate(
        [np.zeros(0, BOOSTED_NODE_DTYPE), *(boosted_model.nodes for boosted_model in boosted_models)]
    )
    archive.write_records(f"{directory}/inputs.parquet", refinement.features)
    archive.write_records(f"{directory}/weights.parquet", weights.view(_WEIGHT_DTYPE))
    archive.write_records(f"{directory}/boosted.parquet", nodes)
    archive.write_records(f"{directory}/unseen.parquet", refinement.held_out_outputs)
    record = RefinementRecord(
        target_offset=refinement.target_offset,
        target_scale=refinement.target_scale,
        member_variance_fraction=refinement.member_variance_fraction,
        perceptrons=[
            PerceptronRecord(
                feature_indices=perceptron.feature_indices.tolist(),
                hidden_unit_counts=[layer.shape[1] for layer in perceptron.layers[:-1]],
                activation=perceptron.activation,
            )
            for perceptron in perceptrons
        ],
        boosted_models=[
            BoostedTreesRecord(node_count=len(boosted_model.nodes), roots=boosted_model.roots.tolist())
            for boosted_model in boosted_models
        ],
    )
    archive.write_json(f"{directory}/refinement.json", record)


def read_refinement(archive: StudyArchive, directory: str, dataset: ModelDataset) -> RefinementEnsemble:
    """Read the ensemble under `directory`, and validate it against `dataset`."""
    record = archive.read_json(f"{directory}/refinement.json", RefinementRecord)
    features = archive.read_records(f"{directory}/inputs.parquet", FEATURE_DTYPE)
    weights = archive.read_records(f"{directory}/weights.parquet", _WEIGHT_DTYPE)["weight"]
    nodes = archive.read_records(f"{directory}/boosted.parquet", BOOSTED_NODE_DTYPE)
    held_out_outputs = archive.read_records(f"{directory}/unseen.parquet", ENSEMBLE_OUTPUT_DTYPE)
    target_offset = record.target_offset
    target_scale = record.target_scale
    require_valid(_are_features_valid(features, dataset), "the refinement's list of inputs")
    require_valid(
        _are_values_bounded(weights, nodes["value"], np.array([target_offset, target_scale]))
        and target_scale > 0
        and 0 <= record.member_variance_fraction <= 1,
        "a smooth model",
    )
    perceptrons = []
    for perceptron in record.perceptrons:
        feature_indices = _parse_indices(perceptron.feature_indices, len(features))
        layers = []
        for input_count, unit_count in pairwise([len(feature_indices), *perceptron.hidden_unit_counts, 1]):
            require_valid(unit_count > 0, "a perceptron")
            layer, weights = np.split(weights, [(input_count + 1) * unit_count])
            layers.append(layer.reshape(input_count + 1, unit_count))
        perceptrons.append(MultilayerPerceptron(feature_indices, tuple(layers), perceptron.activation))
    boosted_models = []
    for boosted_model in record.boosted_models:
        model_nodes, nodes = np.split(nodes, [boosted_model.node_count])
        require_valid(_are_boosted_nodes_valid(model_nodes, len(features)), "a boosted tree")
        boosted_models.append(
            BoostedTrees(model_nodes, _parse_indices(boosted_model.roots, len(model_nodes)))
        )
    require_valid(bool(perceptrons) and not len(weights) and not len(nodes), "the list of smooth models")
    require_valid(len(held_out_outputs) == len(dataset.partition), "the refinement's list of states")
    has_output = ~np.isnan(held_out_outputs["perceptrons"])
    has_output[dataset.learning_rows] = True
    require_valid(
        _are_values_bounded(
            *(held_out_outputs[name][has_output] for name in ENSEMBLE_OUTPUT_DTYPE.names or ())
        ),
        "a refined figure",
    )
    return RefinementEnsemble(
        features,
        tuple(perceptrons),
        tuple(boosted_models),
        target_offset,
        target_scale,
        held_out_outputs,
        record.member_variance_fraction,
    )


def _are_values_bounded(*arrays: np.ndarray) -> bool:
    """Return whether every value is below _MAX_MAGNITUDE in absolute value. NaN is not."""
    return all((np.abs(array) < _MAX_MAGNITUDE).all() for array in arrays)


def _parse_indices(stored_indices: list[int], count: int) -> np.ndarray:
    """Return `stored_indices` as an array. Raise ValueError if it is empty or outside range(count)."""
    indices = np.array(stored_indices, np.int64)
    require_valid(
        len(indices) > 0 and ((indices >= 0) & (indices < count)).all(),
        "a model's index",
    )
    return indices


def _are_features_valid(features: np.ndarray, dataset: ModelDataset) -> bool:
    for attribute_index, code, centre, scale in features.tolist():
        if not (
            0 <= attribute_index < len(dataset.attributes) and np.isfinite(centre) and 0 < scale < np.inf
        ):
            return False
        categories = dataset.attributes[attribute_index].categories
        if code != MISSING_INDICATOR and not (
            code == NUMERIC_FEATURE if categories is None else 0 <= code < len(categories)
        ):
            return False
    return True


def _are_boosted_nodes_valid(nodes: np.ndarray, feature_count: int) -> bool:
    """Return whether all indices are in range and each child follows its parent, so that traversal ends."""
    split_nodes = np.flatnonzero(nodes["input"] != LEAF)
    children = np.array([nodes["left"][split_nodes], nodes["right"][split_nodes]])
    feature_indices = nodes["input"][split_nodes]
    return bool(
        (
            (feature_indices >= 0)
            & (feature_indices < feature_count)
            & (children > split_nodes)
            & (children < len(nodes))
        ).all()
    )
