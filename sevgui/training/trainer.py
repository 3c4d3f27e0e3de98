"""Training of severity models from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray, OrderArray
from sevgui.data.columns import encode_categories, is_temporal, require_column, validate_table
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.integer_codes import find_integer_codes
from sevgui.data.inference.role_inference import AttributeSelection, propose_roles, select_attributes
from sevgui.data.inference.table_profile import TableProfile, cache_per_table
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline, get_training_roles
from sevgui.data.roles import ColumnRoles
from sevgui.engine.cross_validation import NEVER_HELD_OUT, grow_fold_trees
from sevgui.engine.presort import SortedStates, sort_states
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.memory import require_memory
from sevgui.model.dataset import ModelDataset, build_stopping_criteria
from sevgui.model.domains import AttributeDomain, fit_domain, fit_domains
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.settings import Settings
from sevgui.model.severity_kinds import resolve_settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.dominant_attribute import find_dominant_attribute, format_dominant_attribute_note
from sevgui.training.partitioning import partition_rows
from sevgui.training.refinement import refine_jointly
from sevgui.training.size_selection import select_alpha

_BYTES_PER_VALUE = 24  # the value, its sort index, and its index in the orders of up to three trees


@dataclass(frozen=True)
class TrainingTask:
    """One model to train. If `attributes` is None, they are selected automatically."""

    severity: str
    attributes: Sequence[str] | None
    settings: Settings
    notes: Sequence[str] = ()  # about columns that were excluded before `attributes` was chosen


def train_model(
    table: pd.DataFrame,
    severity: str,
    attributes: Sequence[str] | None = None,
    settings: Settings | None = None,
    progress: ProgressCallback | None = None,
) -> SeverityModel:
    """Grow, prune, calibrate and score a tree that predicts the column `severity`.

    If `attributes` is None, they are selected automatically. `progress(fraction, message)` can cancel by
    raising Cancelled.
    """
    return ModelTrainer(table).train_model(
        TrainingTask(severity, attributes, settings or Settings()), progress or ignore_progress
    )


class ModelTrainer:
    """Trains models on one table, reusing its column roles and attribute sort orders between them."""

    def __init__(
        self,
        table: pd.DataFrame,
        roles: ColumnRoles | None = None,
        pipeline: PreprocessingPipeline | None = None,
    ) -> None:
        self._table = validate_table(table)
        self._profile = TableProfile(self._table)
        self._roles = roles
        self._pipeline = pipeline or PreprocessingPipeline()
        self._proposed_roles = roles
        self._sort_orders: dict[str, OrderArray] = {}

    def train_models(
        self, tasks: Sequence[TrainingTask], progress: ProgressCallback = ignore_progress
    ) -> list[SeverityModel | InputError]:
        """Return the model of each task, or the InputError that prevented its training."""
        tree_fraction = 0.15 if any(task.settings.refine for task in tasks) else 1.0
        results: list[SeverityModel | InputError] = []
        for task_index, task in enumerate(tasks):
            start, end = (tree_fraction * count / len(tasks) for count in (task_index, task_index + 1))
            task_progress = scale_progress(progress, start, end)
            if len(tasks) > 1:
                task_progress = _prefix_progress(task.severity, task_progress)
            try:
                results.append(self._train_unrefined(task, task_progress))
            except InputError as error:
                results.append(error)
        return _add_requested_refinements(results, scale_progress(progress, tree_fraction, 1))

    def train_model(self, task: TrainingTask, progress: ProgressCallback = ignore_progress) -> SeverityModel:
        """Return the model for `task`. Raise InputError for invalid input or insufficient memory."""
        (result,) = self.train_models([task], progress)
        if isinstance(result, InputError):
            raise result
        return result

    def _resolve_task(self, task: TrainingTask) -> TrainingTask:
        """Return `task` with the severity's direction and, if it is known, its kind in the settings."""
        require_column(self._table, task.severity)
        role = (self._roles or {}).get(task.severity)
        low_is_severe = role.low_is_severe if role else parse_header(task.severity).low_is_severe
        settings = resolve_settings(
            task.settings, task.severity, self._table.columns, self._pipeline, low_is_severe
        )
        return replace(task, settings=settings)

    def _train_unrefined(self, task: TrainingTask, progress: ProgressCallback) -> SeverityModel:
        """Return the model for `task` with its notes, but without a refinement."""
        try:
            model = self._fit_tree(self._resolve_task(task), progress)
        except MemoryError:
            raise InputError(
                f'There is not enough free memory to train "{task.severity}" on {len(self._table):,} states. '
                "Close other programs, or use fewer states or attributes."
            ) from None
        # Naming the attributes confirms them.
        if task.attributes is None and (dominant_name := find_dominant_attribute(model, self._roles)):
            model = replace(model, notes=(*model.notes, format_dominant_attribute_note(dominant_name)))
        return model

    def _fit_tree(self, task: TrainingTask, progress: ProgressCallback) -> SeverityModel:
        """Return the unrefined model for `task`."""
        table = self._table
        severity = task.severity
        settings = task.settings
        progress(0.0, "Looking at the columns")
        attribute_names, notes = self._select_attributes(task)
        require_memory(_BYTES_PER_VALUE * len(table) * len(attribute_names))
        data_partition = partition_rows(
            table,
            severity,
            attribute_names,
            settings,
            self._pipeline.result_columns,
            scale_progress(progress, 0, 0.02),
            self._profile,
        )
        learning_rows = np.flatnonzero(data_partition.partition >= NEVER_HELD_OUT)
        code_names = find_integer_codes(
            self._profile,
            {name for name in self._list_quantities(attribute_names) if not self._is_user_defined(name)},
            data_partition.target.severity,
            learning_rows,
            data_partition.partition[learning_rows],
        )
        if code_names:
            notes.append(
                "Tested as categories, because adjacent numbers have unrelated severities: "
                f"{format_quoted_list(code_names)}."
            )
        domains, values = fit_domains(
            self._profile,
            attribute_names,
            self._list_quantities(attribute_names).difference(code_names),
            learning_rows,
            scale_progress(progress, 0.02, 0.06),
        )
        missing_targets = data_partition.missing_targets
        collapse_categories = (
            missing_targets.collapse_categories if len(data_partition.collapsed_rows) else ()
        )
        warning_columns = [
            str(category_entry[0])
            for category_entry in (*collapse_categories, *filter(None, [missing_targets.prior_outage]))
        ]
        monitored_attributes = self._fit_monitored_domains(
            {severity, *attribute_names}, warning_columns, learning_rows
        )
        dataset = ModelDataset(
            table,
            severity,
            data_partition.target,
            data_partition.partition,
            domains,
            monitored_attributes,
            data_partition.collapsed_rows,
            missing_targets.prior_outage,
            collapse_categories,
            self._pipeline,
        )
        sorted_states = self._presort_attributes(domains, values, scale_progress(progress, 0.06, 0.14))
        growth_progress = scale_progress(progress, 0.14, 0.95)
        tree, *fold_trees = grow_fold_trees(
            sorted_states,
            data_partition.target,
            data_partition.partition,
            build_stopping_criteria(settings),
            growth_progress,
        )
        fitted_tree = FittedTree(dataset, tree, fold_trees, values, scale_progress(progress, 0.95, 0.98))
        alpha = select_alpha(fitted_tree, settings)
        progress(1.0, "Scoring")
        return SeverityModel(fitted_tree, settings, (*data_partition.notes, *notes), alpha, alpha)

    def _select_attributes(self, task: TrainingTask) -> tuple[list[str], list[str]]:
        """Return the attribute names in table order, which breaks ties, and notes on the excluded columns."""
        table, settings = self._table, task.settings
        if task.attributes is None:
            self._proposed_roles = self._proposed_roles or propose_roles(table)
            roles = get_training_roles(task.severity, self._pipeline, self._proposed_roles)
            choice = select_attributes(table, task.severity, roles, self._profile)
            selected_names = set(choice.attributes) - {settings.weight, settings.group}
            notes = format_exclusion_notes(choice)
        else:
            requested_names = [task.attributes] if isinstance(task.attributes, str) else list(task.attributes)
            selected_names = set(requested_names)
            notes = list(task.notes)
            for unknown_name in sorted(
                selected_names.difference(table.columns.tolist()), key=requested_names.index
            ):
                require_column(table, unknown_name)
            if task.severity in selected_names:
                raise InputError(f'"{task.severity}" is the severity, so it can\'t be an attribute too.')
        if not selected_names:
            raise InputError(" ".join([f'There is no attribute to learn "{task.severity}" from.', *notes]))
        return [name for name in table.columns.tolist() if name in selected_names], notes

    def _is_user_defined(self, name: str) -> bool:
        return self._roles is not None and self._roles[name].is_user_defined

    def _list_quantities(self, attribute_names: list[str]) -> set[str]:
        """Return the `attribute_names` that are numeric by their roles, if any, or else by their values."""
        numeric_names = self._profile.numeric_names.intersection(attribute_names)
        if not self._roles:
            return set(numeric_names).difference(self._profile.categorical_names)
        # The user may have marked a text column as numeric.
        return {
            name
            for name in attribute_names
            if not self._roles[name].is_categorical and (name in numeric_names or self._is_user_defined(name))
        }

    def _fit_monitored_domains(
        self, used_names: set[str], warning_columns: list[str], learning_rows: IntArray
    ) -> tuple[AttributeDomain, ...]:
        """Return the domains of the unused columns that explain missing severities or are constant.

        A new state may differ in a constant column, which then triggers a warning.
        """
        profile = self._profile
        monitored_names = [
            name
            for name in profile.names
            if name not in used_names and (name in warning_columns or _is_constant_condition(profile, name))
        ]
        return tuple(
            fit_domain(
                profile, name, name in warning_columns or name not in profile.numeric_names, learning_rows
            )[0]
            for name in monitored_names
        )

    def _presort_attributes(
        self, domains: Sequence[AttributeDomain], values: FloatArray, progress: ProgressCallback
    ) -> SortedStates:
        """Sort the states by each attribute, reusing the previous model's orders for numeric attributes.

        Category codes depend on each model's learning set, so their orders can't be reused.
        """
        is_categorical = np.array([domain.is_categorical for domain in domains])
        sorted_states = sort_states(
            values, is_categorical, progress, [self._sort_orders.get(domain.name) for domain in domains]
        )
        self._sort_orders = {
            domain.name: order
            for domain, order in zip(domains, sorted_states.order, strict=True)
            if not domain.is_categorical
        }
        return sorted_states


