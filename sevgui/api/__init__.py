"""The public Python API: thin wrappers that give the internal model and study their documented names."""

from sevgui.api.functions import open_study, simulate, train, train_all
from sevgui.api.limits import Limits
from sevgui.api.model import Model
from sevgui.api.study import Study

__all__ = ["Limits", "Model", "Study", "open_study", "simulate", "train", "train_all"]
