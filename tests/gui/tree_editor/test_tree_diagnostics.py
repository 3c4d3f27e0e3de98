"""Tests of the diagnostics that the Tree tab shows under the scores."""

from support.gui_steps import make_step_table

from sevgui.model.settings import Settings
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model


def test_single_leaf_names_its_outlier(driver, rng):
    table = make_step_table(rng)
    severity = table.columns[-1]
    table.loc[17, severity] = 51_234.5
    model = train_model(table, severity, settings=Settings(test_share=0))
    driver.open_study(StudyDocument(table, [model]))
    label = driver.page.tree.diagnostics_label
    assert label.isVisible()
    assert "in row 18" in label.text()
    driver.workspace.commit_model(model.prune_to_size(1000), "Size")
    driver.wait_until_idle()
    assert not label.isVisible()
