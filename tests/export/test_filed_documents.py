"""Tests that the operating guide and the report have what is needed to file them."""

import re
from dataclasses import astuple, replace
from importlib.metadata import version

import pytest
from support.limit_tables import TRANSFER, get_limit_study
from support.margin_tables import LINE, get_masked_risk_study
from support.pdf_pages import measure_filled_fractions, read_pdf_pages, requires_pdftotext
from support.tables import make_smooth_table, train_full_tree

import sevgui
from sevgui.assessment.operating_limits.derivation import derive_limits
from sevgui.assessment.operating_limits.wording import (
    describe_limits,
    format_conditions,
    format_equation,
    format_record,
    format_valid_ranges,
)
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.export.limits.exporter import export_limits
from sevgui.export.limits_fingerprint import compute_limits_fingerprint
from sevgui.export.pdf.document import PdfColumn, PdfDocument
from sevgui.progress import ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.document_details import DocumentDetails
from sevgui.study.operating_limits import LimitSettings, VerifiedRecord
from sevgui.training.trainer import train_model
from sevgui.workflows.export import build_export_request, export_models

pytestmark = [pytest.mark.usefixtures("qapp"), requires_pdftotext]
DETAILS = DocumentDetails(
    "Winter <b>peak</b>", "Planning", "Operations", "Dispatch", "B7", "2027-01-15", "2027-03-31", "=1+1 $x$"
)
SIMULATION_LOG = (
    "Case north.raw, SHA-256 0123abcd.",
    "Simplified: 2 HVDC links are fixed injections.",
    f"The load grows at 40 buses ({', '.join(f'Bus{number}' for number in range(40))}).",
    "The transfer comes from the units at 2 buses (G1 and G2).",
    "Interface North: 2-3 and 17-16.",
)
MIN_FILLED_FRACTION = 0.25


def export_report(study, path):
    export_models(build_export_request(study, "north", None, "A4"), path)


def make_simulated_study():
    study = get_limit_study()._document
    pipeline = PreprocessingPipeline(import_log=SIMULATION_LOG)
    simulated_study = StudyDocument(study.imported_table, study.models.values(), pipeline)
    return simulated_study.with_assessment_settings(study.assessment_settings).with_operating_limits(
        study.operating_limits
    )


@pytest.mark.parametrize("export_document", [export_limits, export_report])
def test_document_states_its_details_and_basis_once(tmp_path, export_document):
    study = make_simulated_study().with_document_details(DETAILS)
    export_document(study, tmp_path / "out.pdf")
    pages = read_pdf_pages(tmp_path / "out.pdf")
    text = " ".join(pages)
    assert pages[0].index(describe_limits(study.operating_limits)) < pages[0].index(DETAILS.purpose)
    assert compute_limits_fingerprint(study.operating_limits) in pages[0]
    assert f"sevgui {version('sevgui')}" in pages[0]
    for expected_text in (
        *astuple(DETAILS),
        "at least 100 MW of margin is left",
        "Severity The effect of a contingency",
        "Margin How far",
        "The study is static",
        "Prior outages covered: Line A",
    ):
        assert expected_text in text
    for message in SIMULATION_LOG:
        assert text.count(message.removeprefix("Simplified: ")) == 1
    assert min(measure_filled_fractions(tmp_path / "out.pdf")) > MIN_FILLED_FRACTION


def test_guide_gives_each_region_and_says_where_the_nomogram_holds(tmp_path):
    study = get_limit_study()._document
    limits = study.operating_limits
    verified_region = replace(limits.regions[0], verified_record=VerifiedRecord(200, 1))
    limits = replace(limits, regions=(verified_region, *limits.regions[1:]))
    export_limits(study.with_operating_limits(limits), tmp_path / "out.pdf", paper_size="Letter")
    text = " ".join(read_pdf_pages(tmp_path / "out.pdf"))
    for region in limits.regions:
        assert f"{format_conditions(region)} {format_equation(limits, region)}" in text
        assert format_valid_ranges(region) in text
        assert format_record(region.record) in text
    assert "1 violation in 200 states" in text
    assert re.search(r"Line B[ =]+in\b[^\n]*For other values, use the equation", text.split("Nomogram")[1])
    assert f"{TRANSFER} " in text.split("Nomogram of region")[1]
    assert "computed outside sevgui" in text


