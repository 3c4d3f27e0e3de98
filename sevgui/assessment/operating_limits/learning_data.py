"""The states that limits are derived from: their attributes, true distances to the criteria and partition."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.operating_limits.evaluation import StateColumns
from sevgui.assessment.security.criteria import SecurityCriterion, build_criteria, compute_true_distances
from sevgui.assessment.security.margins import find_margin_column
from sevgui.data.columns import require_column
from sevgui.data.inference.own_headers import is_companion_column, parse_own_header
from sevgui.data.inference.row_groups import find_row_groups
from sevgui.data.inference.table_profile import encode_column_categories
from sevgui.data.preprocessing.computed_columns import find_dependencies
from sevgui.data.roles import Role
from sevgui.engine.cross_validation import EXCLUDED, TEST_SET, assign_folds
from sevgui.errors import InputError
from sevgui.model.domains import AttributeDomain
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitTerm, StatusCondition
from sevgui.training.partitioning import find_fair_sample

PROXY_CORRELATION = 0.5
MIN_CATEGORY_COUNT = 10  # learning states, for a category to be covered
_TEST_FRACTION = 0.2
_FOLD_COUNT = 10
_SEED = 0
_MAX_STATUS_TERM_COUNT = 200
_MAX_MISSING_FRACTION = 0.05  # of a term or condition


@dataclass(frozen=True, eq=False)
class LimitData:
    """What all limits of a study share, whichever attribute they limit. Rows are those of `table`."""

    table: pd.DataFrame
    criteria: dict[str, SecurityCriterion]  # the valid ones
    # (severity_count, row_count): negative if insecure, -inf for a collapse, +inf if it doesn't apply
    distances: FloatArray
    partition: IntArray  # EXCLUDED, TEST_SET or a fold
    numeric_names: list[str]
    statuses: tuple[StatusCondition, ...]  # with the categories that enough learning states have
    rare_categories: list[tuple[str, str]]
    input_names: frozenset[str]  # the columns with the role of an attribute; any other may be a result

    @cached_property
    def columns(self) -> StateColumns:
        return StateColumns.from_table(self.table, self.statuses)

    @cached_property
    def is_secure(self) -> BoolArray:
        return np.asarray((self.distances >= 0).all(axis=0))

    @cached_property
    def is_learning(self) -> BoolArray:
        """Whether each row is in a fold, and has no category that is too rare to be covered."""
        is_learning = self.partition >= 0
        for status in self.statuses:
            is_learning &= ~(self.columns.get_values(status.attribute) < 0)
        return is_learning

    @cached_property
    def is_fair_sample(self) -> BoolArray:
        """Whether each row is drawn like the states to come. Any other is never a test state."""
        return find_fair_sample(self.table)

    @property
    def is_test(self) -> BoolArray:
        return np.asarray(self.partition == TEST_SET)

    @cached_property
    def varying_statuses(self) -> list[StatusCondition]:
        """The statuses that can be a condition or a term."""
        return [
            status
            for status in self.statuses
            if len(status.categories) > 1 and self.is_usable_input(status.attribute)
        ]

    @cached_property
    def status_terms(self) -> list[LimitTerm]:
        """A term for each category of `varying_statuses` but its most common, most frequent first."""
        counts_by_term = {}
        for status in self.varying_statuses:
            codes = self.columns.get_values(status.attribute)[self.is_learning]
            counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(status.categories))
            for code in np.argsort(-counts, kind="stable")[1:]:
                counts_by_term[LimitTerm(status.attribute, 1.0, status.categories[code])] = counts[code]
        return sorted(counts_by_term, key=lambda term: -counts_by_term[term])[:_MAX_STATUS_TERM_COUNT]

    def is_usable_input(self, name: str) -> bool:
        """Return whether `name` is known before the contingency, and in nearly every state."""
        is_missing = ~np.isfinite(self.columns.get_values(name)[self.partition >= 0])
        return name in self.input_names and bool(is_missing.mean() <= _MAX_MISSING_FRACTION)

    def build_term_matrix(self, terms: list[LimitTerm], rows: IntArray) -> FloatArray:
        """Return shape (len(rows), len(terms)), with each term's mean in place of its missing values."""
        matrix = np.empty((len(rows), len(terms)), order="F")
        for index, term in enumerate(terms):
            values = self.columns.get_term_values(term)[rows]
            is_given = np.isfinite(values)
            matrix[:, index] = np.where(is_given, values, values[is_given].mean() if is_given.any() else 0)
        return matrix


def describe_unavailable(study: StudyDocument) -> str:
    """Return why no limits can be derived from `study`, with the way out, or "" if they can."""
    if not study.models:
        return "Limits are derived for the contingencies that have a tree. Train one first."
    criteria = build_criteria(study)
    if all(criterion.invalid_reason for criterion in criteria.values()):
        name, criterion = next(iter(criteria.items()))
        return f'Limits need a security criterion, and "{name}" has none. {criterion.invalid_reason}.'
    if not list_numeric_attributes(study):
        return "The study has no numeric attribute to limit."
    return ""


