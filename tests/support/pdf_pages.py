"""Reading of exported PDF files with poppler's pdftotext."""

import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

requires_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
_MARGIN_POINTS = 42
_FOOTER_POINTS = 54


def read_pdf_pages(path):
    """Return the text of each page, with its whitespace collapsed."""
    text = subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def measure_filled_fractions(path):
    """Return, for each page, the fraction of the height above the footer at which its text ends."""
    fractions = []
    root = ElementTree.fromstring(subprocess.check_output(["pdftotext", "-bbox", path, "-"]))
    for page in root.iterfind(".//{*}page"):
        footer_top = float(page.get("height")) - _FOOTER_POINTS
        bottom = max(float(word.get("yMax")) for word in page if float(word.get("yMin")) < footer_top)
        fractions.append((bottom - _MARGIN_POINTS) / (footer_top - _MARGIN_POINTS))
    return fractions
