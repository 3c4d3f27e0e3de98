"""Reading of new states with the format of the study's source file as the default."""

import pandas as pd
import pytest

from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.readers.read_options import AmbiguousFormatError, ReadOptions
from sevgui.data.readers.table_reader import read_file
from sevgui.workflows.importing import import_tables

GERMAN_TEXT = "Tag;P;V\n31.01.2024;1.250,5;0,98\n01.02.2024;980;1,01\n"


@pytest.fixture
def states_reader(tmp_path):
    """A function that imports `study_text`, then reads `states_text` with that file's format defaults."""

    def read_states(study_text, states_text, encoding=None):
        (tmp_path / "own.csv").write_text(study_text, encoding or "utf-8")
        (tmp_path / "new.csv").write_text(states_text, encoding or "utf-8")
        imported = import_tables([tmp_path / "own.csv"], ReadOptions(encoding=encoding))
        pipeline = PreprocessingPipeline(imported.plan)
        return read_file(tmp_path / "new.csv", format_defaults=pipeline.build_format_defaults(imported.table))

    return read_states


def test_number_separators_default_to_those_of_the_study(states_reader):
    assert states_reader(GERMAN_TEXT, "P;V\n1.250;1,020\n").table.iloc[0].tolist() == [1250, 1.02]
    assert states_reader("P\tV\n1.250,5\t0,98\n", "P\tV\n1.250\t1\n").table["P"][0] == 1250


def test_separators_detected_in_the_file_override_defaults(states_reader):
    assert states_reader(GERMAN_TEXT, "P;V\n1.250;0.98\n").table["P"][0] == 1.25
    assert states_reader(GERMAN_TEXT, "P,V\n1.250,1.020\n").table["P"][0] == 1.25


def test_separator_absent_from_the_study_is_still_ambiguous(states_reader):
    with pytest.raises(AmbiguousFormatError):
        states_reader("P;V\n1250,5;0,98\n", "P;V\n1.250;1.020\n")


def test_date_order_defaults_to_that_of_the_study(states_reader):
    table = states_reader("Day,P\n01/31/2024,1\n", "Day,P\n01/02/2024,1\n").table
    assert table["Day"][0] == pd.Timestamp("2024-01-02")


def test_encoding_defaults_to_that_of_the_study(states_reader):
    assert list(states_reader("Шина,P\nСевер,1\n", "Шина,P\nЮг,2\n", "cp1251").table["Шина"]) == ["Юг"]


def test_single_text_cell_in_numeric_column_becomes_missing(states_reader):
    read_result = states_reader("Zone,P,Q\nND,1.5,2\nSD,2.5,3\n", "Zone,P,Q\nND,Bad Input,2\n")
    assert read_result.table["Zone"][0] == "ND"
    assert read_result.table["P"].isna().all()
    assert "Bad Input" in read_result.change_log[0]


def test_numeric_header_with_one_data_row_is_detected(states_reader):
    study_text = "4,5,6\n" + "0.98,1.01,0.99\n" * 5
    assert states_reader(study_text, "4,5,6\n1,1,1\n").table.to_dict("list") == {"4": [1], "5": [1], "6": [1]}
