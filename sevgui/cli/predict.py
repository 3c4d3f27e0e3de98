"""The `sevgui predict` command."""

import argparse
from pathlib import Path

from sevgui.assessment.study_predictions import RowFilter, StudyPredictions
from sevgui.cli.criteria_options import add_criteria_options, apply_criteria_options
from sevgui.cli.exit_status import NOT_SECURE_STATUS, CommandExit
from sevgui.cli.options import add_output_option
from sevgui.cli.reading_options import add_reading_options, explain_ambiguous_format, get_read_options
from sevgui.data.file_writing import get_table_suffix
from sevgui.data.study_detection import read_study_revision
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.model.severity_kinds import SeverityKind, get_severity_kind
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.study.verification_record import VERIFY_SCOPES
from sevgui.workflows.output_paths import validate_output_path
from sevgui.workflows.prediction import import_states, predict_states, save_predictions
from sevgui.workflows.severity_kinds import list_unknown_kinds, set_severity_kinds

# Such a file needs none of the network modules, which are slow to import and so are imported on first use.
_TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
# The keys are the documented values of --only.
ROW_FILTERS = {
    "all": RowFilter.ALL,
    "warned": RowFilter.WARNED,
    "doubtful": RowFilter.DOUBTFUL,
    "collapse": RowFilter.COLLAPSE,
    "clear": RowFilter.CLEAR,
    "not-secure": RowFilter.NOT_SECURE,
    "outside-limits": RowFilter.OUTSIDE_LIMITS,
    "disagree": RowFilter.DISAGREE,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument(
        "states",
        type=Path,
        metavar="STATES",
        help="a table with a row for each state; for a study with a network, also a case or a directory",
    )
    add_output_option(parser, "OUT", "the states and their estimates: .csv, .xlsx or .parquet")
    filter_help = "; ".join(f"{name}: {row_filter.value.lower()}" for name, row_filter in ROW_FILTERS.items())
    parser.add_argument(
        "--only",
        choices=ROW_FILTERS,
        default="all",
        metavar="ROWS",
        help=f"the states to write ({filter_help})",
    )
    parser.add_argument(
        "--severity-kind",
        choices=list(map(str, SeverityKind)),
        help="for this run, the kind of each severity whose kind the study doesn't know",
    )
    parser.add_argument(
        "--fail-if-not-secure",
        action="store_true",
        help=f"end with the exit status {NOT_SECURE_STATUS} if any state is not found secure",
    )
    group = parser.add_argument_group("verification (for a study with a network)")
    group.add_argument(
        "--verify",
        choices=VERIFY_SCOPES,
        help="simulate the results that are uncertain or not assessed, or all of them",
    )
    group.add_argument(
        "--update-record", action="store_true", help="add the verified results to the record in STUDY"
    )
    group.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    add_criteria_options(parser, "security criteria (for this run; the defaults are the study's)")
    add_reading_options(parser)


def run(arguments: argparse.Namespace, progress: ProgressCallback) -> str:
    """Write the predictions for a file of states and return the summary to print."""
    input_paths = [arguments.study, arguments.states]
    get_table_suffix(arguments.output)
    validate_output_path(arguments.output, input_paths)
    if arguments.update_record and not arguments.verify:
        raise InputError("--update-record applies only to verified results. Add --verify.")
    if arguments.workers is not None and arguments.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {arguments.workers}.")
    revision = read_study_revision(arguments.study) if arguments.update_record else None
    study = stored_study = load_study(arguments.study, scale_progress(progress, 0, 0.2))
    if arguments.severity_kind:
        study = set_severity_kinds(study, dict.fromkeys(list_unknown_kinds(study), arguments.severity_kind))
    study = apply_criteria_options(study, arguments)
    predictions, lines = _predict_input(study, arguments, scale_progress(progress, 0.2, 0.5))
    row_filter = ROW_FILTERS[arguments.only]
    if row_filter not in predictions.row_masks:
        requirement = "operating limits" if row_filter is RowFilter.OUTSIDE_LIMITS else "a refined tree"
        raise InputError(f"--only {arguments.only} needs {requirement}.")
    lines += predictions.notes
    if arguments.verify:
        study, predictions, summary = _verify_results(
            study, predictions, arguments, scale_progress(progress, 0.5, 0.8)
        )
        lines.append(summary)
    save_predictions(predictions, row_filter, arguments.output, input_paths, scale_progress(progress, 0.8, 1))
    if arguments.update_record:
        # The criteria of this run are not stored.
        stored_study = stored_study.with_verification_record(study.verification_record)
        save_study(stored_study, arguments.study, expected_revision=revision)
        lines.append(f"Saved the record in {arguments.study}.")
    lines += [
        *predictions.summary_sentences,
        predictions.criterion_summary,
        *_describe_unused_criteria(arguments, study),
        _describe_output(predictions, row_filter, arguments.output),
    ]
    summary = "\n".join(line for line in lines if line)
    if arguments.fail_if_not_secure and predictions.count_rows(RowFilter.NOT_SECURE):
        raise CommandExit(summary, NOT_SECURE_STATUS)
    return summary


def _predict_input(
    study: StudyDocument, arguments: argparse.Namespace, progress: ProgressCallback
) -> tuple[StudyPredictions, list[str]]:
    """Return the predictions for the table or the snapshots, and the messages from reading them."""
    if arguments.states.suffix.lower() not in _TABLE_SUFFIXES:
        from sevgui.workflows.network.snapshots import is_snapshot_path, predict_snapshots

        if is_snapshot_path(arguments.states):
            return predict_snapshots(study, [arguments.states], progress, arguments.workers), []
    with explain_ambiguous_format():
        imported = import_states(
            study, [arguments.states], get_read_options(arguments), scale_progress(progress, 0, 0.5)
        )
    try:
        predictions = predict_states(study, imported.table, scale_progress(progress, 0.5, 1))
    except InputError as error:
        raise InputError(f"{arguments.states.name}: {error}") from None
    return predictions, list(imported.change_log)


def _verify_results(
    study: StudyDocument,
    predictions: StudyPredictions,
    arguments: argparse.Namespace,
    progress: ProgressCallback,
) -> tuple[StudyDocument, StudyPredictions, str]:
    """Return `study` with the new record, the verified predictions, and the summary to print."""
    from sevgui.assessment.security.simulated_verdicts import summarize_record
    from sevgui.workflows.network.verification import verify_predictions

    verified = verify_predictions(
        study, predictions, arguments.verify, progress, worker_count=arguments.workers
    )
    study = study.with_verification_record(verified.record)
    return study, verified.predictions, f"{verified.summary}\n{summarize_record(study).text}".strip()


def _describe_unused_criteria(arguments: argparse.Namespace, study: StudyDocument) -> list[str]:
    """Return a message for each given criterion that belongs to no severity of its kind in `study`."""
    kinds = {name: get_severity_kind(model) for name, model in study.models.items()}
    messages = [
        f'--limit had no effect on "{name}": it is not a trained severity of the kind "level".'
        for name in dict(arguments.limit)
        if kinds.get(name) is not SeverityKind.LEVEL
    ]
    has_margins = not {SeverityKind.MARGIN_LOSS, SeverityKind.MARGIN}.isdisjoint(kinds.values())
    if arguments.required_margin is not None and not has_margins:
        messages.append("--required-margin had no effect: no severity is a margin or a loss of margin.")
    return messages


def _describe_output(predictions: StudyPredictions, row_filter: RowFilter, output_path: Path) -> str:
    state_count_text = format_count(len(predictions.table), "state")
    if row_filter is RowFilter.ALL:
        return f"Wrote {state_count_text} to {output_path}, {predictions.warnings_text}."
    return (
        f"Scored {state_count_text}, {predictions.warnings_text}.\n"
        f"Wrote {predictions.count_rows(row_filter):,} to {output_path}: {row_filter.value.lower()}."
    )
