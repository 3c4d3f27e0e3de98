"""Tests that the card, the report and the workbook go by each region's share of insecure states."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from support.margin_tables import LINE, LOSS, count_insecure_by_leaf, get_masked_risk_study

import sevgui
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model
from sevgui.workflows.export import build_export_request, export_models

pytestmark = pytest.mark.usefixtures("qapp")
requires_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")


def export_page(study, path, page_number):
    export_models(build_export_request(study, "north", None, "A4"), path)
    text = subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
    return " ".join(text.split("\f")[page_number - 1].split())


@requires_pdftotext
def test_card_starts_with_the_least_secure_region_although_its_loss_is_smallest(tmp_path):
    study = get_masked_risk_study()
    counts = count_insecure_by_leaf(study.models[LOSS], 0)
    card = export_page(study, tmp_path / "r.pdf", 2)
    share = (counts["sum"] / counts["count"]).max()
    assert re.search(rf"Collapses \d+ [^%]*{LINE} is out[^%]* bus 7 \(\d+ %\) {100 * share:.0f} %", card)
    assert "They hold" not in card


@requires_pdftotext
@pytest.mark.parametrize("pruning", ["none", sevgui.Settings().pruning])
def test_tree_no_better_than_the_mean_gets_no_card(rng, tmp_path, pruning):
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["x", "y"])
    model = train_model(table, "y", settings=sevgui.Settings(pruning=pruning))
    first_page = export_page(StudyDocument(table, [model]), tmp_path / "r.pdf", 1)
    assert b"card for the control room" not in subprocess.check_output(["pdftotext", tmp_path / "r.pdf", "-"])
    assert "no better than the mean" in first_page


def test_workbook_gives_each_region_its_share_and_limiting_element(tmp_path):
    study = get_masked_risk_study()
    export_models(build_export_request(study, "north", None, "A4"), tmp_path / "r.xlsx")
    regions = pd.read_excel(tmp_path / "r.xlsx", "Regions", engine="calamine")
    counts = count_insecure_by_leaf(study.models[LOSS], 0)
    assert list(regions["Share insecure"]) == pytest.approx(list(counts["sum"] / counts["count"]))
    assert list(regions["Limiting element"] == "bus 7") == list(regions.Rule.str.contains(f"{LINE} is out"))
