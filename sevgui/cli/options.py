"""Helpers that define command-line options. This module imports no third-party library."""

import argparse
from collections.abc import Callable
from pathlib import Path

from sevgui.errors import InputError


def format_flag(name: str) -> str:
    """Return the command-line flag for the field `name`: "min_leaf" gives "--min-leaf"."""
    return "--" + name.replace("_", "-")


def add_output_option(parser: argparse.ArgumentParser, metavar: str, help: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=help)


def make_argument_type[T](parse_text: Callable[[str], T]) -> Callable[[str], T]:
    """Return `parse_text` as an argparse `type`, which reports its InputError under the option's name."""

    def parse_argument(text: str) -> T:
        try:
            return parse_text(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_argument