def _add_requested_refinements(
    results: list[SeverityModel | InputError], progress: ProgressCallback
) -> list[SeverityModel | InputError]:
    """Refine those of `results` whose settings ask for it. One that can't be refined gets a note on why."""
    replacements: dict[SeverityModel | InputError, SeverityModel] = {}
    models = [result for result in results if isinstance(result, SeverityModel) and result.settings.refine]
    for tree_only in dict.fromkeys(model.settings.refine_tree_only for model in models):
        selected_models = [model for model in models if model.settings.refine_tree_only == tree_only]
        end_count = len(replacements) + len(selected_models)
        selected_progress = scale_progress(progress, len(replacements) / len(models), end_count / len(models))
        for model, result in zip(
            selected_models, refine_jointly(selected_models, tree_only, selected_progress), strict=True
        ):
            if isinstance(result, InputError):
                result = replace(model.without_refinement(), notes=(*model.notes, f"Not refined. {result}"))
            replacements[model] = result
    return [replacements.get(result, result) for result in results]


def _prefix_progress(severity: str, progress: ProgressCallback) -> ProgressCallback:
    """Return a callback that prefixes each progress message with `severity`."""
    return lambda fraction, message: progress(fraction, f"{severity}: {message}")


@cache_per_table
def _is_constant_condition(profile: TableProfile, name: str) -> bool:
    """Return whether column `name` is a constant operating condition.

    Scenario names, dates and results don't count, since new states are expected to differ in them.
    """
    column = profile.table[name]
    header = parse_header(name)
    if is_temporal(column) or header.is_severity or header.is_result or header.is_scenario or header.is_time:
        return False
    return len(encode_categories(column.iloc[:50])[1]) <= 1 and len(encode_categories(column)[1]) == 1


def format_exclusion_notes(choice: AttributeSelection) -> list[str]:
    """Return one note for each reason why `choice` excludes columns."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in choice.exclusion_reasons.items():
        names_by_reason.setdefault(reason, []).append(name)
    return [
        f"Set aside, because {reason.rstrip('.')}: {format_quoted_list(names, 30)}."
        for reason, names in names_by_reason.items()
    ]
