"""Regression trees for contingency severity. The public names load on first use, so importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

from sevgui.errors import InputError
from sevgui.progress import Cancelled

__all__ = [
    "Cancelled",
    "InputError",
    "Limits",
    "Model",
    "Settings",
    "Study",
    "TreeRegressor",
    "open_study",
    "read_network",
    "read_table",
    "simulate",
    "train",
    "train_all",
]

if TYPE_CHECKING:
    from sevgui.api import Limits, Model, Study, open_study, simulate, train, train_all
    from sevgui.data.readers.table_reader import read_table
    from sevgui.estimator import TreeRegressor
    from sevgui.grid.network import read_network
    from sevgui.model.settings import Settings
else:
    # The other names are in sevgui.api, which takes longer to import.
    _MODULES_BY_NAME = {
        "Settings": "sevgui.model.settings",
        "TreeRegressor": "sevgui.estimator",
        "read_network": "sevgui.grid.network",
        "read_table": "sevgui.data.readers.table_reader",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'sevgui' has no attribute {name!r}")
        return getattr(import_module(_MODULES_BY_NAME.get(name, "sevgui.api")), name)


def __dir__() -> list[str]:
    return __all__
