"""The `sevgui limits` command."""

import argparse
from dataclasses import fields, replace
from pathlib import Path

from sevgui.assessment.operating_limits.proposals import describe_unavailable, propose_limits
from sevgui.assessment.operating_limits.staleness import describe_staleness, require_limits
from sevgui.assessment.operating_limits.wording import (
    describe_limits,
    format_conditions,
    format_equation,
    format_limiting_contingency,
    format_record,
    format_verified_record,
)
from sevgui.cli.criteria_options import add_criteria_options, apply_criteria_options
from sevgui.cli.options import format_flag
from sevgui.data.study_detection import read_study_revision
from sevgui.errors import InputError
from sevgui.export.limits.exporter import LIMIT_FORMATS, require_limit_format
from sevgui.export.pdf.document import PAPER_SIZES
from sevgui.formatting import format_list
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.study.document_details import DocumentDetails
from sevgui.study.operating_limits import LimitSettings, OperatingLimits
from sevgui.workflows.limits import add_operating_limits, set_document_details, write_limits
from sevgui.workflows.network.limit_filling import fill_regions
from sevgui.workflows.network.limit_verification import verify_limits
from sevgui.workflows.output_paths import validate_output_path

_DETAIL_NAMES = [field.name for field in fields(DocumentDetails)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument(
        "--attribute",
        metavar="NAME",
        help="the attribute to limit; without it, the study's saved limits are used",
    )
    parser.add_argument("--lower", action="store_true", help="derive a lower limit, not an upper one")
    parser.add_argument(
        "--max-terms", type=int, metavar="N", help="in an equation: 6 by default, and 0 for fixed limits"
    )
    parser.add_argument("--max-regions", type=int, metavar="N", help="8 by default, and 16 for fixed limits")
    parser.add_argument(
        "--term",
        action="append",
        metavar="NAME",
        help="a numeric attribute that may be a term; may be repeated, and without it any may be",
    )
    parser.add_argument(
        "--fill",
        type=int,
        metavar="N",
        help="simulate states until each region has N, and derive the limits again; needs the network",
    )
    parser.add_argument(
        "--verify",
        type=int,
        metavar="N",
        help="simulate N new states just inside each region's limit; needs the network",
    )
    parser.add_argument("--workers", type=int, metavar="N", help="processes for --fill and --verify")
    formats_help = ", ".join(f"{suffix} {description}" for suffix, description in LIMIT_FORMATS.items())
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=f"{formats_help}; may be repeated",
    )
    parser.add_argument(
        "--paper", type=str.capitalize, choices=PAPER_SIZES, default="A4", help="of the guide"
    )
    parser.add_argument(
        "--save", action="store_true", help="store the limits, criteria and document details in STUDY"
    )
    add_criteria_options(parser, "security criteria (the defaults are the study's)")
    group = parser.add_argument_group("document details (the defaults are the study's)")
    for name in _DETAIL_NAMES:
        group.add_argument(format_flag(name), metavar="TEXT", help=f'the guide\'s "{name.replace("_", " ")}"')


def run(arguments: argparse.Namespace, progress: ProgressCallback) -> str:
    """Derive the limits or take the saved ones, write the outputs, and return the summary to print."""
    for path in arguments.output:
        require_limit_format(path)
        validate_output_path(path, [arguments.study])
    settings = _get_settings(arguments)
    revision = read_study_revision(arguments.study)
    study = apply_criteria_options(load_study(arguments.study, scale_progress(progress, 0, 0.1)), arguments)
    details = {name: text for name in _DETAIL_NAMES if (text := getattr(arguments, name)) is not None}
    study = set_document_details(study, details)
    if settings:
        study = add_operating_limits(study, settings, scale_progress(progress, 0.1, 0.3))
    else:
        _require_saved_limits(study, arguments.confidence)
    study, simulation_lines = _run_simulations(study, arguments, scale_progress(progress, 0.3, 0.8))
    lines = [*_format_limits(require_limits(study)), *simulation_lines]
    for path in arguments.output:
        write_limits(study, path, scale_progress(progress, 0.8, 0.9), arguments.study.stem, arguments.paper)
        lines.append(f"Wrote {path}.")
    if arguments.save:
        save_study(study, arguments.study, scale_progress(progress, 0.9, 1), revision)
        lines.append(f"Saved the limits in {arguments.study}.")
    return "\n".join(lines)


def _run_simulations(
    study: StudyDocument, arguments: argparse.Namespace, progress: ProgressCallback
) -> tuple[StudyDocument, list[str]]:
    """Return `study` after --fill and --verify, and the lines to print."""
    lines = []
    if arguments.fill is not None:
        filled = fill_regions(study, arguments.fill, scale_progress(progress, 0, 0.5), arguments.workers)
        study = filled.study
        lines.append(filled.summary)
    if arguments.verify is not None:
        verified = verify_limits(study, arguments.verify, scale_progress(progress, 0.5, 1), arguments.workers)
        study = study.with_operating_limits(verified.limits)
        lines += verified.notes
        if len(verified.violations):
            lines += ["Violations:", verified.violations.to_string(index=False)]
    return study, lines


def _get_settings(arguments: argparse.Namespace) -> LimitSettings | None:
    """Return the settings to derive limits with, or None if the saved limits are to be used."""
    if arguments.attribute is None:
        if arguments.lower or arguments.term or {arguments.max_terms, arguments.max_regions} != {None}:
            raise InputError("--lower, --max-terms, --max-regions and --term need --attribute.")
        return None
    settings = LimitSettings(
        arguments.attribute,
        is_upper=not arguments.lower,
        max_regions=arguments.max_regions,
        term_attributes=tuple(arguments.term) if arguments.term else None,
    )
    return settings if arguments.max_terms is None else replace(settings, max_terms=arguments.max_terms)


def _require_saved_limits(study: StudyDocument, confidence: float | None) -> None:
    """Raise InputError unless `study` has limits that are up to date, at `confidence` if that is given."""
    limits = study.operating_limits
    if limits is None:
        if message := describe_unavailable(study):
            raise InputError(message)
        proposals = [
            f'"{settings.attribute}"' if settings.is_upper else f'"{settings.attribute}" with --lower'
            for settings in propose_limits(study)
        ]
        hint = f" Proposed: {format_list(proposals)}." if proposals else ""
        raise InputError(
            f"The study has no saved limits. Give the attribute to limit with --attribute.{hint}"
        )
    advice = f'Use --attribute "{limits.attribute}".'
    if message := describe_staleness(study):
        raise InputError(f"{message} {advice}")
    if confidence not in (None, limits.confidence):
        raise InputError(f"The saved limits have a confidence of {limits.confidence:g}. {advice}")


def _format_limits(limits: OperatingLimits) -> list[str]:
    lines = [describe_limits(limits), limits.criteria_text]
    for number, region in enumerate(limits.regions, 1):
        lines += [
            f"{number}. {format_conditions(region)}",
            f"   {format_equation(limits, region)}",
            f"   Limited by {format_limiting_contingency(region)}. {format_record(region.record)}.",
        ]
        if region.verified_record:
            lines.append(f"   Verified: {format_verified_record(region.verified_record)}.")
    return [*lines, *limits.notes]
