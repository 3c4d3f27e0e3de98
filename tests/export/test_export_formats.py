"""Tests that export each file format and read the result back."""

import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
import zipfile
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from PySide6.QtGui import QImageReader
from support.tables import GRID_SEVERITY, make_grid_table, make_smooth_table, train_full_tree

import sevgui
from sevgui.assessment.contingency_statistics import compute_contingency_statistics
from sevgui.assessment.ranker import compute_ranking
from sevgui.cli.main import main
from sevgui.export import tree_images
from sevgui.export.exporter import EXPORT_FORMATS, FOLDED_TO_FIT_MESSAGE, export_file
from sevgui.export.request import ExportRequest
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.progress import Cancelled
from sevgui.storage.study_file import save_study
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document import StudyDocument
from sevgui.training.refinement import refine_model
from sevgui.training.trainer import train_model

pytestmark = pytest.mark.usefixtures("qapp")
requires_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
UNIT_SEVERITY = "Severity: unit G1 [MW]"


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    table = make_grid_table(rng)
    table[UNIT_SEVERITY] = 400 - table["Load [MW]"] / 3 + rng.normal(0, 4, len(table))
    return StudyDocument(
        table, [train_model(table, name).prune_to_size(8) for name in (GRID_SEVERITY, UNIT_SEVERITY)]
    )


def make_request(model, **options):
    return ExportRequest(StudyDocument(model.dataset.table, [model]), "north", [model], **options)


def export_pdf_pages(request, output_directory):
    export_file(request, output_directory / "out.pdf")
    text = subprocess.check_output(["pdftotext", "-raw", output_directory / "out.pdf", "-"], encoding="utf-8")
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def export_svg_texts(request, output_directory):
    export_file(request, output_directory / "out.svg")
    return [
        element.text for element in ElementTree.parse(output_directory / "out.svg").iterfind(".//{*}text")
    ]


@requires_pdftotext
def test_report_has_control_card_after_conclusions_and_has_correct_table_of_contents(study, tmp_path):
    model = study.models[GRID_SEVERITY]
    pages = export_pdf_pages(ExportRequest(study, "north", [model]), tmp_path)
    worst_rule = model.get_rules_table().sort_values("mean").iloc[-1]
    for expected_text in (
        worst_rule.rule,
        model.formatter.format_range(worst_rule.low, worst_rule.high),
        compute_fingerprint(model),
        str(date.today()),
    ):
        assert expected_text in pages[1]
    assert "Conclusions" in pages[0]
    assert model.dataset.domains["Load [MW]"].range_text in pages[1]
    assert "prior outage" in pages[1]
    assert all(
        page.endswith(f"Page {page_number} of {len(pages)}") for page_number, page in enumerate(pages, 1)
    )
    for title, expected_text in {
        "Settings": "Minimum leaf size",
        "Tree": "Each card gives",
        "Card": "card for the control room",
        "Definitions": "A state lies in",
        "Rules": "Rules Fingerprint",
        "Importance": "Share of the variance",  # in a chart
        "Validation": "Guessing the mean",
        "Ranking": "Ranks first in",
    }.items():
        assert expected_text in pages[int(re.search(rf"{title} (\d+)", pages[0].split("Contents")[1])[1]) - 1]
    assert all(rule in " ".join(pages[2:]) for rule in model.get_rules_table().rule)


@requires_pdftotext
def test_control_card_lists_lowest_regions_when_low_is_severe(rng, tmp_path):
    model = train_model(make_smooth_table(rng), "y", settings=sevgui.Settings(low_is_severe=True))
    rules = model.get_rules_table().sort_values("mean")
    card = export_pdf_pages(make_request(model), tmp_path)[1]
    first_region, last_region = re.search(r"States (\d+)–?(\d*) ", card).groups()
    assert int(first_region) <= rules.index[0] + 1 <= int(last_region or first_region)
    assert re.search(r"their intervals reach (\S+?)\. ", card)[1] in set(map(model.formatter, rules.low))


@requires_pdftotext
def test_control_card_merges_regions_to_include_every_severe_one(rng, tmp_path):
    table = pd.DataFrame({"x": rng.uniform(size=3000), "line": rng.choice(["in", "out"], 3000)})
    table["y"] = (table.line == "out") * (1000 + 100 * table.x)
    model = train_model(table, "y", settings=sevgui.Settings(pruning="none")).prune_to_size(90)
    card = export_pdf_pages(make_request(model), tmp_path)[1]
    high = model.get_rules_table().high.max()
    assert re.search(r"\d+–\d+ line is out", card)
    assert f"to {model.formatter(high)}" in card
    assert "Not on this card: 1 region," in card


