"""The action that creates a study by simulating a network case."""

from functools import partial
from pathlib import Path

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.panels.study_saving import confirm_discard_changes
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.study.document import StudyDocument


def simulate_network(window: WorkspaceWindow, case_path: Path | None = None) -> None:
    """Open the network dialog, with `case_path` if given, and create a study from the simulated table."""
    # Imported on first use: most studies start from a table.
    from sevgui.gui.simulation.network_dialog import NetworkDialog
    from sevgui.workflows.simulation.simulated_study import create_simulated_study

    def on_accepted(dialog: NetworkDialog) -> None:
        simulation_result = dialog.simulation_result
        assert simulation_result

        def on_study_created(study: StudyDocument) -> None:
            window.show_study(study, simulation_result.name)
            window.workspace.request_action(ActionId.TRAIN_ALL)

        window.workspace.run_job(partial(create_simulated_study, simulation_result), on_study_created)

    confirm_discard_changes(window, lambda: show_dialog(NetworkDialog(window, case_path), on_accepted))
