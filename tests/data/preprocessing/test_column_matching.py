"""Matching of a new table's columns to those of a study."""

import pandas as pd
import pytest

from sevgui.data.preprocessing.column_matching import (
    apply_renames,
    compare_columns,
    describe_column_changes,
    match_columns,
)
from sevgui.errors import InputError

OLD_TABLE = pd.DataFrame(
    {
        "Q reserve G32 [Mvar]": [1.0, 2, 3],
        "P G31 [MW]": [10.0, 20, 30],
        "Load [MW]": [100.0, 200, 300],
        "V [pu]": [1.0, 1.01, 0.99],
    }
)


def make_table(*column_names):
    return pd.DataFrame([range(len(column_names))], columns=list(column_names))


@pytest.mark.parametrize(
    ("input_name", "expected_name"),
    [
        ("q  reserve g32 (MVAr) ", "Q reserve G32 [Mvar]"),
        ("Q_reserve_G32_[MVAR]", "Q reserve G32 [Mvar]"),
        ("V in p.u.", "V [pu]"),
        ("load[mw]", "Load [MW]"),
        ("Line 5 - 8", "line 5-8"),
    ],
)
def test_alternative_spelling_is_matched(input_name, expected_name):
    assert list(match_columns(make_table(input_name, "other"), [expected_name])) == [expected_name, "other"]


def test_unrelated_names_are_unchanged():
    states = make_table("Bus 1 2", "P [%]", "V", "x", "X")
    assert match_columns(states, ["Bus 12", "P [%]", "P [MW]", "V [pu]", "x"]) is states


@pytest.mark.parametrize("input_name", ["Load [kW]", "load (GW)", "Load [mW]"])
def test_different_unit_is_rejected(input_name):
    with pytest.raises(InputError, match=r'the study has "Load \[MW\]", in MW'):
        match_columns(make_table(input_name), ["Load [MW]"])
    with pytest.raises(InputError, match="Convert it to MW"):
        compare_columns(OLD_TABLE, OLD_TABLE.rename(columns={"Load [MW]": input_name}))


def test_ambiguous_match_is_rejected():
    with pytest.raises(InputError, match="could each be"):
        match_columns(make_table("load", "LOAD"), ["Load"])


def test_renames_are_proposed_only_for_the_same_equipment():
    new_table = OLD_TABLE.set_axis(["G32 Q reserve [MVAr]", "P G33 [MW]", "Demand [MW]", "v (p.u.)"], axis=1)
    changes = compare_columns(OLD_TABLE, new_table)
    assert changes.spelling_variants == {"V [pu]": "v (p.u.)"}
    assert changes.proposed_renames == {
        "Q reserve G32 [Mvar]": "G32 Q reserve [MVAr]",
        "Load [MW]": "Demand [MW]",
    }
    renames = changes.spelling_variants | changes.proposed_renames
    assert list(apply_renames(new_table, renames)) == [
        "Q reserve G32 [Mvar]",
        "P G33 [MW]",
        "Load [MW]",
        "V [pu]",
    ]
    assert describe_column_changes(changes, renames)[-2:] == (
        'No longer in the table: "P G31 [MW]".',
        'New in the table: "P G33 [MW]".',
    )


@pytest.mark.parametrize(
    ("renames", "expected_message"),
    [
        ({"Load [MW]": "Demand [kW]"}, "is in kW"),
        ({"a": "x", "b": "x"}, "can't be both"),
        ({"a": "nowhere"}, "not a column"),
        ({"y": "x"}, "has that column too"),
    ],
)
def test_invalid_rename_is_rejected(renames, expected_message):
    with pytest.raises(InputError, match=expected_message):
        apply_renames(make_table("Demand [kW]", "x", "y"), renames)


def test_scale_change_under_the_same_header_gives_a_warning():
    assert not compare_columns(OLD_TABLE, OLD_TABLE * 1.5).warnings
    [warning] = compare_columns(OLD_TABLE, OLD_TABLE.assign(**{"V [pu]": OLD_TABLE["V [pu]"] * 400})).warnings
    assert '"V [pu]" is typically 402' in warning
