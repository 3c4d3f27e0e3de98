"""Tests of File > Document Details."""

from support.margin_tables import get_masked_risk_study

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.export.document_details_dialog import DocumentDetailsDialog
from sevgui.study.document_details import MAX_DETAIL_LENGTH, DocumentDetails


def open_details_dialog(driver):
    driver.trigger_action(ActionId.EDIT_DOCUMENT_DETAILS)
    return driver.get_dialog(DocumentDetailsDialog)


def test_details_are_stored_as_one_undo_step(driver):
    driver.open_study(get_masked_risk_study())
    dialog = open_details_dialog(driver)
    dialog.text_edits["notes"].setPlainText("<b>first\nsecond")
    driver.type_text(dialog.line_edits["approver"], " Dispatch ")
    driver.click_button(dialog, "OK")
    assert driver.workspace.study.document_details == DocumentDetails(
        approver="Dispatch", notes="<b>first\nsecond"
    )
    dialog = open_details_dialog(driver)
    assert dialog.text_edits["notes"].toPlainText() == "<b>first\nsecond"
    driver.click_button(dialog, "OK")
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.study.document_details == DocumentDetails()


def test_overlong_text_keeps_the_dialog_open(driver):
    driver.open_study(get_masked_risk_study())
    dialog = open_details_dialog(driver)
    dialog.text_edits["notes"].setPlainText("x" * (MAX_DETAIL_LENGTH + 1))
    driver.click_button(dialog, "OK")
    assert "the limit is 5,000" in dialog.message_label.text()
    driver.click_button(dialog, "Cancel")
    assert driver.workspace.study.document_details == DocumentDetails()
