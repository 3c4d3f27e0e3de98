"""The command-line entry point: runs a command, or opens the window if none is given."""

import argparse
import errno
import io
import logging
import os

# Qt loads the system's libexpat. A Python that brings a newer one could then no longer import pyexpat, which
# matplotlib needs.
import pyexpat  # noqa: F401
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from multiprocessing import freeze_support
from pathlib import Path
from typing import Any, Protocol, TextIO

from sevgui.cli.exit_status import CommandExit
from sevgui.errors import InputError, format_suggestion
from sevgui.process_tuning import tune_for_command
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.system_libraries import describe_missing_library

COMMANDS = {
    "train": "learn a tree for each severity of a table, and save the study",
    "predict": "estimate the severities of a file of states, or of network cases",
    "export": "write a tree as a report, picture, workbook, text or program",
    "limits": "derive operating limits, and write them as a guide, workbook, table or program",
    "simulate": "build a table of states, or a trained study, from a network case",
}


class Command(Protocol):
    """The interface of a command's module."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's arguments to `parser`."""

    def run(self, arguments: argparse.Namespace, progress: ProgressCallback) -> str:
        """Run the command and return the summary to print."""


class _StandardStream:
    """A standard stream that discards its output once the reader has closed the pipe, as `head` does.

    The command goes on, since its result is a file. Any other failure to write raises InputError, once.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # Python flushes the stream again at exit, so the descriptor itself is redirected.
            with Path(os.devnull).open("wb") as null_file:
                os.dup2(null_file.fileno(), self._stream.fileno())
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
                raise InputError(f"The printed output can't be written: {error.strerror}.") from None
        return len(text)

    def flush(self) -> None:
        """Do nothing: `write` has already flushed."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run sevgui with `argv` and return the exit code: 2 for an input error, 130 if interrupted."""
    freeze_support()
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected output on Windows cannot encode every character
        sys.stdout.reconfigure(errors="backslashreplace")
    has_console = sys.stderr is not None
    with (
        redirect_stdout(_StandardStream(sys.stdout or io.StringIO())),
        redirect_stderr(_StandardStream(sys.stderr or io.StringIO())),
    ):
        return _dispatch_arguments(sys.argv[1:] if argv is None else argv, has_console)


def _dispatch_arguments(argv: Sequence[str], has_console: bool) -> int:
    """Run the command in `argv` or open the window. Print an expected error and return its exit code."""
    try:
        if argv and argv[0] in COMMANDS:
            return _run_command(argv[0], argv[1:])
        return _launch_gui(argv, has_console)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except ImportError as error:
        if sys.platform != "linux" or "PySide6" not in (error.path or ""):
            raise
        print(describe_missing_library(error), file=sys.stderr)
        return 2
    except MemoryError:
        print("There is not enough memory for this. Use fewer states or attributes.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130


def _run_command(name: str, argv: Sequence[str]) -> int:
    """Run the command `name` and print its summary."""
    tune_for_command()
    command = _import_command(name)
    parser = argparse.ArgumentParser(prog=f"sevgui {name}", description=f"{COMMANDS[name].capitalize()}.")
    command.add_arguments(parser)
    parser.add_argument(
        "--verbose", action="store_true", help="log each step to standard error, in place of the progress bar"
    )
    arguments = parser.parse_args(argv)
    reporter = _log_to_stderr() if arguments.verbose else _open_progress_bar()
    try:
        with reporter as progress:
            summary = command.run(arguments, progress)
    except CommandExit as command_exit:
        print(command_exit.summary)
        return command_exit.status
    print(summary)
    return 0


def _import_command(name: str) -> Command:
    """Return the module of the command `name`. Only it is imported, since each takes long to import."""
    match name:
        case "train":
            from sevgui.cli import train

            return train
        case "predict":
            from sevgui.cli import predict

            return predict
        case "export":
            from sevgui.cli import export

            return export
        case "limits":
            from sevgui.cli import limits

            return limits
        case "simulate":
            from sevgui.cli import simulate

            return simulate
    raise ValueError(f"{name!r} is not a key of COMMANDS")


def _launch_gui(argv: Sequence[str], has_console: bool) -> int:
    """Parse the top-level options, open the window and return its exit code.

    Without a console, a missing file is left for the window to report.
    """
    parser = argparse.ArgumentParser(
        prog="sevgui",
        usage="sevgui [FILE]\n       sevgui COMMAND ...",
        description="Regression trees for contingency severity. Without a command, opens the window.",
        epilog="commands (each has its own --help):\n"
        + "\n".join(f"  {name:10}{description}" for name, description in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table or a study to open")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    arguments, unknown_arguments = parser.parse_known_args(argv)
    if has_console and arguments.file and not arguments.file.exists():
        hint = format_suggestion(str(arguments.file), COMMANDS)
        raise InputError(f'"{arguments.file}" is neither a file nor a command.{hint}')
    if unknown_arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    if arguments.version:
        from importlib.metadata import version

        print("sevgui", version("sevgui"))
        return 0
    from sevgui.gui.shell.application import run_application

    return run_application(arguments.file)


@contextmanager
def _log_to_stderr() -> Iterator[ProgressCallback]:
    """Print the package's INFO records to standard error. Yield a callback that draws no progress bar."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    logger = logging.getLogger("sevgui")
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield ignore_progress
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


@contextmanager
def _open_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a progress callback that draws a progress bar, on a terminal only."""
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar:24}| {desc}", leave=False, disable=None) as bar:

        def update_bar(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        bar.miniters = 0
        yield update_bar
