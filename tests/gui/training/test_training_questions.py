"""The questions about failed runs and dominant attributes, and the derived severities, in the window."""

import numpy as np
import pandas as pd
import pytest
from support.gui_steps import import_file, save_and_reopen, write_csv

from sevgui.data.roles import Role
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.training.dominant_attribute_dialog import DominantAttributeDialog
from sevgui.gui.training.training_dialog import TrainingDialog

SEVERITY = "Severity: line 3-4 [MW]"
MARGIN = "Pre-contingency margin [MW]"


@pytest.fixture
def table(rng):
    load = rng.uniform(100, 500, 200)
    return pd.DataFrame(
        {"Load [MW]": load, MARGIN: rng.uniform(500, 900, 200), SEVERITY: load + rng.normal(0, 40, 200)}
    )


def open_training_dialog(driver):
    if not driver.find_dialogs(TrainingDialog):
        driver.trigger_action(ActionId.TRAIN)
    return driver.get_dialog(TrainingDialog)


@pytest.mark.parametrize("is_known", [True, False])
def test_answer_about_a_dominant_attribute_is_stored(driver, table, rng, tmp_path, is_known):
    table["kappa"] = table[SEVERITY] + rng.normal(0, 8, 200)
    import_file(driver, write_csv(table, tmp_path / "a.csv"))
    driver.click(open_training_dialog(driver).train_button)
    dialog = driver.get_dialog(DominantAttributeDialog)
    assert not dialog.ok_button.isEnabled()
    driver.click((dialog.yes_radios if is_known else dialog.no_radios)["kappa"])
    driver.click(dialog.ok_button)
    study = save_and_reopen(driver, tmp_path)
    assert study.roles["kappa"].role is (Role.ATTRIBUTE if is_known else Role.IGNORED)
    assert ("kappa" in study.models[SEVERITY].attributes) == is_known
    driver.click(open_training_dialog(driver).train_button)
    assert not driver.find_dialogs(DominantAttributeDialog)


def test_user_can_say_that_a_repeated_value_is_a_result(driver, table, tmp_path):
    table[SEVERITY] = np.where(table.index < 20, -300, table[SEVERITY])
    import_file(driver, write_csv(table, tmp_path / "a.csv"))
    driver.click(open_training_dialog(driver).train_button)
    assert len(driver.workspace.model.dataset.collapsed_rows) == 20
    dialog = open_training_dialog(driver)
    driver.click(dialog.missing_severity_form.true_results_checkbox)
    driver.click(dialog.train_button)
    model = save_and_reopen(driver, tmp_path).models[SEVERITY]
    assert not model.settings.detect_failures
    assert not len(model.dataset.collapsed_rows)


def test_derived_severities_are_added_in_one_click(driver, table, tmp_path):
    import_file(driver, write_csv(table, tmp_path / "a.csv"))
    driver.click(open_training_dialog(driver).train_button)
    driver.trigger_action(ActionId.ADD_DERIVED_SEVERITIES)
    study = save_and_reopen(driver, tmp_path)
    assert study.severities == [SEVERITY, "Post-contingency margin: line 3-4 [MW]"]
    assert np.allclose(study.table[study.severities[1]], table[MARGIN] - table[SEVERITY])
    assert study.pipeline.derived_severities.margin_column == MARGIN
