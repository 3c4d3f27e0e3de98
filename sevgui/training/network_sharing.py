"""Which models can share one network, and the translation of that network to each model's own attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.inference.table_profile import TableProfile
from sevgui.engine.cross_validation import TEST_SET
from sevgui.engine.tree import LEAF
from sevgui.model.domains import AttributeDomain, fit_domain
from sevgui.model.ensemble.estimators import BoostedTrees, MultilayerPerceptron
from sevgui.model.ensemble.features import (
    FEATURE_DTYPE,
    MISSING_INDICATOR,
    NUMERIC_FEATURE,
    build_feature_matrix,
    fit_attribute_features,
)
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback

_MAX_OUTPUT_COUNT = 16  # more severities than this would need wider layers
_MIN_RETAINED_FRACTION = 0.9  # of each model's learning states, once the others' test states are removed


class ModelBatch:
    """Models of one table that share a network.

    The network reads the union of their attributes and learns from no state that any of them holds for
    testing.
    """

    def __init__(self, model: SeverityModel, tree_only: bool) -> None:
        self.models = [model]
        self.tree_only = tree_only
        self.is_test: BoolArray = model.dataset.partition == TEST_SET

    def get_domains(self, model: SeverityModel) -> dict[str, AttributeDomain]:
        """Return the attributes that the refinement of `model` may read, by name."""
        attributes = model.dataset.attributes
        indices = model.split_attributes.tolist() if self.tree_only else range(len(attributes))
        return {attributes[index].name: attributes[index] for index in indices}

    def try_add(self, model: SeverityModel) -> bool:
        """Add `model` if it can share the network, and return whether it did."""
        first_model = self.models[0]
        table = first_model.dataset.table
        if len(self.models) == _MAX_OUTPUT_COUNT or model.settings.seed != first_model.settings.seed:
            return False
        if model.dataset.table is not table and not model.dataset.table.equals(table):
            return False
        is_test = self.is_test | (model.dataset.partition == TEST_SET)
        if not retains_learning_states([*self.models, model], is_test):
            return False
        if not all(self._can_read(member, model) and self._can_read(model, member) for member in self.models):
            return False
        self.models.append(model)
        self.is_test = is_test
        return True

    def _can_read(self, model: SeverityModel, other_model: SeverityModel) -> bool:
        """Return whether each attribute of `other_model` is one of `model`, or is constant for it."""
        domains = self.get_domains(model)
        for name, domain in self.get_domains(other_model).items():
            if name in domains:
                if domains[name].is_categorical != domain.is_categorical:
                    return False
            elif model.dataset.table[name].iloc[model.dataset.learning_rows].nunique(dropna=False) > 1:
                return False
        return True


def retains_learning_states(models: Sequence[SeverityModel], is_removed: BoolArray) -> bool:
    """Return whether each of `models` keeps nearly all its learning states without the rows `is_removed`."""
    return all(
        1 - is_removed[model.dataset.learning_rows].mean() >= _MIN_RETAINED_FRACTION for model in models
    )


def batch_models(
    models: Sequence[SeverityModel], tree_only: bool, progress: ProgressCallback
) -> list[ModelBatch]:
    """Divide `models`, in order, into batches that can each share a network."""
    batches: list[ModelBatch] = []
    for index, model in enumerate(models):
        progress(index / len(models), "Preparing to refine")
        if not any(batch.try_add(model) for batch in batches[-_MAX_OUTPUT_COUNT:]):
            batches.append(ModelBatch(model, tree_only))
    return batches


@dataclass(frozen=True)
class SharedFeatures:
    """The inputs of a batch's network. `features["attribute"]` indexes `domains`."""

    domains: list[AttributeDomain]
    attribute_values: dict[int, FloatArray]  # encoded columns of the whole table
    features: np.ndarray


def fit_shared_features(
    batch: ModelBatch, profile: TableProfile, training_rows: IntArray, progress: ProgressCallback
) -> SharedFeatures:
    """Return the features of all the attributes in `batch`, scaled on `training_rows`."""
    is_categorical = {
        name: domain.is_categorical
        for model in batch.models
        for name, domain in batch.get_domains(model).items()
    }
    domains = []
    attribute_values = {}
    features = []
    for index, name in enumerate(is_categorical):
        progress(index / len(is_categorical), "Preparing to refine")
        domain, attribute_values[index] = fit_domain(profile, name, is_categorical[name], training_rows)
        domains.append(domain)
        features += fit_attribute_features(index, domain, attribute_values[index][training_rows])
    return SharedFeatures(domains, attribute_values, np.array(features, FEATURE_DTYPE))


def specialize_members(
    shared: SharedFeatures,
    model: SeverityModel,
    perceptrons: Sequence[MultilayerPerceptron],
    boosted_models: Sequence[BoostedTrees],
) -> tuple[np.ndarray, tuple[MultilayerPerceptron, ...], tuple[BoostedTrees, ...]]:
    """Return the features, perceptrons and boosted models in terms of the attributes of `model`.

    A feature that is constant in the model's learning set becomes part of the biases, and an attribute that
    no member reads is dropped, so that a state needs neither.
    """
    learning_rows = model.dataset.learning_rows
    features = shared.features.copy()
    is_retained = np.isin(
        features["attribute"],
        np.concatenate([features["attribute"][perceptron.feature_indices] for perceptron in perceptrons]),
    )
    for feature_index in np.flatnonzero(is_retained):
        attribute_index, code = features[["attribute", "code"]][feature_index].item()
        domain = shared.domains[attribute_index]
        values = shared.attribute_values[attribute_index][learning_rows]
        if _is_feature_constant(values, code):
            is_retained[feature_index] = False
            continue
        own_index = model.dataset.get_attribute_index(domain.name)
        features["attribute"][feature_index] = own_index
        if domain.categories and code >= 0:
            features["code"][feature_index] = model.dataset.attributes[own_index].encode_category(
                domain.categories[code]
            )
    constants = build_feature_matrix(shared.features, shared.attribute_values, learning_rows[:1])[0]
    index_mapping = np.append(np.cumsum(is_retained) - 1, LEAF)
    own_perceptrons = []
    for perceptron in perceptrons:
        first_layer, *other_layers = perceptron.layers
        is_input = is_retained[perceptron.feature_indices]
        biases = (
            first_layer[-1] + constants[perceptron.feature_indices[~is_input]] @ first_layer[:-1][~is_input]
        )
        layers = (np.vstack([first_layer[:-1][is_input], biases]), *other_layers)
        feature_indices = index_mapping[perceptron.feature_indices[is_input]]
        own_perceptrons.append(replace(perceptron, feature_indices=feature_indices, layers=layers))
    own_boosted_models = []
    for (
        boosted_model
    ) in boosted_models:  # they learned from this model's states alone, so split on no constant
        nodes = boosted_model.nodes.copy()
        nodes["input"] = index_mapping[nodes["input"]]
        own_boosted_models.append(replace(boosted_model, nodes=nodes))
    return features[is_retained], tuple(own_perceptrons), tuple(own_boosted_models)


def _is_feature_constant(values: FloatArray, code: int) -> bool:
    """Return whether the feature `code` of an attribute is the same for all its encoded `values`."""
    if code == NUMERIC_FEATURE:
        return bool(np.isnan(values).all() or values.min() == values.max())
    indicator = np.isnan(values) if code == MISSING_INDICATOR else values == code
    return bool(indicator.all() or not indicator.any())