def list_numeric_attributes(study: StudyDocument) -> list[str]:
    """Return the trees' numeric attributes that are neither a result nor the pre-contingency margin."""
    return [name for name, domain in _collect_domains(study).items() if not domain.is_categorical]


def load_limit_data(study: StudyDocument) -> LimitData:
    """Return the data of `study`, with the same partition on every call. Raise InputError if unusable."""
    if message := describe_unavailable(study):
        raise InputError(message)
    table = study.table
    criteria = {name: item for name, item in build_criteria(study).items() if not item.invalid_reason}
    for name in criteria:
        require_column(table, name)
    distances = np.array(
        [
            compute_true_distances(study, name, criterion).filled(np.inf)
            for name, criterion in criteria.items()
        ]
    )
    domains = _collect_domains(study)
    # A state without a pre-contingency margin has no true verdict.
    is_usable = ~np.isnan(distances).any(axis=0)
    settings = study.models[next(iter(criteria))].settings
    if settings.weight:
        is_usable &= AttributeDomain(settings.weight).encode_from_table(table) > 0

    def find_group_ids(rows: IntArray) -> IntArray:
        profile = study.preprocessed.profile
        grouping = find_row_groups(
            table, next(iter(criteria)), list(domains), settings.group, rows=rows, profile=profile
        )
        return np.arange(len(rows)) if grouping.group_ids is None else grouping.group_ids

    is_fair_sample = find_fair_sample(table)
    rows = np.flatnonzero(is_usable & is_fair_sample)
    if len(rows) < _FOLD_COUNT:
        raise InputError(f"Only {len(rows)} states have a true verdict: too few to derive limits from.")
    partition = np.full(len(table), EXCLUDED)
    partition[rows] = assign_folds(find_group_ids(rows), _TEST_FRACTION, _FOLD_COUNT, _SEED)
    if partition.max() < 1:
        raise InputError("The states form too few groups to test limits on. Choose another group, or none.")
    if len(rows := np.flatnonzero(is_usable & ~is_fair_sample)):
        partition[rows] = np.unique(find_group_ids(rows), return_inverse=True)[1] % _FOLD_COUNT
    statuses = []
    rare_categories = []
    for name in (name for name, domain in domains.items() if domain.is_categorical):
        codes, labels = encode_column_categories(study.preprocessed.profile, name)
        counts = np.bincount(codes[(partition >= 0) & (codes >= 0)], minlength=len(labels))
        covered_codes = np.flatnonzero(counts >= MIN_CATEGORY_COUNT)
        statuses.append(StatusCondition(name, tuple(labels[code] for code in covered_codes)))
        rare_categories += [(name, labels[code]) for code in np.flatnonzero(counts < MIN_CATEGORY_COUNT)]
    numeric_names = [name for name, domain in domains.items() if not domain.is_categorical]
    input_names = frozenset(name for name, role in study.roles.items() if role.role is Role.ATTRIBUTE)
    return LimitData(
        table, criteria, distances, partition, numeric_names, tuple(statuses), rare_categories, input_names
    )


def list_candidate_terms(data: LimitData, attribute: str) -> list[LimitTerm]:
    """Return the statuses and numeric attributes that vary, and are no proxy for `attribute`."""
    rows = np.flatnonzero(data.is_learning)
    if not len(rows):
        return []
    values = data.build_term_matrix([LimitTerm(attribute, 1.0)], rows)[:, 0]
    values = values - values.mean()
    numeric_terms = [LimitTerm(name, 1.0) for name in data.numeric_names if data.is_usable_input(name)]
    terms = []
    for term in (*data.status_terms, *numeric_terms):
        term_values = data.build_term_matrix([term], rows)[:, 0]
        norm_product = np.linalg.norm(term_values - term_values.mean()) * np.linalg.norm(values)
        if np.ptp(term_values) > 0 and abs(term_values @ values) < PROXY_CORRELATION * norm_product:
            terms.append(term)
    return terms


def _collect_domains(study: StudyDocument) -> dict[str, AttributeDomain]:
    """Return the domains of all trees in table order, without results and what is computed from them."""
    domains = {
        name: domain for model in study.models.values() for name, domain in model.dataset.domains.items()
    }
    result_names = {*study.severities, find_margin_column(study)}
    result_names |= {name for name in study.roles if parse_own_header(name) or is_companion_column(name)}
    return {
        name: domains[name]
        for name in study.roles
        if name in domains and result_names.isdisjoint(find_dependencies([name], study.pipeline.formulas))
    }
