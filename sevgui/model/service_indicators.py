"""The attributes that say whether a grid element is in service, and each state's outage order."""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, IntArray
from sevgui.data.columns import normalize_category
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import (
    ELEMENT_WORDS,
    IN_SERVICE_LABELS,
    OUT_OF_SERVICE_LABELS,
    OUTAGE_WORDS,
    SERVICE_STATUS_WORDS,
    SHUNT_WORDS,
)
from sevgui.data.inference.table_profile import TableProfile, cache_per_table
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain


@dataclass(frozen=True)
class ServiceIndicator:
    """A categorical attribute that says whether a grid element is in service."""

    domain: AttributeDomain
    in_service_code: int

    @property
    def in_service_category(self) -> str:
        return (self.domain.categories or ())[self.in_service_code]


def list_service_indicators(dataset: ModelDataset) -> list[ServiceIndicator]:
    """Return an indicator for each domain of `dataset` that describes a service status."""
    candidates = (
        _detect_service_indicator(domain, dataset) for domain in dataset.domains.values() if domain.categories
    )
    return [indicator for indicator in candidates if indicator]


def compute_outage_orders(dataset: ModelDataset) -> IntArray:
    """Return, for each row of the table, the number of elements out of service, shunts excepted."""
    outage_orders = np.zeros(len(dataset.table), np.int64)
    for indicator in list_service_indicators(dataset):
        if get_element_kind(indicator.domain.name) not in SHUNT_WORDS:
            domain = indicator.domain
            outage_orders += _find_outages(
                dataset.profile, domain.name, domain.categories, indicator.in_service_code
            )
    return outage_orders


@cache_per_table
def _find_outages(
    profile: TableProfile, name: str, categories: tuple[str, ...] | None, in_service_code: int
) -> BoolArray:
    """Return the rows in which `name` is out. A domain can't be the cache key, as its bounds are NaN."""
    codes = AttributeDomain(name, categories).encode_from_table(profile.table)
    return np.asarray((codes != in_service_code) & ~np.isnan(codes))


def get_element_kind(name: str) -> str:
    """Return the first word of `name` that denotes a kind of grid element, or ""."""
    return next((word for word in parse_header(name).words if word in ELEMENT_WORDS), "")


def _detect_service_indicator(domain: AttributeDomain, dataset: ModelDataset) -> ServiceIndicator | None:
    """Return the indicator for `domain`, or None if it does not describe a service status.

    If no category means "in service", as with 0 and 1, the most common one that does not mean "out" is used.
    """
    keys = [normalize_category(category) for category in domain.categories or ()]
    terms = parse_header(domain.name).terms
    for code, key in enumerate(keys):
        if key in IN_SERVICE_LABELS:
            return ServiceIndicator(domain, code)
    is_boolean = set(keys) <= {"0", "1", "true", "false", "yes", "no"}
    is_element = is_boolean or (len(keys) == 2 and terms & (ELEMENT_WORDS | SERVICE_STATUS_WORDS))
    if (
        not (is_element or terms & OUTAGE_WORDS or OUT_OF_SERVICE_LABELS & set(keys))
        or set(keys) <= OUT_OF_SERVICE_LABELS
    ):
        return None
    codes = domain.encode_column(dataset.table[domain.name])[dataset.learning_rows]
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(keys))
    return ServiceIndicator(
        domain, int(np.argmax(np.where([key in OUT_OF_SERVICE_LABELS for key in keys], -1, counts)))
    )
