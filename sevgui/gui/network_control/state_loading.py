"""Loading a solved state of the study's network into the workspace."""

from collections.abc import Mapping

from sevgui.grid.verification.resolved_state import ResolvedState
from sevgui.grid.verification.study_network import SimulatedSeverity
from sevgui.gui.core.workspace import StateVerification, Workspace
from sevgui.workflows.network.state_editing import build_origin, require_network


def show_resolved_state(
    workspace: Workspace, resolved: ResolvedState, source: str, simulated: Mapping[str, SimulatedSeverity]
) -> None:
    """Make `resolved` the operating state, so that later edits are solved from it.

    `simulated` holds its known results by severity, which take precedence over the trees' verdicts.
    """
    origin = build_origin(workspace.study, resolved)
    verification = StateVerification(require_network(workspace.study), origin.values, resolved, simulated)
    workspace.last_verification = verification if simulated else None
    workspace.set_state(origin.values, source, origin)
