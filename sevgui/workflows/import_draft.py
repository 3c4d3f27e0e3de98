"""The immutable state of an import that is being configured.

It uses no Qt, so it can be evaluated in a job.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from sevgui.data.inference.merge_detection import find_common_columns, propose_merge
from sevgui.data.inference.result_files import infer_results_file
from sevgui.data.preprocessing.import_plan import ImportedTable, ImportPlan, ImportSource, merge_read_results
from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS, ReadOptions, UnreadableFileError
from sevgui.data.readers.table_reader import PASTED_TABLE_NAME, ReadResult, read_file, read_text
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback, scale_progress

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImportDraftFile:
    """A file or pasted text with its read options. `outcome` is None until it has been read."""

    content: Path | str
    options: ReadOptions = AUTO_DETECT_OPTIONS
    outcome: ReadResult | InputError | None = None
    sheet_names: tuple[str, ...] = ()
    format_defaults: FormatDefaults | None = None

    @property
    def name(self) -> str:
        return self.content.name if isinstance(self.content, Path) else PASTED_TABLE_NAME

    def read_content(self, progress: ProgressCallback) -> Self:
        """Return a copy whose `outcome` is the read result or the InputError; return self if already read."""
        if self.outcome is not None:
            return self
        try:
            if isinstance(self.content, Path):
                read_result = read_file(self.content, self.options, progress, self.format_defaults)
            else:
                read_result = read_text(self.content, self.options, progress, self.format_defaults)
        except InputError as error:
            sheet_names = error.sheets if isinstance(error, UnreadableFileError) else ()
            return replace(self, outcome=_strip_traceback(error), sheet_names=sheet_names or self.sheet_names)
        _logger.info("Read %s: %s", self.name, read_result.summary)
        return replace(self, outcome=read_result, sheet_names=read_result.sheets)


def _strip_traceback(error: InputError) -> InputError:
    """Return `error` without its traceback and chained exceptions, whose frames retain the whole file."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


@dataclass(frozen=True, eq=False)
class ImportDraft:
    """The files of an import, how they are combined, and the combined result."""

    files: tuple[ImportDraftFile, ...] = ()
    combine_mode: Literal["stack", "join"] | None = None
    """None until it is set by the user or inferred from the files."""
    join_key: str | None = None
    results_file_index: int | None = None
    """Index of the joined file that holds the result columns, or None."""
    is_results_file_resolved: bool = False
    previous_result_columns: tuple[str, ...] = ()
    outcome: ImportedTable | InputError | None = None
    """None while any file is unread or unreadable."""
    key_candidates: tuple[str, ...] = ()

    @classmethod
    def from_plan(cls, plan: ImportPlan) -> Self:
        """Return a draft without files that will combine them as `plan` did, if it had several."""
        if len(plan.sources) < 2:
            return cls()
        return cls(
            combine_mode=plan.merge_mode, join_key=plan.key, previous_result_columns=plan.result_columns
        )

    def with_files(
        self, contents: Sequence[Path | str], plan: ImportPlan, format_defaults: FormatDefaults | None
    ) -> Self:
        """Return a copy with `contents` (paths or pasted text) appended, with their options from `plan`."""
        new_files = [ImportDraftFile(content, format_defaults=format_defaults) for content in contents]
        saved_options = plan.match_read_options([file.name for file in (*self.files, *new_files)])
        new_files = [
            replace(file, options=options)
            for file, options in zip(new_files, saved_options[len(self.files) :], strict=True)
        ]
        return replace(self, files=(*self.files, *new_files), is_results_file_resolved=False)

    def without_file(self, file_index: int) -> ImportDraft:
        """Return a copy without file `file_index`. With one file left, the combine options are reset."""
        files = self.files[:file_index] + self.files[file_index + 1 :]
        if len(files) < 2:
            return ImportDraft(files)
        return replace(self, files=files, is_results_file_resolved=False)

    def with_options(self, file_index: int, options: ReadOptions) -> Self:
        """Return a copy in which file `file_index` has `options` and is marked unread."""
        files = list(self.files)
        files[file_index] = replace(files[file_index], options=options, outcome=None)
        return replace(self, files=tuple(files))

    def evaluate_sources(self, progress: ProgressCallback) -> Self:
        """Return a copy with the unread files read and, if all are readable, combined into `outcome`."""
        fraction_per_file = 1 / max(len(self.files), 1)
        files = tuple(
            file.read_content(
                scale_progress(progress, index * fraction_per_file, (index + 1) * fraction_per_file)
            )
            for index, file in enumerate(self.files)
        )
        draft = replace(self, files=files, outcome=None)
        read_results = [file.outcome for file in files if isinstance(file.outcome, ReadResult)]
        if not files or len(read_results) < len(files):
            return draft
        tables = [read_result.table for read_result in read_results]
        if len(files) > 1:
            progress(1.0, "Combining the files")
            draft = replace(draft, key_candidates=tuple(find_common_columns(tables)))
            if draft.combine_mode is None:
                should_join, join_key = propose_merge(tables)
                draft = replace(draft, combine_mode="join" if should_join else "stack", join_key=join_key)
        if draft.combine_mode != "join":
            draft = replace(draft, results_file_index=None, is_results_file_resolved=False)
        elif not draft.is_results_file_resolved:
            named_tables = [(file.name, table) for file, table in zip(files, tables, strict=True)]
            file_index = infer_results_file(named_tables, self.previous_result_columns)
            draft = replace(draft, results_file_index=file_index, is_results_file_resolved=True)
        sources = tuple(ImportSource(file.name, file.options) for file in files)
        join_key = draft.join_key if draft.combine_mode == "join" else None
        plan = ImportPlan(sources, draft.combine_mode or "stack", join_key)
        try:
            return replace(draft, outcome=merge_read_results(read_results, plan, draft.results_file_index))
        except InputError as error:
            return replace(draft, outcome=_strip_traceback(error))
