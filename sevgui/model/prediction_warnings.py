"""Warning rules that states have triggered, and their conversion to a text column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import IntArray
from sevgui.model.warning_rules import WARNING_SEPARATOR, WarningKind, WarningRule


@dataclass(frozen=True)
class PredictionWarning:
    """A rule and the positional indices of the states that triggered it."""

    rule: WarningRule
    state_indices: IntArray

    @property
    def kind(self) -> WarningKind:
        return self.rule.kind

    @property
    def text(self) -> str:
        return self.rule.message

    @property
    def attribute(self) -> str:
        return self.rule.attribute


@dataclass(frozen=True)
class StateReason:
    """A text that explains a result, and the positional indices of the states that it applies to."""

    text: str
    state_indices: IntArray


def sort_warnings(warnings: Iterable[PredictionWarning]) -> list[PredictionWarning]:
    """Return those of `warnings` that apply to at least one state, most serious first."""
    triggered_warnings = (warning for warning in warnings if len(warning.state_indices))
    return sorted(triggered_warnings, key=lambda warning: warning.rule.sort_key)


def build_text_column(
    messages: Sequence[PredictionWarning | StateReason], state_count: int
) -> pd.Categorical[str]:
    """Return each state's `messages` joined into one text. Each distinct combination is built once."""
    codes = np.zeros(state_count, np.int32)
    code_chain = [(0, "")]  # by code: the code that it extends, and the added text
    for message in messages:
        previous_codes, inverse_indices = np.unique(codes[message.state_indices], return_inverse=True)
        codes[message.state_indices] = len(code_chain) + inverse_indices
        code_chain += [(code, message.text) for code in previous_codes.tolist()]
    affected_states = np.flatnonzero(codes != 0)
    code_indices, used_codes = pd.factorize(codes[affected_states])
    categories = {"": 0}
    category_codes = []
    for code in used_codes.tolist():
        texts = []
        while code:
            code, text = code_chain[code]
            texts.append(text)
        category_codes.append(categories.setdefault(WARNING_SEPARATOR.join(reversed(texts)), len(categories)))
    codes[affected_states] = np.array(category_codes, np.int64)[code_indices]
    return pd.Categorical.from_codes(codes, pd.Index(list(categories), dtype="str"), validate=False)
