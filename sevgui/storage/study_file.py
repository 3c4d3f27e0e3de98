"""Reading and writing of the .sevgui file. dev-docs/architecture.md describes the format."""

import zlib
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from sevgui.data.columns import validate_table
from sevgui.data.file_writing import write_atomically
from sevgui.data.preprocessing.pipeline import PreprocessedTable
from sevgui.data.study_detection import STUDY_MEMBER, read_study_revision
from sevgui.errors import InputError
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.storage.archive import (
    MAX_UNPACKED_BYTES,
    ArchiveTooLargeError,
    StudyArchive,
    UnsupportedVersionError,
)
from sevgui.storage.conversion import (
    convert_nested,
    decode_fields,
    decode_pipeline,
    decode_roles,
    encode_assessment_settings,
    encode_pipeline,
    encode_roles,
)
from sevgui.storage.limits_schema import DocumentDetailsRecord, OperatingLimitsRecord
from sevgui.storage.model_file import read_model, write_model
from sevgui.storage.schema import FORMAT_VERSION, ModelEntryRecord, StudyRecord, VerifiedPairRecord
from sevgui.storage.upgrading import upgrade_format_1_model
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document import StudyDocument
from sevgui.study.document_details import DocumentDetails
from sevgui.study.operating_limits import OperatingLimits
from sevgui.study.verification_record import VerificationRecord, VerifiedPair

_MODELS_DIRECTORY = "models"
_BASELINE_MODELS_DIRECTORY = "kept"
_CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, pa.ArrowException),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)


class StudyChangedError(InputError):
    """The study file no longer has the revision that was opened or last saved."""


def save_study(
    study: StudyDocument,
    path: str | PathLike[str],
    progress: ProgressCallback = ignore_progress,
    expected_revision: str | None = None,
) -> str:
    """Write `study` to `path` atomically, and return the new file's revision.

    Raise StudyChangedError if `expected_revision` is given and the file at `path` has another.
    """
    path = Path(path)
    with write_atomically(path, is_study=True) as temporary_path:
        with ZipFile(temporary_path, "w") as zip_file:
            _write_study(StudyArchive(zip_file), study, progress)
        # Checked last, so that a change made while writing is detected too.
        if expected_revision is not None and path.exists() and read_study_revision(path) != expected_revision:
            raise StudyChangedError(
                f'"{path.name}" was changed by another window or program after it was opened or saved here. '
                "Replacing it would lose those changes."
            )
        return read_study_revision(temporary_path)


def load_study(path: str | PathLike[str], progress: ProgressCallback = ignore_progress) -> StudyDocument:
    """Read the study file at `path`. Raise InputError if it is unreadable, damaged, too large or too new."""
    path = Path(path)
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f'"{path}" can\'t be opened: {error.strerror}.') from None
    try:
        with file, ZipFile(file) as zip_file:
            return _read_study(StudyArchive(zip_file), progress)
    except UnsupportedVersionError:
        raise InputError(
            f'"{path.name}" was saved by a later release of sevgui. Update to open it.'
        ) from None
    except ArchiveTooLargeError:
        raise InputError(
            f'"{path.name}" would unpack to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB.'
        ) from None
    except MemoryError:
        raise InputError(
            f'"{path.name}" is too large for the memory that is free on this computer.'
        ) from None
    except _CORRUPTION_ERRORS as error:
        raise InputError(
            f'"{path.name}" is damaged, or is not a sevgui study ({str(error)[:200]}). Try a backup of it.'
        ) from None


