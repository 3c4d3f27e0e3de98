"""Steps shared by the end-to-end GUI tests."""

import numpy as np
import pandas as pd

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.training.training_dialog import TrainingDialog

LOAD = "Load [MW]"
SEVERITY = "Severity [MW]"


def make_step_table(rng, step=100):
    """Return a table whose severity rises by `step` above a load of 500 MW."""
    table = pd.DataFrame({LOAD: rng.uniform(0, 1000, 200), "Wind [MW]": rng.uniform(0, 300, 200)})
    return table.assign(**{SEVERITY: np.where(table[LOAD] > 500, step, 0) + rng.normal(20, 2, 200)}).round(2)


def write_csv(table, path):
    """Write `table` to `path` and return `path`."""
    table.to_csv(path, index=False)
    return path


def import_file(driver, path, action_id=ActionId.IMPORT_TABLE):
    driver.trigger_action(action_id)
    driver.select_file(path)
    driver.click(driver.get_dialog(ImportDialog).import_button)


def train_with_defaults(driver):
    """Train through the training dialog and return the model."""
    driver.trigger_action(ActionId.TRAIN)
    driver.click(driver.get_dialog(TrainingDialog).train_button)
    return driver.workspace.model


def wait_for_preview(driver, dialog_type):
    """Return the open dialog of `dialog_type` once its preview is up to date."""
    dialog = driver.get_dialog(dialog_type)
    driver.qtbot.waitUntil(lambda: dialog.is_preview_current)
    return dialog


def save_and_reopen(driver, directory):
    """Save the study in `directory`, close it, open it again and return it."""
    original_study = driver.workspace.study
    path = directory / "reopened.sevgui"
    path.unlink(missing_ok=True)
    driver.trigger_action(ActionId.SAVE_AS)
    driver.select_file(path)
    driver.trigger_action(ActionId.CLOSE_STUDY)
    driver.trigger_action(ActionId.OPEN_STUDY)
    driver.select_file(path)
    study = driver.workspace.study
    assert study is not original_study
    assert (study.pipeline, study.change_log) == (
        original_study.pipeline,
        original_study.change_log,
    )
    return study
