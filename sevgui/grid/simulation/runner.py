"""Simulation of all requested states, with checkpointing."""

from contextlib import closing

import numpy as np

from sevgui.errors import InputError
from sevgui.grid.simulation.checkpoint import Checkpoint
from sevgui.grid.simulation.executor import run_in_batches
from sevgui.grid.simulation.simulator import SimulatedRows, Simulator
from sevgui.memory import require_memory
from sevgui.progress import ProgressCallback


def run_simulation(
    simulator: Simulator,
    checkpoint: Checkpoint | None,
    progress: ProgressCallback,
    worker_count: int | None,
    scheduler_address: str | None,
) -> tuple[SimulatedRows, int]:
    """Return the simulated rows and the number of them that were restored from `checkpoint`."""
    state_count = simulator.request.sampling.states
    try:
        require_memory(8 * state_count * simulator.row_width)
        rows = np.empty((state_count, simulator.row_width), "<f8")
    except MemoryError:
        raise InputError(
            f"{state_count:,} states of {simulator.row_width:,} columns don't fit in memory. "
            "Ask for fewer states, or record fewer buses."
        ) from None
    restored_count = checkpoint.restore_rows(rows) if checkpoint else 0
    try:
        with closing(
            run_in_batches(
                simulator.simulate_states,
                range(restored_count, state_count),
                "states",
                progress,
                worker_count,
                scheduler_address,
            )
        ) as batches:
            for batch, batch_rows in batches:
                rows[batch.start : batch.stop] = batch_rows
                if checkpoint:
                    checkpoint.write_rows(batch.start, batch_rows)
    finally:
        if checkpoint:
            checkpoint.delete_file(used_count=0)
    return simulator.split_columns(rows), restored_count
