"""The public `Study`. The network modules are imported on first use, since most studies have no network."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TypeGuard, cast

import pandas as pd

from sevgui.api.limits import Limits
from sevgui.api.model import Model, unwrap_model
from sevgui.assessment.ranker import compute_ranking
from sevgui.assessment.security.coverage import list_untrained_severities
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.storage.study_file import StudyChangedError, save_study
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings
from sevgui.workflows.limits import add_operating_limits, set_document_details
from sevgui.workflows.prediction import predict_states
from sevgui.workflows.severity_kinds import set_severity_kinds


class Study:
    """An immutable table of states with a model for each severity, and the security criteria.

    Args:
        table: A row for each state.
        models: At most one for each severity.

    Example:
        >>> sevgui.Study(table, [model]).save("grid.sevgui")
    """

    def __init__(self, table: pd.DataFrame, models: Iterable[Model] = ()) -> None:
        self._document = StudyDocument(table, map(unwrap_model, models))
        # The revision last opened or saved at each path; shared with the studies derived from this one.
        self._file_revisions: dict[Path, str] = {}

    def __repr__(self) -> str:
        return repr(self._document)

    @property
    def table(self) -> pd.DataFrame:
        """The table of states, with its computed columns and filters applied."""
        return self._document.table

    @property
    def models(self) -> Mapping[str, Model]:
        """The models by severity."""
        return MappingProxyType({name: Model(model) for name, model in self._document.models.items()})

    @property
    def untrained(self) -> list[str]:
        """The severities that have no tree, and that no verdict therefore covers."""
        return list_untrained_severities(self._document)

    @property
    def operating_limits(self) -> Limits | None:
        """The limits that are stored with the study, or None."""
        return Limits(self._document) if self._document.operating_limits else None

    @property
    def document_details(self) -> dict[str, str]:
        """The details under which the guide and the report are filed; see `with_document_details`."""
        return asdict(self._document.document_details)

    def with_criteria(
        self,
        required_margin: float | None = None,
        confidence: float | None = None,
        limits: Mapping[str, float] | None = None,
        allowed_load_loss: float | None = None,
        margin_column: str | None = None,
        severity_kinds: Mapping[str, str] | None = None,
    ) -> Study:
        """Set the security criteria. Those that are not given stay as they are.

        Args:
            required_margin: The post-contingency margin that a secure state keeps, in the margin's unit.
            confidence: The one-sided confidence of a "secure" verdict, from 0.5 to below 1.
            limits: The limit of each level, by severity.
            allowed_load_loss: The load in MW that a contingency may island in a secure state.
            margin_column: The pre-contingency margin, if its name doesn't say so.
            severity_kinds: "margin_loss", "margin" or "level", by severity. No tree is trained again.

        Returns:
            A study with the same models and the new criteria.

        Example:
            >>> study.with_criteria(required_margin=300, confidence=0.99).predict(states)
        """
        document = set_severity_kinds(self._document, severity_kinds or {})
        document = document.with_criteria(
            required_margin, confidence, limits, allowed_load_loss, margin_column
        )
        return wrap_study(document, self._file_revisions)

    def predict(
        self,
        states: pd.DataFrame | str | PathLike[str] | Sequence[str | PathLike[str]],
        progress: ProgressCallback = ignore_progress,
        *,
        verify: str | None = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Assess each state for every contingency.

        Args:
            states: A row for each state; columns are matched by name. Or, for a study with a network, the
                path of a case or of a directory of cases, or a list of such paths.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.
            verify: "unsettled" simulates the results that are uncertain or not assessed, and "all" every
                result. It adds them to `verification_record`, and warns of rows that it can't simulate.
            workers: The number of processes for power flows; 0 for this process, and None for all cores.

        Returns:
            The table that `sevgui predict` writes: the states, their worst contingency and verdict, and the
            estimate, interval, warning and verdict for each severity.

        Example:
            >>> study.predict("tomorrow", verify="unsettled")["Worst verdict"].value_counts()
        """
        validate_worker_count(workers)
        document = self._document
        prediction_progress = progress if verify is None else scale_progress(progress, 0, 0.3)
        if isinstance(states, str | PathLike):
            states = [states]
        if _is_path_list(states):
            from sevgui.workflows.network.snapshots import predict_snapshots

            predictions = predict_snapshots(document, list(map(Path, states)), prediction_progress, workers)
        else:
            predictions = predict_states(document, cast(pd.DataFrame, states), prediction_progress)
        if verify is None:
            return predictions.table
        from sevgui.workflows.network.verification import verify_predictions

        verified = verify_predictions(
            document, predictions, verify, scale_progress(progress, 0.3, 1), worker_count=workers
        )
        self._document = document.with_verification_record(verified.record)
        if verified.failures:
            warnings.warn(verified.summary, stacklevel=2)
        return verified.predictions.table

    @property
    def has_network(self) -> bool:
        """Whether the study keeps its network, and so can assess cases and verify results."""
        return self._document.network is not None

    @property
    def verification_record(self) -> pd.DataFrame:
        """How each tree did on the results verified so far, with a row for each severity that has any."""
        from sevgui.assessment.security.simulated_verdicts import summarize_record

        return summarize_record(self._document).table

    def without_network(self) -> Study:
        """Remove the network, for a copy that is to be shared.

        Returns:
            A study with the same table, models and criteria.

        Example:
            >>> study.without_network().save("shared.sevgui")
        """
        return wrap_study(self._document.with_network(None), self._file_revisions)

    def derive_limits(
        self,
        attribute: str,
        max_terms: int = 6,
        *,
        max_regions: int | None = None,
        is_upper: bool = True,
        confidence: float | None = None,
        term_attributes: Iterable[str] | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> Limits:
        """Derive limits on one attribute that keep a state secure for all of the study's criteria.

        Args:
            attribute: The numeric attribute to limit, such as an interface flow, a load or a plant's output.
            max_terms: The most other attributes in an equation; 0 gives a table of fixed limits.
            max_regions: The most regions; None gives 8, or 16 for fixed limits.
            is_upper: False gives a lower limit.
            confidence: The one-sided confidence of the limits; None uses the study's.
            term_attributes: The numeric attributes that may be terms; None allows all.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            The limits. `with_operating_limits` stores them with the study.

        Example:
            >>> study.with_criteria(required_margin=300).derive_limits("Regional load [MW]").rules()
        """
        if isinstance(term_attributes, str):
            raise InputError(f'term_attributes must be a list of names, such as ["{term_attributes}"].')
        term_names = None if term_attributes is None else tuple(term_attributes)
        settings = LimitSettings(attribute, is_upper, max_terms, max_regions, confidence, term_names)
        return Limits(add_operating_limits(self._document, settings, progress))

    def with_operating_limits(self, limits: Limits | None) -> Study:
        """Store operating limits with the study.

        Args:
            limits: From `derive_limits`; None removes the stored ones.

        Returns:
            A study that saves the limits, and whose `predict` adds each state's limit and headroom.

        Example:
            >>> study.with_operating_limits(study.derive_limits("Regional load [MW]")).predict(states)
        """
        if limits is not None and not isinstance(limits, Limits):
            raise InputError(f"limits must be a result of derive_limits, not {type(limits).__name__}.")
        document = self._document.with_operating_limits(limits._limits if limits else None)
        return wrap_study(document, self._file_revisions)

    def fill_regions(
        self, min_states: int, *, workers: int | None = None, progress: ProgressCallback = ignore_progress
    ) -> Study:
        """Simulate states in the regions of the stored limits that have too few, and derive the limits again.

        Args:
            min_states: The learning states that each region is to have.
            workers: The number of processes; 0 uses this one, and None all cores.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            A study with the longer table, retrained trees and new limits.

        Example:
            >>> study.with_operating_limits(limits).fill_regions(200).operating_limits.rules()
        """
        from sevgui.workflows.network.limit_filling import fill_regions

        filled = fill_regions(self._document, min_states, progress, workers)
        return wrap_study(filled.study, self._file_revisions)

    def with_document_details(self, **details: str) -> Study:
        """Set the details under which the guide and the report are filed.

        Args:
            details: Text for any of `purpose`, `author`, `checker`, `approver`, `revision`, `valid_from`,
                `valid_until` and `notes`. The others stay as they are.

        Returns:
            A study with these details.

        Example:
            >>> study.with_document_details(purpose="Winter peak", revision="B")
        """
        return wrap_study(set_document_details(self._document, details), self._file_revisions)

    def rank(self, state: OperatingState) -> pd.DataFrame:
        """Rank the contingencies for one state.

        Args:
            state: Values by column name, such as `table.iloc[0]`.

        Returns:
            Worst first: `severity`, `estimate` (NaN where the contingency does not apply), `low`, `high`,
            `warning`, `unit`, `margin_left`, `least_left`, `verdict` and `reason`.

        Example:
            >>> study.rank(table.iloc[0]).severity.iloc[0]
        """
        return compute_ranking(self._document, state).to_frame()

    def save(
        self,
        path: str | PathLike[str],
        progress: ProgressCallback = ignore_progress,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write the study to a file, atomically.

        Args:
            path: The .sevgui file.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.
            overwrite: Replace the file even if it changed after this study was opened from it or saved to it.

        Raises:
            InputError: If the file has changed in that way, or exists and is not a study.

        Example:
            >>> study.save("grid.sevgui")
        """
        resolved_path = Path(path).resolve()
        expected_revision = None if overwrite else self._file_revisions.get(resolved_path)
        try:
            self._file_revisions[resolved_path] = save_study(
                self._document, path, progress, expected_revision
            )
        except StudyChangedError as error:
            raise InputError(f"{error} Save under another name, or pass overwrite=True.") from None


def wrap_study(document: StudyDocument, file_revisions: dict[Path, str]) -> Study:
    study = Study.__new__(Study)
    study._document = document
    study._file_revisions = file_revisions
    return study


def validate_worker_count(workers: int | None) -> None:
    if workers is not None and (not isinstance(workers, int) or workers < 0):
        raise InputError(f"workers must be None or a whole number from 0, not {workers!r}.")


def _is_path_list(states: object) -> TypeGuard[Sequence[str | PathLike[str]]]:
    return isinstance(states, list | tuple) and all(isinstance(item, str | PathLike) for item in states)
