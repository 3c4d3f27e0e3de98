"""The options that override how a table file is read."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import get_args

from sevgui.cli.options import format_flag
from sevgui.data.readers.read_options import AmbiguousFormatError, ReadOptions
from sevgui.errors import InputError


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add an option for each field of `ReadOptions`."""
    group = parser.add_argument_group("reading (detected unless given)")
    for option in fields(ReadOptions):
        flag = format_flag(option.name)
        value_type = get_args(option.type)[0]
        if value_type is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=option.metadata["help"])
        else:
            group.add_argument(flag, type=value_type, help=option.metadata["help"])


def get_read_options(arguments: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**{option.name: getattr(arguments, option.name) for option in fields(ReadOptions)})


@contextmanager
def explain_ambiguous_format() -> Iterator[None]:
    """Convert an AmbiguousFormatError to an InputError that names the options that resolve it."""
    try:
        yield
    except AmbiguousFormatError as error:
        alternatives = [
            f"{_format_option(error.option, value)} ({description})"
            for description, value in error.choices.items()
        ]
        raise InputError(f"{error.question} Say which: {' or '.join(alternatives)}.") from None


def _format_option(option: str, value: str | bool) -> str:
    """Return `option` with `value` as it would be typed on the command line."""
    if isinstance(value, bool):
        return format_flag(option if value else f"no_{option}")
    return f'{format_flag(option)} "{value}"'