@requires_pdftotext
def test_large_tree_continues_on_the_referenced_pages(rng, tmp_path):
    model = train_full_tree(make_smooth_table(rng)).prune_to_size(120)
    pages = export_pdf_pages(make_request(model, paper_size="Letter"), tmp_path)
    regions = sorted(
        int(region_text) for page in pages[2:] for region_text in re.findall(r"Region (\d+)", page)
    )
    assert regions == list(range(1, len(model.leaves) + 1))
    continuations = [
        (page_number, *continuation)
        for page_number, page in enumerate(pages, 1)
        for continuation in re.findall(r"(\d+): continued on page (\d+)", page)
    ]
    assert len(continuations) > 5
    for page_number, branch_number, continuation_page in continuations:
        assert f"Branch {branch_number}, from page {page_number}" in pages[int(continuation_page) - 1]


@requires_pdftotext
def test_named_states_are_ranked_with_both_estimates(study, tmp_path):
    refined_model = refine_model(study.models[UNIT_SEVERITY], tree_only=True)
    study = study.with_models([refined_model])
    state = {"Load [MW]": 600.0, "Line 1-2": "out", "Line 2-3": "in"}
    pages = export_pdf_pages(
        ExportRequest(study, "north", [refined_model], states={"Winter <b>peak": state}), tmp_path
    )
    ranking = " ".join(pages).split("Winter <b>peak")[1]
    assert refined_model.formatter(compute_ranking(study, state).to_frame().refined[0]) in ranking
    assert "Does not apply" in ranking
    assert re.search(
        rf"Refined [\d,]+ {refined_model.formatter(refined_model.refined_scores.rmse)}", " ".join(pages)
    )


def test_contingency_statistics_count_top_ranked_contingency_per_state(study):
    table = study.table[:60]
    small_study = StudyDocument(table, study.models.values())
    top_severities = pd.Series(
        [compute_ranking(small_study, state).to_frame().severity[0] for state in table.to_dict("records")]
    )
    state_count, scales = compute_contingency_statistics(small_study)
    (ranked,) = scales.values()
    assert state_count == 60
    assert top_severities.nunique() == 2
    assert {statistics.model.severity: statistics.ranked_first_fraction for statistics in ranked} == dict(
        top_severities.value_counts(normalize=True)
    )


def test_workbook_matches_model_rules_importance_and_scores(study, tmp_path):
    export_file(ExportRequest(study, "north", list(study.models.values())), tmp_path / "out.xlsx")
    workbook = pd.read_excel(tmp_path / "out.xlsx", sheet_name=None, engine="calamine")
    assert list(workbook) == ["Regions", "Rules", "Importance", "Scores"]
    for severity, model in study.models.items():
        regions, rules, importance, scores = (
            sheet[sheet.Severity == severity] for sheet in workbook.values()
        )
        np.testing.assert_allclose(
            regions[["Estimate", "Low", "High"]], model.get_rules_table()[["mean", "low", "high"]]
        )
        assert list(regions.Rule) == list(rules.groupby("Region").Condition.agg(" and ".join))
        assert list(regions.Rule) == list(model.get_rules_table().rule)
        assert list(importance.Importance) == pytest.approx(list(model.compute_importance()))
        assert scores.RMSE.iloc[0] == pytest.approx(model.scores.rmse)


@pytest.mark.parametrize("name", ["=1+1", "<r><b>&</r>", "{=A1} $x_$ \x07"])
def test_markup_in_column_names_is_exported_as_plain_text(rng, tmp_path, name):
    table = pd.DataFrame({name: rng.normal(size=80)})
    table[f"{name} y"] = 9.0 * (table[name] > 0) + rng.normal(size=80)
    request = make_request(train_model(table, f"{name} y", [name]))
    for extension in EXPORT_FORMATS:
        export_file(request, tmp_path / f"out{extension}")
    assert name.strip(" \x07") in export_svg_texts(request, tmp_path)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as workbook:
        assert not any(
            b"<f" in workbook.read(member_name)
            for member_name in workbook.namelist()
            if "worksheets" in member_name
        )
    importance = pd.read_excel(tmp_path / "out.xlsx", "Importance", engine="calamine")
    assert importance.Attribute[0].startswith(name[:9])


