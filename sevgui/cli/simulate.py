"""The `sevgui simulate` command: builds a table of states from a network case."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from sevgui.cli.options import format_flag
from sevgui.cli.train import describe_outcome
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.lists.contingency_lists import split_typed_list
from sevgui.grid.network import get_example_case_path
from sevgui.grid.security.monitoring import DEFAULT_MAX_LOADING, DEFAULT_MIN_VOLTAGE
from sevgui.grid.simulation.checkpoint import Checkpoint
from sevgui.grid.simulation.settings import DEFAULT_WORST_COUNT, INDEX_NAMES
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.states.settings import SAMPLING_PARAMETERS, SamplingSettings
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.storage.study_file import save_study
from sevgui.workflows.output_paths import validate_output_path
from sevgui.workflows.simulation.base_case_checks import describe_base_case
from sevgui.workflows.simulation.simulated_study import (
    list_simulated_limits,
    prepare_simulator,
    train_simulated_study,
)
from sevgui.workflows.simulation.simulated_table import simulate_states
from sevgui.workflows.simulation.simulation_run import describe_run_cost, run_to_table, validate_table_path
from sevgui.workflows.simulation.simulation_setup import (
    ComputingSettings,
    ScopeSettings,
    SimulationSetup,
    StateSourceSettings,
)
from sevgui.workflows.simulation.state_sources import get_example_profile_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        'BUSES is a list such as "4, 7, 10-14", "area 2", "zone 5 & >= 230 kV" or "subsystem WEST". '
        "An interrupted run keeps its states beside OUT; the same command resumes it."
    )
    parser.add_argument(
        "case", type=Path, metavar="CASE", help='a network case, or "example" for a made-up one'
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a table (.csv, .parquet or .xlsx), or a study (.sevgui) with the table, the network and the "
        "trees; without it, the case and its contingencies are only described",
    )
    _add_contingency_arguments(parser)
    _add_severity_arguments(parser)
    _add_state_arguments(parser)
    group = parser.add_argument_group("computing")
    group.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def _add_contingency_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("contingencies")
    group.add_argument(
        "--outage",
        action="append",
        default=[],
        metavar="NAME",
        help='a contingency: 3-4, "3-4 circuit 2", G32, "bus 8", or a multiple-element one as 3-4+G32; '
        "commas separate contingencies; repeatable",
    )
    group.add_argument(
        "--contingencies",
        default="",
        metavar="FILE",
        help="a PSS/E .con, PowerWorld .aux, MATPOWER contab or text list; all of it is simulated unless "
        "--worst is given",
    )
    group.add_argument(
        "--subsystems", default="", metavar="FILE", help="the PSS/E .sub file that defines subsystems"
    )
    group.add_argument(
        "--worst",
        type=int,
        metavar="N",
        help="add the N worst of the list, or else of the single outages "
        f"(default: {DEFAULT_WORST_COUNT} if there is neither --outage nor --contingencies)",
    )


def _add_severity_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("severity")
    group.add_argument(
        "--index", action="append", choices=INDEX_NAMES, help="a severity index; repeatable (default: margin)"
    )
    group.add_argument(
        "--region", "--sink", default="", metavar="BUSES", help="the sink: the load that grows (default: all)"
    )
    group.add_argument("--source", default="", metavar="BUSES", help="the units that supply a transfer")
    group.add_argument(
        "--monitored",
        default="",
        metavar="FILE_OR_BUSES",
        help="the monitored subsystem, where loadings and voltages count: a .mon file or buses",
    )
    group.add_argument(
        "--max-loading",
        type=_parse_limit,
        default=DEFAULT_MAX_LOADING,
        metavar="PERCENT",
        help='for violations, screening and transfer limits; "none" drops it (default: %(default)g)',
    )
    group.add_argument(
        "--min-voltage",
        type=_parse_limit,
        default=DEFAULT_MIN_VOLTAGE,
        metavar="PU",
        help="likewise (default: %(default)g)",
    )
    group.add_argument(
        "--interface",
        action="append",
        default=[],
        metavar="NAME=BRANCHES",
        help='a sum of flows to record, as "North=2-3, 17-16"; repeatable',
    )
    group.add_argument(
        "--record",
        default="",
        metavar="BUSES",
        help="the buses to record, and to seek the worst single outages at (default: all of a small case, "
        "and of a large one the buses near the contingencies)",
    )


def _add_state_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("states")
    group.add_argument(
        "--profiles",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help='tables of hourly load, wind and solar, or MATPOWER scenarios; "example" for the example\'s',
    )
    group.add_argument(
        "--snapshots", default="", metavar="DIRECTORY", help="cases of this network, each solved as given"
    )
    for name, spec in SAMPLING_PARAMETERS.items():
        default = getattr(SamplingSettings(), name)
        group.add_argument(
            format_flag(name),
            type=spec.value_type,
            default=default,
            metavar={"%": "PERCENT", "pu": "PU"}.get(spec.unit, "N"),
            help=f"{spec.help} (default: {default:g})".replace("%", "%%"),
        )
    group.add_argument(
        "--may-be-out",
        action="append",
        metavar="NAME",
        help="a possible prior outage; repeatable (default: the contingencies' own elements and their "
        "nearest neighbours)",
    )


def run(arguments: argparse.Namespace, progress: ProgressCallback) -> str:
    """Describe the case, simulate the states if an output is given, and return the summary to print."""
    setup = _build_setup(arguments)
    case_path = _resolve_example(arguments.case, get_example_case_path())
    if arguments.output and _is_study_path(arguments.output):
        validate_output_path(arguments.output, [case_path], is_study=True)
    elif arguments.output:
        validate_table_path(arguments.output, case_path, setup)
    scope, simulator = prepare_simulator(case_path, setup, progress, _print_lines)
    if arguments.output:
        return _write_output(simulator, setup.computing, arguments.output, progress)
    _print_lines(describe_base_case(scope, simulator.contingencies, setup.computing, progress))
    cost = describe_run_cost(simulator, setup.computing)
    return f"{cost}\nNothing was simulated. Add -o TABLE to build a table of states."


def _build_setup(arguments: argparse.Namespace) -> SimulationSetup:
    for option in ("workers", "worst"):
        if (count := getattr(arguments, option)) is not None and count < 1:
            raise InputError(f"--{option} must be 1 or more, not {count}.")
    indices = tuple(dict.fromkeys(arguments.index or ["margin"]))
    if arguments.source and "transfer" not in indices:
        raise InputError("--source applies only to a transfer limit. Add --index transfer.")
    is_specified = arguments.outage or arguments.contingencies
    return SimulationSetup(
        scope=ScopeSettings(
            indices=indices,
            sink=arguments.region,
            source=arguments.source,
            monitored=arguments.monitored,
            recorded=arguments.record,
            interfaces=tuple(arguments.interface),
            subsystems_path=arguments.subsystems,
            max_loading=arguments.max_loading,
            min_voltage=arguments.min_voltage,
        ),
        contingency_path=arguments.contingencies,
        contingency_names=tuple(arguments.outage),
        worst_count=arguments.worst or (0 if is_specified else DEFAULT_WORST_COUNT),
        state_source=StateSourceSettings(
            profile_paths=tuple(
                str(_resolve_example(Path(text), get_example_profile_path())) for text in arguments.profiles
            ),
            snapshot_directory=arguments.snapshots,
        ),
        sampling=SamplingSettings(**{name: getattr(arguments, name) for name in SAMPLING_PARAMETERS}),
        prior_outages=arguments.may_be_out
        and tuple(name for text in arguments.may_be_out for name in split_typed_list(text)),
        computing=ComputingSettings(worker_count=arguments.workers, scheduler_address=arguments.scheduler),
    )


def _write_output(
    simulator: Simulator, computing: ComputingSettings, output_path: Path, progress: ProgressCallback
) -> str:
    """Simulate to `output_path` and return the summary; after an interruption, print how to resume."""
    checkpoint = Checkpoint(simulator, output_path.parent, output_path.name)
    try:
        if _is_study_path(output_path):
            return _write_study(simulator, checkpoint, computing, output_path, progress)
        result = run_to_table(simulator, checkpoint, computing, output_path, progress)
    except KeyboardInterrupt, InputError:
        if saved_count := checkpoint.saved_count:
            advice = (
                f"Run the same command to resume, or with --states {saved_count} to write them as they are."
            )
            _print_lines([f'{format_count(saved_count, "state")} kept in "{checkpoint.path}". {advice}'])
        raise
    state_count, column_count = result.table.shape
    summary = f"Wrote {format_count(state_count, 'state')} and {column_count} columns to {output_path}."
    if list_simulated_limits(result.network):
        summary += " A table stores no limits: give `train` the same ones with --limit, or write a study."
    return "\n".join([*result.run_notes, summary])


def _write_study(
    simulator: Simulator,
    checkpoint: Checkpoint,
    computing: ComputingSettings,
    output_path: Path,
    progress: ProgressCallback,
) -> str:
    """Simulate, train and save a study, and return the summary. The checkpoint stays until it is saved."""
    result = simulate_states(
        simulator,
        checkpoint,
        scale_progress(progress, 0, 0.9),
        computing.worker_count,
        computing.scheduler_address,
    )
    study, outcome = train_simulated_study(result, scale_progress(progress, 0.9, 0.98))
    save_study(study, output_path, scale_progress(progress, 0.98, 1))
    checkpoint.delete_file(used_count=simulator.request.sampling.states)
    return "\n".join([*result.run_notes, *describe_outcome(outcome, study, output_path)])


def _is_study_path(path: Path) -> bool:
    return path.suffix.lower() == ".sevgui"


def _resolve_example(path: Path, example_path: Path) -> Path:
    return example_path if str(path) == "example" and not path.is_file() else path


def _parse_limit(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is neither a number nor "none"') from None


def _print_lines(lines: Iterable[str]) -> None:
    """Print `lines` immediately, above the progress bar."""
    if text := "\n".join(lines):
        tqdm.write(text)
        sys.stdout.flush()