def _write_study(archive: StudyArchive, study: StudyDocument, progress: ProgressCallback) -> None:
    tables: list[pd.DataFrame] = []
    table_indices: dict[int, int] = {}

    def store_table(table: pd.DataFrame) -> int:
        """Write `table` unless an equal one is already stored, and return its index."""
        if id(table) not in table_indices:
            progress(0.1, "Saving the table")
            equal_indices = (index for index, stored_table in enumerate(tables) if table.equals(stored_table))
            table_index = next(equal_indices, len(tables))
            table_indices[id(table)] = table_index
            if table_index == len(tables):
                archive.write_table(f"tables/{table_index}.parquet", table)
                tables.append(table)
        return table_indices[id(table)]

    def store_models(directory: str, models: Collection[SeverityModel]) -> list[ModelEntryRecord]:
        entries = [ModelEntryRecord(table_index=store_table(model.dataset.table)) for model in models]
        for model_index, model in enumerate(models):
            progress(0.6 + 0.4 * model_index / len(models), "Saving the trees")
            write_model(archive, f"{directory}/{model_index}", model)
        return entries

    record = StudyRecord(
        format_version=FORMAT_VERSION,
        imported_table_index=store_table(study.imported_table),
        table_index=store_table(study.table),
        pipeline=encode_pipeline(study.pipeline),
        roles=encode_roles(study.roles),
        change_log=study.change_log,
        assessment_settings=encode_assessment_settings(study.assessment_settings),
        models=store_models(_MODELS_DIRECTORY, study.models.values()),
        baseline_models=store_models(_BASELINE_MODELS_DIRECTORY, study.baseline_models.values()),
        document_details=convert_nested(study.document_details, DocumentDetailsRecord),
        has_network=study.network is not None,
        verified_pairs=tuple(VerifiedPairRecord(**vars(pair)) for pair in study.verification_record.pairs),
    )
    if study.network is not None:
        from sevgui.storage.network_file import write_network

        write_network(archive, study.network)
    if study.operating_limits:
        record.operating_limits = convert_nested(study.operating_limits, OperatingLimitsRecord)
    archive.write_json(STUDY_MEMBER, record)


def _read_study(archive: StudyArchive, progress: ProgressCallback) -> StudyDocument:
    archive.read_format_version(STUDY_MEMBER)
    record = archive.read_json(STUDY_MEMBER, StudyRecord)
    tables: dict[int, pd.DataFrame] = {}

    def load_table(table_index: int) -> pd.DataFrame:
        if table_index not in tables:
            progress(0.1, "Opening the table")
            tables[table_index] = validate_table(archive.read_table(f"tables/{table_index}.parquet"))
        return tables[table_index]

    def load_models(directory: str, entries: list[ModelEntryRecord]) -> list[SeverityModel]:
        loaded_models = []
        for model_index, entry in enumerate(entries):
            training_table = load_table(entry.table_index)
            progress(0.5 + 0.5 * model_index / len(entries), "Opening the trees")
            model = read_model(archive, f"{directory}/{model_index}", training_table)
            if record.format_version == 1:
                model = upgrade_format_1_model(model, record.assessment_settings.margin_column)
            loaded_models.append(model)
        if len({model.severity for model in loaded_models}) < len(loaded_models):
            raise ValueError("two trees have one severity")
        return loaded_models

    preprocessed = PreprocessedTable(
        load_table(record.table_index), decode_roles(record.roles), record.change_log
    )
    if preprocessed.roles.keys() != set(preprocessed.table.columns):
        raise ValueError("the roles are not those of the table's columns")
    pipeline = decode_pipeline(record.pipeline)
    assessment_settings = decode_fields(record.assessment_settings, AssessmentSettings)
    imported_table = load_table(record.imported_table_index)
    study = StudyDocument(imported_table, load_models(_MODELS_DIRECTORY, record.models))
    # The preprocessed table is stored, not recomputed, so that a later release's inference can't change it.
    study = study.with_table(imported_table, pipeline, preprocessed)
    for baseline_model in load_models(_BASELINE_MODELS_DIRECTORY, record.baseline_models):
        study = study.with_baseline_model(baseline_model)
    if record.operating_limits:
        study = study.with_operating_limits(convert_nested(record.operating_limits, OperatingLimits))
    if record.document_details:
        study = study.with_document_details(convert_nested(record.document_details, DocumentDetails))
    if record.has_network:
        # Imported on first use: most studies have no network.
        from sevgui.storage.network_file import read_network_members

        study = study.with_network(read_network_members(archive))
    verified_pairs = tuple(decode_fields(pair, VerifiedPair) for pair in record.verified_pairs)
    study = study.with_verification_record(VerificationRecord(verified_pairs))
    return study.with_assessment_settings(assessment_settings)