@pytest.mark.parametrize("length", [3, 12])
def test_names_and_thresholds_are_not_truncated(rng, tmp_path, length):
    name = " ".join(f"Substation{number}" for number in range(length))
    table = pd.DataFrame({name: rng.normal(size=80)})
    model = train_full_tree(table.assign(y=1.0 * (table[name] > 0)))
    assert f"{model.get_split_condition(0)}?" in " ".join(export_svg_texts(make_request(model), tmp_path))
    if shutil.which("pdftotext"):
        assert f"{model.get_split_condition(0)}?" in " ".join(export_pdf_pages(make_request(model), tmp_path))


@pytest.mark.parametrize("leaf_count", [1, 3])
def test_tree_without_scores_or_intervals_exports_to_every_format(rng, tmp_path, leaf_count):
    request = make_request(
        train_full_tree(make_smooth_table(rng, 60)).prune_to_size(leaf_count), is_colored_by_band=True
    )
    for extension in EXPORT_FORMATS:
        export_file(request, tmp_path / f"out{extension}")
    text = (tmp_path / "out.txt").read_text(encoding="utf-8")
    assert "not scored" in text
    assert "nan" not in text
    assert text.count("Region") == len(request.models[0].leaves)


def test_oversized_image_is_folded_to_fit_pixel_limit(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(tree_images, "MAX_PIXELS", 3e6)
    monkeypatch.setattr(tree_images, "MAX_SIDE_LENGTH", 4000)
    model = train_full_tree(make_smooth_table(rng))
    assert export_file(make_request(model), tmp_path / "out.png") == FOLDED_TO_FIT_MESSAGE
    size = QImageReader(str(tmp_path / "out.png")).size()
    assert 1e6 < size.width() * size.height() <= 3e6
    assert export_file(make_request(model.prune_to_size(4)), tmp_path / "out.png") == ""


@pytest.mark.parametrize("extension", EXPORT_FORMATS)
@pytest.mark.parametrize("cancel_fraction", [0.5, 1.0])
def test_cancelled_export_leaves_existing_file_unchanged(study, tmp_path, extension, cancel_fraction):
    def cancel_at_fraction(fraction, message):
        if fraction >= cancel_fraction:
            raise Cancelled

    path = tmp_path / f"out{extension}"
    path.write_text("earlier")
    with pytest.raises(Cancelled):
        export_file(ExportRequest(study, "north", [study.models[UNIT_SEVERITY]]), path, cancel_at_fraction)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_export_command_exports_all_models_or_lists_valid_choices(study, tmp_path, capsys):
    study_path = tmp_path / "north.sevgui"
    save_study(
        study.with_assessment_settings(
            replace(AssessmentSettings(), named_states={"Peak": {"Load [MW]": 880.0}})
        ),
        study_path,
    )

    def run_export(*argv):
        return main(["export", str(study_path), *argv[:-1], "-o", str(tmp_path / argv[-1])])

    assert run_export("all.txt") == run_export("--paper", "letter", "--bands", "all.PDF") == 0
    assert all(name in (tmp_path / "all.txt").read_text(encoding="utf-8") for name in study.models)
    assert run_export("one.py") == 2
    assert f'--severity "{UNIT_SEVERITY}"' in capsys.readouterr().err
    assert run_export("--severity", "unit G1", "one.py") == 2
    assert "Did you mean" in capsys.readouterr().err
    assert run_export("one.docx") == 2
    assert ".pdf, .xlsx" in capsys.readouterr().err
    assert run_export("--severity", UNIT_SEVERITY, "one.py") == 0
    assert UNIT_SEVERITY in (tmp_path / "one.py").read_text("utf-8")


@requires_pdftotext
def test_pdf_export_works_without_display_or_system_fonts(study, tmp_path):
    save_study(study, tmp_path / "s.sevgui")
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, "-m", "sevgui", "export", tmp_path / "s.sevgui", "-o", tmp_path / "out.pdf"]
    subprocess.run(command, check=True, env=environment | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")})
    assert GRID_SEVERITY in subprocess.check_output(
        ["pdftotext", tmp_path / "out.pdf", "-"], encoding="utf-8"
    )