@pytest.mark.parametrize("max_terms", [0, 6])
def test_guide_of_the_example_has_at_most_two_pages(example_study, tmp_path, max_terms):
    study = example_study.with_criteria(required_margin=300).with_document_details(DETAILS)
    limits = derive_limits(study, LimitSettings("Regional load [MW]", max_terms=max_terms))
    export_limits(study.with_operating_limits(limits), tmp_path / "out.pdf")
    pages = read_pdf_pages(tmp_path / "out.pdf")
    assert len(pages) <= 2
    for region in limits.regions:
        assert format_equation(limits, region).removeprefix("Regional load ") in " ".join(pages)


def test_long_notes_displace_the_nomogram_and_are_not_cut(tmp_path):
    notes = "\n".join(f"Note {number}." for number in range(200))
    export_limits(
        get_limit_study()._document.with_document_details(DocumentDetails(notes=notes)), tmp_path / "out.pdf"
    )
    text = " ".join(read_pdf_pages(tmp_path / "out.pdf"))
    assert "Nomogram" not in text
    assert all(note in text for note in notes.splitlines())


def test_report_does_not_cite_limits_that_are_out_of_date(tmp_path):
    study = get_limit_study()._document.with_criteria(required_margin=500)
    export_report(study, tmp_path / "out.pdf")
    first_page = read_pdf_pages(tmp_path / "out.pdf")[0]
    assert "out of date" in first_page
    assert "Upper limits on" not in first_page


def test_report_concludes_with_the_true_count_of_insecure_states(tmp_path):
    study = get_masked_risk_study()
    margin, loss = study.table.select_dtypes("number").to_numpy().T
    export_report(study, tmp_path / "out.pdf")
    pages = read_pdf_pages(tmp_path / "out.pdf")
    assert f"({(~(margin > loss)).sum()} of 1,200 states" in pages[0]
    assert f"Prior outages covered: {LINE}" in " ".join(pages)


def test_report_gives_shared_settings_once_and_names_the_exception(rng, tmp_path):
    table = make_smooth_table(rng, 200)
    attributes = list(table.columns.drop("y"))
    table = table.assign(y2=2 * table.y, y3=3 * table.y)
    models = [
        train_model(table, name, attributes, settings=sevgui.Settings(min_leaf=min_leaf, max_depth=1))
        for name, min_leaf in (("y", 5), ("y2", 17), ("y3", 5))
    ]
    export_report(StudyDocument(table, models), tmp_path / "out.pdf")
    text = " ".join(read_pdf_pages(tmp_path / "out.pdf"))
    assert text.count("Maximum depth") == 1
    assert "y2 Minimum leaf size 17" in text
    assert min(measure_filled_fractions(tmp_path / "out.pdf")) > MIN_FILLED_FRACTION


@pytest.mark.parametrize("leaf_count", [1, 14, 22])
def test_report_has_no_nearly_empty_page(rng, tmp_path, leaf_count):
    model = train_full_tree(make_smooth_table(rng)).prune_to_size(leaf_count)
    export_report(StudyDocument(model.dataset.table, [model]), tmp_path / "out.pdf")
    assert min(measure_filled_fractions(tmp_path / "out.pdf")) > MIN_FILLED_FRACTION


@pytest.mark.parametrize("row_count", [36, 40, 44, 48])
def test_short_last_page_takes_content_from_the_previous_one(tmp_path, row_count):
    document = PdfDocument("A4")
    document.add_page()
    names = [f"row{number}" for number in range(row_count)]
    document.add_table([PdfColumn("Header", 1)], [[name] for name in names])
    document.add_section("Middle", 0)
    document.add_text("middle text")
    document.add_section("End")
    document.add_text("end text")
    (tmp_path / "out.pdf").write_bytes(document.render_pdf("title", ignore_progress))
    pages = read_pdf_pages(tmp_path / "out.pdf")
    assert [word for page in pages for word in page.split() if word.startswith("row")] == names
    assert [page.count("Header") for page in pages] == [1, 1]
    assert "Middle" in pages[document.section_pages["Middle"] - 1]
    assert min(measure_filled_fractions(tmp_path / "out.pdf")) > MIN_FILLED_FRACTION
