"""Inference of a column's meaning from the keywords in its header."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from sevgui.data.columns import normalize_category, split_unit
from sevgui.data.inference.keywords import (
    CATEGORY_WORDS,
    CAUSE_QUALIFIER_WORDS,
    CODE_SUFFIX_WORDS,
    COUNT_PREFIX_WORDS,
    COUNT_WORDS,
    ELEMENT_LETTERS,
    ELEMENT_WORDS,
    EXTREME_WORDS,
    GENERIC_CATEGORY_WORDS,
    HIGH_IS_SEVERE_WORDS,
    IDENTIFIER_WORDS,
    INPUT_WORDS,
    LOW_IS_SEVERE_WORDS,
    MEASUREMENT_WORDS,
    OUTAGE_WORDS,
    POST_CONTINGENCY_WORDS,
    PRE_CONTINGENCY_WORDS,
    RESULT_WORDS,
    ROW_WORDS,
    SCENARIO_QUALIFIER_WORDS,
    SCENARIO_WORDS,
    SERVICE_WORDS,
    SEVERITY_WORDS,
    SWITCHING_LABELS,
    TIME_QUALIFIER_WORDS,
    TIME_WORDS,
    TIMESTAMP_WORDS,
    VERDICT_LABELS,
    WEIGHT_QUALIFIER_WORDS,
    WEIGHT_WORDS,
)
from sevgui.data.inference.own_headers import OwnHeader, is_companion_column, parse_own_header


def split_words(text: str) -> tuple[str, ...]:
    """Return the lower-case words and numbers of `text`: ("bus", "num", "4") for "BusNum_04"."""
    spaced_text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", spaced_text.casefold()))


@dataclass(frozen=True)
class ParsedHeader:
    """A column header split into words and a unit, with keyword predicates."""

    words: tuple[str, ...]
    """Words and numbers in lower case, without the unit."""
    terms: frozenset[str]
    """The words that are not numbers."""
    unit: str
    own_form: OwnHeader | None
    """The parts of the header, if it has one of the forms that sevgui writes."""
    is_companion: bool
    """Whether the column describes a result, and is neither attribute nor severity: "Load lost: ..."."""

    def _has_word_pair(self, first: str, second: str) -> bool:
        return first in self.terms and (first, second) in pairwise(self.words)

    @cached_property
    def _is_clearing_time(self) -> bool:
        """Whether "cct" means critical clearing time here, rather than circuit."""
        return self.words[:1] == ("cct",) and (len(self.words) == 1 or self.unit in ("s", "ms"))

    @cached_property
    def is_pre_contingency(self) -> bool:
        """Whether the header marks a pre-contingency value: "Pre-contingency margin", "n0_min_vm"."""
        if self.own_form or self.is_companion:
            return False
        if not (self.terms & PRE_CONTINGENCY_WORDS or self._has_word_pair("n", "0")):
            return False
        return self.words[0] in PRE_CONTINGENCY_WORDS or not self.terms & (
            SEVERITY_WORDS | HIGH_IS_SEVERE_WORDS - EXTREME_WORDS | POST_CONTINGENCY_WORDS
        )

    @cached_property
    def is_severity(self) -> bool:
        if self.own_form or self.is_companion:
            return not self.is_companion
        is_outage_margin = "margin" in self.terms and bool(self.terms & OUTAGE_WORDS)
        is_n_1_result = self._has_word_pair("n", "1") and ("margin" in self.terms or self.is_extreme)
        has_keyword = (
            is_outage_margin or is_n_1_result or self._is_clearing_time or bool(self.terms & SEVERITY_WORDS)
        )
        return has_keyword and not self.is_pre_contingency

    @cached_property
    def is_result(self) -> bool:
        return self.is_companion or (bool(self.terms & RESULT_WORDS) and not self.is_pre_contingency)

    @cached_property
    def is_extreme(self) -> bool:
        return not self.is_pre_contingency and bool(self.terms & EXTREME_WORDS)

    @cached_property
    def is_quantity(self) -> bool:
        return bool(self.unit or self.terms & MEASUREMENT_WORDS)

    @cached_property
    def is_code(self) -> bool:
        """Whether integers in this column are codes, not quantities: "outaged_idx", "From bus", "gen_out"."""
        if self.unit or not self.terms:
            return False
        last_term = next(word for word in reversed(self.words) if word in self.terms)
        if last_term in CATEGORY_WORDS or last_term in CODE_SUFFIX_WORDS:
            return True
        if self.words[0] in COUNT_PREFIX_WORDS and len(self.terms) > 1:
            return False
        if self.words[-1] in ELEMENT_WORDS and self.terms & EXTREME_WORDS:
            return True
        if self.is_quantity or self.terms & COUNT_WORDS:
            return False
        if last_term in IDENTIFIER_WORDS:
            return bool(self.terms & (ELEMENT_WORDS | OUTAGE_WORDS | CATEGORY_WORDS | SCENARIO_WORDS))
        # "Bus 4" ends in a number and is a measurement at that bus; "lines out" is a count.
        if last_term == "out":
            return bool(self.terms & ELEMENT_WORDS)
        return (
            self.words[-1] in ELEMENT_WORDS or last_term in OUTAGE_WORDS or self.words[-1] in SCENARIO_WORDS
        )

    @cached_property
    def is_row_number(self) -> bool:
        """Whether the header denotes a row number or has no words: "Nr", "Unnamed: 0", "#"."""
        return (
            not self.unit
            and self.terms <= IDENTIFIER_WORDS | ROW_WORDS
            and bool(self.terms or not self.words)
        )

    @cached_property
    def is_scenario(self) -> bool:
        has_keyword = bool(self.terms & SCENARIO_WORDS) or {"operating", "point"} <= self.terms
        return (
            has_keyword
            and not self.unit
            and self.terms <= SCENARIO_WORDS | SCENARIO_QUALIFIER_WORDS | IDENTIFIER_WORDS
        )

    @cached_property
    def is_identifier(self) -> bool:
        return bool(self.terms & IDENTIFIER_WORDS)

    @cached_property
    def is_equipment(self) -> bool:
        return bool(self.terms & (ELEMENT_WORDS | OUTAGE_WORDS))

    @cached_property
    def is_weight(self) -> bool:
        return bool(self.terms & WEIGHT_WORDS) and self.terms <= WEIGHT_WORDS | WEIGHT_QUALIFIER_WORDS

    @cached_property
    def is_time(self) -> bool:
        has_only_time_words = self.terms <= TIME_WORDS | TIME_QUALIFIER_WORDS
        return bool(self.terms & (TIME_WORDS if has_only_time_words else TIMESTAMP_WORDS))

    @cached_property
    def is_cause(self) -> bool:
        """Whether the header names only equipment or a study input: "Line 5-8", "wind", "P line 5-8"."""
        cause_words = ELEMENT_WORDS | OUTAGE_WORDS | INPUT_WORDS | CATEGORY_WORDS
        known_words = cause_words | SERVICE_WORDS | IDENTIFIER_WORDS | CAUSE_QUALIFIER_WORDS
        unknown_terms = {term for term in self.terms - known_words if len(term) > 1}
        return self.is_pre_contingency or (
            bool(self.terms & cause_words - GENERIC_CATEGORY_WORDS) and not unknown_terms
        )

    @cached_property
    def low_is_severe(self) -> bool:
        if self.own_form:
            return self.own_form.low_is_severe
        return (
            self._is_clearing_time or bool(self.terms & LOW_IS_SEVERE_WORDS)
        ) and not self.terms & HIGH_IS_SEVERE_WORDS

    @cached_property
    def quantity_terms(self) -> frozenset[str]:
        """The measured quantity without location or extreme: {"margin"} for "Min margin, line 3-4"."""
        return frozenset(self.terms - ELEMENT_WORDS - OUTAGE_WORDS - EXTREME_WORDS - ELEMENT_LETTERS)


@lru_cache(maxsize=20_000)
def parse_header(column_name: Hashable) -> ParsedHeader:
    text = str(column_name)
    name, unit = split_unit(text)
    words = split_words(name)
    terms = frozenset(word for word in words if not word.isdigit())
    return ParsedHeader(words, terms, unit, parse_own_header(text), is_companion_column(text))


def are_switching_labels(categories: Iterable[Hashable]) -> bool:
    """Return whether all `categories` are equipment statuses, such as "in" and "out"."""
    return all(normalize_category(category) in SWITCHING_LABELS for category in categories)


def has_verdict_label(categories: Iterable[Hashable]) -> bool:
    """Return whether any of `categories` is a study conclusion, such as "stable" or "unstable"."""
    return any(normalize_category(category) in VERDICT_LABELS for category in categories)
