"""Detection of an attribute that explains a severity so well that it may be another result."""

import numpy as np

from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.roles import ColumnRoles
from sevgui.model.severity_model import SeverityModel

_MIN_EXPLAINED_FRACTION = 0.9


def find_dominant_attribute(model: SeverityModel, roles: ColumnRoles | None) -> str | None:
    """Return the unconfirmed attribute whose splits remove nearly all of the variance, or None.

    An attribute is confirmed if the user assigned its role, or its header says that it precedes the
    contingency.
    """
    gains = model.attribute_gains
    if len(gains) < 2 or not gains.any():
        return None
    name = model.dataset.attributes[int(np.argmax(gains))].name
    if parse_header(name).is_cause or (roles and name in roles and roles[name].is_user_defined):
        return None
    learning_mse = model.fitted_tree.path.learning_mse
    explained_fraction = 1 - learning_mse[model.pruning_step] / learning_mse.max()
    return name if explained_fraction * gains.max() / gains.sum() >= _MIN_EXPLAINED_FRACTION else None


def format_dominant_attribute_note(name: str) -> str:
    return (
        f'"{name}" alone explains nearly all of the severity. If it is not known before the contingency, '
        "the scores mislead: train again without it."
    )
