"""Time each feature through Python, the command line and the GUI."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import (
    SEVERITIES,
    StallMonitor,
    launch_gui_driver,
    make_synthetic_states,
    measure_seconds,
    print_table,
)

import sevgui
from sevgui.assessment.ranker import compute_ranking
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.shell.study_page import TabId
from sevgui.model.prediction import predict_table
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training.model_editing import prune_subtree
from sevgui.training.refinement import refine_model
from sevgui.training.trainer import TrainingTask, train_model

SHAPES = [(5_000, 100), (50_000, 100), (1_000_000, 50), (2_000, 5_000)]
FIRST_SEVERITY = SEVERITIES[0]


def time_python_api(csv_path, weight_column):
    from sevgui.export.exporter import export_file
    from sevgui.export.request import ExportRequest

    durations = {}
    settings = sevgui.Settings(weight=weight_column)
    study_path = csv_path.with_name("python.sevgui")
    durations["import"], table = measure_seconds(lambda: sevgui.read_table(csv_path))
    durations["train"], model = measure_seconds(
        lambda: train_model(table, FIRST_SEVERITY, settings=settings).precompute_statistics()
    )
    tasks = [TrainingTask(name, None, settings) for name in SEVERITIES]
    durations["train all"], (models, _) = measure_seconds(lambda: StudyDocument(table).train_models(tasks))
    study = StudyDocument(table, [trained_model.precompute_statistics() for trained_model in models])
    durations["prune"], _ = measure_seconds(lambda: model.prune_to_size(8).precompute_statistics())
    durations["edit"], _ = measure_seconds(lambda: prune_subtree(model, 1).precompute_statistics())
    durations["predict"], _ = measure_seconds(lambda: predict_table(model, table))
    state = table.iloc[0].dropna().to_dict()
    durations["rank"], _ = measure_seconds(lambda: compute_ranking(study, state).to_frame(), 2)
    durations["refine"], _ = measure_seconds(lambda: refine_model(model))
    durations["export"], _ = measure_seconds(
        lambda: export_file(ExportRequest(study, "made up", [model]), csv_path.with_name("r.xlsx"))
    )
    durations["save"], _ = measure_seconds(lambda: save_study(study, study_path))
    durations["open"], _ = measure_seconds(lambda: load_study(study_path))
    return durations


def time_commands(csv_path, weight_column):
    def time_command(*argv):
        command = [sys.executable, "-m", "sevgui", *map(str, argv)]
        return measure_seconds(
            lambda: subprocess.run(command, cwd=csv_path.parent, check=True, capture_output=True)
        )[0]

    train_arguments = [
        "train",
        csv_path,
        *(["--weight", weight_column] if weight_column else []),
        "--severity",
        FIRST_SEVERITY,
    ]
    severity_arguments = [argument for name in SEVERITIES[1:] for argument in ("--severity", name)]
    return {
        "train": time_command(*train_arguments, "-o", "one.sevgui"),
        "train all": time_command(*train_arguments, *severity_arguments, "-o", "all.sevgui"),
        "predict": time_command("predict", "one.sevgui", csv_path, "-o", "scored.csv"),
        "refine": time_command(*train_arguments, "--refine", "-o", "refined.sevgui"),
        "export": time_command("export", "one.sevgui", "-o", "command.xlsx"),
    }


def iter_gui_steps(driver, csv_path, weight_column):
    """Perform each GUI step, then yield its name."""
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QDialog

    def accept_dialog():
        driver.press_key(driver.get_dialog(QDialog), Qt.Key.Key_Return)

    driver.window.open_recent_file(csv_path)
    accept_dialog()
    yield "import"
    for action, name in ((ActionId.TRAIN, "train"), (ActionId.TRAIN_ALL, "train all")):
        driver.trigger_action(action)
        if weight_column:
            driver.get_dialog(QDialog).settings_form.editors["weight"].setCurrentText(weight_column)
        accept_dialog()
        yield name
    driver.press_key(driver.page.tree.size_slider, Qt.Key.Key_Left)
    yield "prune"
    for tab_id in (
        TabId.INSPECTOR,
        TabId.ATTRIBUTES,
        TabId.VALIDATION,
        TabId.BANDS,
        TabId.OVERVIEW,
        TabId.DATA,
    ):
        driver.open_tab(tab_id)
    yield "all tabs"
    driver.select_tab(driver.page.tree)
    driver.press_key(driver.page.tree.view, Qt.Key.Key_Down)
    driver.trigger_action(ActionId.PRUNE_NODE)
    yield "edit"
    driver.type_text(driver.page.state_panel.row_edit, "1")
    driver.press_key(driver.page.state_panel.row_edit, Qt.Key.Key_Return)
    yield "predict"
    driver.select_tab(driver.page.ranking)
    driver.select_tab(driver.page.what_if)
    yield "rank"
    driver.trigger_action(ActionId.REFINE)
    accept_dialog()
    yield "refine"
    driver.trigger_action(ActionId.EXPORT)
    accept_dialog()
    driver.select_file(csv_path.with_name("window.pdf"))
    yield "export"
    driver.trigger_action(ActionId.SAVE)
    driver.select_file(csv_path.with_name("window.sevgui"))
    yield "save"
    driver.window.open_recent_file(csv_path.with_name("window.sevgui"))
    driver.wait_until_idle()
    yield "open"


def time_gui(csv_path, weight_column):
    """Return the duration (s) and the longest stall (ms) of each GUI step, as two dicts."""
    durations = {}
    stalls = {}
    with launch_gui_driver() as driver:
        steps = iter_gui_steps(driver, csv_path, weight_column)
        monitor = StallMonitor()
        step_names = []
        while True:
            elapsed, stall = monitor.measure_call(lambda: step_names.append(next(steps, None)))
            if step_names[-1] is None:
                return durations, stalls
            durations[step_names[-1]] = elapsed
            stalls[step_names[-1]] = round(1000 * stall)


def main(shapes=SHAPES, kinds=("clean", "mixed"), interfaces=("python", "commands", "window")):
    tables = {"Python, s": [], "Command line, s": [], "Window, s": [], "Window's longest stall, ms": []}
    python_rows, command_rows, gui_rows, stall_rows = tables.values()
    with launch_gui_driver():  # warm-up: excludes kernel loading and Qt startup
        pass
    for row_count, column_count in shapes:
        for kind in kinds:
            weight_column = "Weight" if kind == "mixed" else None
            label = {"table": f"{row_count:,} × {column_count:,} {kind}"}
            with tempfile.TemporaryDirectory() as directory:
                csv_path = Path(directory, "states.csv")
                make_synthetic_states(row_count, column_count, kind == "mixed").to_csv(csv_path, index=False)
                if "python" in interfaces:
                    python_rows.append(label | time_python_api(csv_path, weight_column))
                if "commands" in interfaces:
                    command_rows.append(label | time_commands(csv_path, weight_column))
                if "window" in interfaces:
                    for table, measurements in zip(
                        (gui_rows, stall_rows), time_gui(csv_path, weight_column), strict=True
                    ):
                        table.append(label | measurements)
    for title, table in tables.items():
        if table:
            print(f"{title}\n")
            print_table(table)
