"""Prediction for a file of states: reading it in the study's format, predicting, and saving the results."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sevgui.assessment.study_predictions import RowFilter, StudyPredictions, predict_study
from sevgui.data.file_writing import get_table_suffix, write_table
from sevgui.data.preprocessing.import_plan import ImportedTable
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS, ReadOptions
from sevgui.formatting import format_count
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.importing import import_tables
from sevgui.workflows.output_paths import validate_output_path
from sevgui.workflows.state_format import get_state_format

_logger = logging.getLogger(__name__)


def import_states(
    study: StudyDocument,
    paths: Sequence[Path],
    options: ReadOptions = AUTO_DETECT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
) -> ImportedTable:
    """Read the states in `paths`, in the format of the study's training file where they are ambiguous."""
    return import_tables(paths, options, get_state_format(study), progress)


def predict_states(
    study: StudyDocument, states: pd.DataFrame, progress: ProgressCallback = ignore_progress
) -> StudyPredictions:
    """Return the estimates and verdicts of every model in `study` for `states`."""
    predictions = predict_study(study, states, progress)
    _logger.info(
        "Predicted %s with %s", format_count(len(states), "state"), format_count(len(study.models), "tree")
    )
    return predictions


def save_predictions(
    predictions: StudyPredictions,
    row_filter: RowFilter,
    output_path: Path,
    input_paths: Sequence[Path],
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write the rows that match `row_filter`. Raise InputError rather than overwrite one of `input_paths`.

    A workbook is for reading, so its verdicts come first. The other formats have the inputs first.
    """
    validate_output_path(output_path, input_paths)
    if get_table_suffix(output_path) == ".xlsx":
        table = predictions.get_results_first_table(row_filter)
    else:
        table = predictions.filter_rows(row_filter)
    _logger.info("Writing %s to %s", format_count(len(table), "state"), output_path)
    write_table(table, output_path, progress)
