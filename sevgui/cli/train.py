"""The `sevgui train` command."""

import argparse
from functools import partial
from pathlib import Path

from sevgui.analysis.model_diagnostics import list_model_notes
from sevgui.analysis.model_summary import format_size_and_scores
from sevgui.assessment.security.criteria import build_criteria
from sevgui.cli.criteria_options import add_criteria_options, apply_criteria_options
from sevgui.cli.options import add_output_option, format_flag, make_argument_type
from sevgui.cli.reading_options import add_reading_options, explain_ambiguous_format, get_read_options
from sevgui.errors import InputError
from sevgui.model.settings import SETTING_SPECS, Settings, parse_setting
from sevgui.parameters import ParameterSpec
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.storage.study_file import save_study
from sevgui.study.document import StudyDocument
from sevgui.workflows.importing import create_imported_study, import_tables
from sevgui.workflows.output_paths import validate_output_path
from sevgui.workflows.training import TrainingOutcome, propose_tasks, train_severities


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        metavar="TABLE",
        help="several are stacked, or joined if they hold different columns",
    )
    parser.add_argument("--severity", action="append", required=True, metavar="NAME", help="may be repeated")
    parser.add_argument(
        "--attribute", action="append", metavar="NAME", help="may be repeated; without it, sevgui chooses"
    )
    add_output_option(parser, "STUDY", "the .sevgui file to write")
    _add_setting_options(parser)
    add_criteria_options(parser, "security criteria (stored in the study)")
    add_reading_options(parser)


def run(arguments: argparse.Namespace, progress: ProgressCallback) -> str:
    """Train a model for each severity, save the study and return the summary to print.

    If only some severities fail, the study is saved before InputError is raised.
    """
    validate_output_path(arguments.output, arguments.tables, is_study=True)
    with explain_ambiguous_format():
        imported = import_tables(
            arguments.tables, get_read_options(arguments), progress=scale_progress(progress, 0, 0.12)
        )
    study = create_imported_study(imported, scale_progress(progress, 0.12, 0.15))
    setting_overrides = {name: value for name, value in vars(arguments).items() if name in SETTING_SPECS}
    tasks = propose_tasks(study, arguments.severity, arguments.attribute, setting_overrides)
    # Before training, so that a misspelled --limit is reported at once.
    study = apply_criteria_options(study.with_severities(arguments.severity), arguments)
    outcome = train_severities(study, tasks, scale_progress(progress, 0.15, 0.9))
    study = outcome.add_to_study(study)
    save_study(study, arguments.output, scale_progress(progress, 0.9, 1))
    summary = "\n".join([*study.change_log, *describe_outcome(outcome, study, arguments.output)])
    if outcome.failures:
        raise InputError(summary)
    return summary


def _add_setting_options(parser: argparse.ArgumentParser) -> None:
    """Add an option for each field of `Settings`. One that is not given is absent from the namespace."""
    group = parser.add_argument_group("settings", argument_default=argparse.SUPPRESS)
    for name, spec in SETTING_SPECS.items():
        default = getattr(Settings, name)
        help_text = f"{spec.help} Default: {spec.if_none if default is None else default}."
        if spec.if_none and default is not None:
            help_text += f' "none" gives {spec.if_none}.'
        help_text = help_text.replace("%", "%%")
        if spec.value_type is bool:
            group.add_argument(format_flag(name), action=argparse.BooleanOptionalAction, help=help_text)
        else:
            argument_type = make_argument_type(partial(_parse_setting_option, spec))
            group.add_argument(format_flag(name), type=argument_type, help=help_text)


def _parse_setting_option(spec: ParameterSpec, text: str) -> object:
    """Parse the value of a setting's option; "none" gives None where `spec` allows it."""
    is_none = spec.if_none and text.lower() == "none"
    return parse_setting(spec, "" if is_none else text, "it")


def describe_outcome(outcome: TrainingOutcome, study: StudyDocument, output_path: Path) -> list[str]:
    """Return lines on each trained tree, the saved file and each failure."""
    lines = []
    criteria = build_criteria(study)
    for model in outcome.models:
        lines.append(f"{model.severity}: {format_size_and_scores(model)}")
        lines += [f"  {note}" for note in list_model_notes(model)]
        if reason := criteria[model.severity].invalid_reason:
            lines.append(f"  No verdicts yet. {reason}.")
    lines.append(f"Saved {output_path}")
    lines += [f'Not trained, "{severity}": {reason}' for severity, reason in outcome.failures.items()]
    return lines
