"""The descriptor of a parameter, from which its validation, form field and command-line option derive."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from sevgui.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


@dataclass(frozen=True)
class Constraint:
    """The valid values of a parameter. `requirement` completes the sentence "It must be ..."."""

    value_type: type
    requirement: str
    is_allowed: Callable[[Any], bool] = lambda value: True


BOOLEAN = Constraint(bool, "True or False")


def make_integer_range(minimum: int, maximum: int | None = None) -> Constraint:
    """Return the constraint for an integer from `minimum` to `maximum`, inclusive; None means no maximum."""
    if maximum is None:
        return Constraint(int, f"a whole number, {minimum} or more", lambda value: minimum <= value < 2**63)
    return Constraint(
        int, f"a whole number from {minimum:,} to {maximum:,}", lambda value: minimum <= value <= maximum
    )


def make_float_range(minimum: float, maximum: float, unit: str = "") -> Constraint:
    """Return the constraint for a number from `minimum` to `maximum`, inclusive."""
    requirement = f"a number from {minimum:,} to {maximum:,} {unit}".strip()
    return Constraint(float, requirement, lambda value: minimum <= value <= maximum)


@dataclass(frozen=True)
class ParameterSpec:
    """The label, help text and valid values of one parameter."""

    label: str
    help: str
    constraint: Constraint
    section: str = ""  # the form's page
    unit: str = ""
    if_none: str = ""  # the label for None; empty if None is not allowed

    @property
    def value_type(self) -> type:
        return self.constraint.value_type

    @property
    def requirement(self) -> str:
        return self.constraint.requirement

    def validate_value(self, value: object, name: str) -> Any:
        """Return `value` converted to `value_type`, or raise InputError that calls the parameter `name`."""
        if value is None:
            if self.if_none:
                return None
            raise InputError(f"{name} must be {self.requirement}.")
        if isinstance(value, float) and self.value_type is int and value.is_integer():
            value = int(value)
        accepted_type = {int: Integral, float: Real}.get(self.value_type, self.value_type)
        if isinstance(value, accepted_type) and isinstance(value, bool) == (self.value_type is bool):
            converted_value = self.value_type(value)
            is_finite = self.value_type is not float or math.isfinite(converted_value)
            if is_finite and self.constraint.is_allowed(converted_value):
                return converted_value
        raise InputError(f"{name} must be {self.requirement}, not {value!r}.")


def define_parameter(default: object, spec: ParameterSpec) -> Any:
    """Return a dataclass field with `default` that carries `spec`."""
    return field(default=default, metadata={"spec": spec})


def get_parameter_specs(settings_class: type[DataclassInstance]) -> dict[str, ParameterSpec]:
    """Return the specs of a dataclass whose fields were made by `define_parameter`, by field name."""
    return {parameter.name: parameter.metadata["spec"] for parameter in fields(settings_class)}
