"""Background loading of slow imports and numba kernels after the window appears."""

from sevgui.progress import ProgressCallback


def load_libraries(progress: ProgressCallback) -> None:
    """Import the action handlers and the study page, in steps so that closing the window can cancel it."""
    import numpy  # noqa: F401

    progress(0.0, "Starting")
    import pandas  # noqa: F401

    progress(0.0, "Starting")
    import pyarrow.parquet  # noqa: F401

    progress(0.0, "Starting")
    import numba  # noqa: F401

    progress(0.0, "Starting")
    import matplotlib.figure  # noqa: F401

    progress(0.0, "Starting")
    from sevgui.gui.shell import study_page  # noqa: F401

    progress(0.0, "Starting")
    from sevgui.gui.shell import action_handlers  # noqa: F401


def load_kernels(progress: ProgressCallback) -> None:
    """Train a tiny model, so that numba loads its cached kernels, or compiles them on the first launch."""
    import numpy as np
    import pandas as pd

    from sevgui.model.prediction import predict_table
    from sevgui.training.trainer import train_model

    load = np.arange(60.0) / 7
    table = pd.DataFrame({"load": load, "line": [0, 1] * 30, "severity": np.sin(load) + np.arange(60) % 2})
    model = train_model(table, "severity", ["load", "line"], progress=progress)
    predict_table(model.precompute_statistics(), table)
    progress(1.0, "Starting")
