"""A study's assessment settings: named states, controls and security criteria."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from sevgui.errors import InputError

OperatingState = Mapping[str, float | str]
"""One operating state: its known values, by column name."""


@dataclass(frozen=True)
class AssessmentSettings:
    """The operator's inputs to verdicts and remedial actions. Invalid values raise InputError."""

    named_states: Mapping[str, OperatingState] = field(default_factory=dict)
    controls: tuple[str, ...] = ()
    margin_column: str | None = None  # the pre-contingency margin; None: detect it by name; "": there is none
    required_margin: float = 0.0
    confidence: float = 0.99  # one-sided, for a "secure" verdict
    # by severity: the criterion of a level, and the target of any severity's remedial actions
    limits: Mapping[str, float] = field(default_factory=dict)
    allowed_load_loss: float = 0.0  # the load in MW that a contingency may island

    def __post_init__(self) -> None:
        object.__setattr__(self, "controls", tuple(self.controls))
        values = [value for state in self.named_states.values() for value in state.values()]
        if not all(isinstance(value, str) or math.isfinite(value) for value in values):
            raise InputError("A named state may hold only numbers and categories.")
        if not all(isinstance(name, str) for name in (*self.controls, self.margin_column or "")):
            raise InputError("Controls and the margin are given by their columns' names.")
        if not math.isfinite(self.required_margin):
            raise InputError(f"The required margin must be a number, not {self.required_margin}.")
        if not all(map(math.isfinite, self.limits.values())):
            raise InputError("A severity's limit must be a number.")
        if not 0 <= self.allowed_load_loss < math.inf:
            raise InputError(f"The allowed load loss must be 0 MW or more, not {self.allowed_load_loss}.")
        if not 0.5 <= self.confidence < 1:
            raise InputError("The confidence of a verdict must be at least 50 % and below 100 %.")

    def with_state(self, name: str, state: OperatingState) -> AssessmentSettings:
        """Return settings with `state` stored as `name`, replacing any state of that name."""
        if not name.strip():
            raise InputError("Give the state a name.")
        if not state:
            raise InputError("The state is empty. Enter its values in the state panel first.")
        return replace(self, named_states={**self.named_states, name.strip(): dict(state)})

    def without_states(self, names: Collection[str]) -> AssessmentSettings:
        return replace(
            self, named_states={name: state for name, state in self.named_states.items() if name not in names}
        )

    def with_state_renamed(self, name: str, new_name: str) -> AssessmentSettings:
        new_name = new_name.strip()
        if not new_name:
            raise InputError("Type the new name first.")
        if new_name != name and new_name in self.named_states:
            raise InputError(f'There is a state named "{new_name}" already.')
        return replace(
            self,
            named_states={
                new_name if existing_name == name else existing_name: state
                for existing_name, state in self.named_states.items()
            },
        )
