"""Tests of row lookup and of the description of a state's source."""

import pandas as pd
import pytest

from sevgui.assessment.state_source import describe_edited_source, find_row_index
from sevgui.errors import InputError


@pytest.mark.parametrize(
    ("row_labels", "text", "expected"), [([0, 4, 7], " 5 ", 1), (["a", "7", "7"], "7", 1), ([0, 1], "01", 0)]
)
def test_row_is_found_by_its_displayed_label(row_labels, text, expected):
    assert find_row_index(pd.Index(row_labels), text) == expected


@pytest.mark.parametrize("text", ["", "0", "2", "-1", "x", "9" * 20, pytest.param("9" * 5000, id="long")])
def test_unknown_row_is_rejected(text):
    with pytest.raises(InputError, match="no row"):
        find_row_index(pd.Index([0, 4, 7]), text)


@pytest.mark.parametrize(
    ("source", "expected"), [("", "Typed in"), ("From row 3", "From row 3, then edited")]
)
def test_edit_is_mentioned_once(source, expected):
    assert describe_edited_source(source) == expected
    assert describe_edited_source(expected) == expected
