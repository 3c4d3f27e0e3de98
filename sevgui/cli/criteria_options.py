"""The options that set a study's security criteria."""

import argparse

from sevgui.cli.options import make_argument_type
from sevgui.data.readers.number_parser import parse_number
from sevgui.errors import InputError
from sevgui.model.settings import parse_setting
from sevgui.parameters import Constraint, ParameterSpec
from sevgui.study.document import StudyDocument

_CONFIDENCE = ParameterSpec(
    "Confidence",
    'the one-sided confidence of a "secure" verdict, such as 0.99',
    Constraint(float, "at least 0.5 and below 1, such as 0.99", lambda value: 0.5 <= value < 1),
)


def add_criteria_options(parser: argparse.ArgumentParser, title: str) -> None:
    """Add the options of the security criteria, in a group called `title`."""
    group = parser.add_argument_group(title)
    group.add_argument(
        "--required-margin",
        type=make_argument_type(parse_number),
        metavar="MW",
        help="the post-contingency margin that a secure state keeps, in the margin's unit",
    )
    group.add_argument("--confidence", type=make_argument_type(_parse_confidence), help=_CONFIDENCE.help)
    group.add_argument(
        "--limit",
        action="append",
        default=[],
        type=make_argument_type(_parse_limit),
        metavar='"SEVERITY=VALUE"',
        help="the limit of a level, such as a loading, and the target of remedial actions; may be repeated",
    )
    group.add_argument(
        "--allowed-load-loss",
        type=make_argument_type(parse_number),
        metavar="MW",
        help="the load that a contingency may island in a secure state; 0 unless the study sets it",
    )
    group.add_argument(
        "--margin-column", metavar="NAME", help="the pre-contingency margin, if its name doesn't say so"
    )


def apply_criteria_options(study: StudyDocument, arguments: argparse.Namespace) -> StudyDocument:
    """Return `study` with the criteria in `arguments`. Those that are not given keep their values."""
    limits: dict[str, float] = {}
    for severity, limit in arguments.limit:
        if limits.setdefault(severity, limit) != limit:
            raise InputError(f'--limit gives "{severity}" two values, {limits[severity]:g} and {limit:g}.')
    return study.with_criteria(
        arguments.required_margin,
        arguments.confidence,
        limits,
        arguments.allowed_load_loss,
        arguments.margin_column,
    )


def _parse_confidence(text: str) -> float:
    return float(parse_setting(_CONFIDENCE, text, "it"))


def _parse_limit(text: str) -> tuple[str, float]:
    """Parse "SEVERITY=VALUE" at its last "=", since the name may contain one."""
    severity, _, value_text = text.rpartition("=")
    if not severity.strip() or not value_text.strip():
        raise InputError(f'it must be "SEVERITY=VALUE", such as "Severity [MW]=100", not "{text}".')
    return severity.strip(), parse_number(value_text)
