"""The text, shortcuts and availability of each menu action."""

from collections.abc import Callable
from dataclasses import dataclass

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace


@dataclass(frozen=True)
class ActionSpec:
    """How an action appears in menus and on buttons, and when it is enabled."""

    text: str
    status_tip: str
    shortcuts: tuple[str, ...] = ()
    is_enabled: Callable[[Workspace], bool] = lambda workspace: True
    is_checkable: bool = False
    needs_network: bool = False  # hidden unless the open study has a network


def _is_idle(workspace: Workspace) -> bool:
    return not workspace.job_runner.is_busy


def _has_study(workspace: Workspace) -> bool:
    return workspace.is_open


def _is_idle_with_study(workspace: Workspace) -> bool:
    return workspace.is_open and _is_idle(workspace)


def _has_model(workspace: Workspace) -> bool:
    return workspace.model is not None


def _is_idle_with_model(workspace: Workspace) -> bool:
    return _has_model(workspace) and _is_idle(workspace)


def _is_idle_at_split_node(workspace: Workspace) -> bool:
    return (
        _is_idle(workspace)
        and workspace.model is not None
        and not workspace.model.get_region_number(workspace.node)
    )


def _is_idle_with_baseline(workspace: Workspace) -> bool:
    return _is_idle_with_model(workspace) and workspace.severity in workspace.study.baseline_models


def _is_idle_with_any_model(workspace: Workspace) -> bool:
    return _is_idle_with_study(workspace) and bool(workspace.study.models)


def _can_undo(workspace: Workspace) -> bool:
    return bool(workspace.undo_text) and _is_idle(workspace)


def _can_redo(workspace: Workspace) -> bool:
    return bool(workspace.redo_text) and _is_idle(workspace)


ACTION_SPECS = {
    ActionId.IMPORT_TABLE: ActionSpec(
        "&Import Table…", "Start a study from a table of states", ("Ctrl+I",), _is_idle
    ),
    ActionId.PASTE_TABLE: ActionSpec(
        "Import from Clip&board…", "Start a study from copied cells", is_enabled=_is_idle
    ),
    ActionId.SIMULATE_NETWORK: ActionSpec(
        "&New Study from Network…", "Simulate states from a network case", ("Ctrl+N",), _is_idle
    ),
    ActionId.OPEN_EXAMPLE: ActionSpec(
        "Open E&xample", "Open a table of 5,000 simulated states", is_enabled=_is_idle
    ),
    ActionId.OPEN_STUDY: ActionSpec("&Open Study…", "Open a saved study", ("Ctrl+O",), _is_idle),
    ActionId.SAVE: ActionSpec("&Save", "Save the table and its trees", ("Ctrl+S",), _is_idle_with_study),
    ActionId.SAVE_AS: ActionSpec(
        "Save &As…", "Save under another name", ("Ctrl+Shift+S",), _is_idle_with_study
    ),
    ActionId.SAVE_WITHOUT_NETWORK: ActionSpec(
        "Save a Copy &Without the Network…",
        "Save a copy to share, with the table and the trees but no network data",
        is_enabled=_is_idle_with_study,
        needs_network=True,
    ),
    ActionId.UPDATE_STUDY: ActionSpec(
        "&Update With New Data…", "Repeat this study's steps on new files", is_enabled=_is_idle_with_study
    ),
    ActionId.EXTEND_STUDY: ActionSpec(
        "Exten&d Study…",
        "Simulate more states, or another contingency",
        is_enabled=_is_idle_with_study,
        needs_network=True,
    ),
    ActionId.PREDICT_FILE: ActionSpec(
        "Score a &File of States…",
        "Estimate every contingency for each row of a file",
        is_enabled=_is_idle_with_any_model,
    ),
    ActionId.EDIT_DOCUMENT_DETAILS: ActionSpec(
        "Document Detai&ls…",
        "Enter the purpose, author, approver and revision of the report and the operating guide",
        is_enabled=_is_idle_with_study,
    ),
    ActionId.ASSESS_SNAPSHOTS: ActionSpec(
        "Assess Sna&pshots…",
        "Solve and assess network cases; you can also drop them on the window",
        is_enabled=_is_idle_with_any_model,
        needs_network=True,
    ),
    ActionId.ASSESS_SNAPSHOT_DIRECTORY: ActionSpec(
        "Assess a &Directory of Snapshots…",
        "Solve and assess every network case in a directory",
        is_enabled=_is_idle_with_any_model,
        needs_network=True,
    ),
    ActionId.EXPORT: ActionSpec(
        "&Export…", "Export a report, picture, workbook or program", ("Ctrl+P",), _is_idle_with_model
    ),
    ActionId.CLOSE_STUDY: ActionSpec("&Close", "Close the study", ("Ctrl+W",), _has_study),
    ActionId.QUIT: ActionSpec("&Quit", "Close sevgui", ("Ctrl+Q",)),
    ActionId.UNDO: ActionSpec("&Undo", "Undo the last change", ("Ctrl+Z",), _can_undo),
    ActionId.REDO: ActionSpec("&Redo", "Redo the last undone change", ("Ctrl+Y", "Ctrl+Shift+Z"), _can_redo),
    ActionId.EDIT_ROLES: ActionSpec(
        "Column R&oles…",
        "Choose which columns are attributes and severities",
        ("Ctrl+L",),
        _is_idle_with_study,
    ),
    ActionId.EDIT_FORMULAS: ActionSpec(
        "Computed Columns and &Filters…",
        "Add computed columns, or filter out rows",
        is_enabled=_is_idle_with_study,
    ),
    ActionId.ADD_DERIVED_SEVERITIES: ActionSpec(
        "Add &Derived Severities",
        "Add each post-contingency margin, and the worst over all contingencies",
        is_enabled=_is_idle_with_study,
    ),
    ActionId.RESHAPE_TABLE: ActionSpec(
        "Re&shape Table…", "Make a column for each contingency", is_enabled=_is_idle_with_study
    ),
    ActionId.PASTE_STATE: ActionSpec(
        "&Paste State", "Fill the state from the clipboard", ("Ctrl+Shift+V",), _has_model
    ),
    ActionId.CLEAR_STATE: ActionSpec("&Clear State", "Empty the state's fields", is_enabled=_has_model),
    ActionId.VERIFY_STATE: ActionSpec(
        "&Verify State",
        "Simulate every contingency in the panel's state",
        ("F5",),
        _is_idle_with_model,
        needs_network=True,
    ),
    ActionId.TRAIN: ActionSpec("&Train…", "Train a tree for one severity", ("Ctrl+T",), _is_idle_with_study),
    ActionId.TRAIN_ALL: ActionSpec(
        "Train &All…", "Train a tree for every contingency", ("Ctrl+Shift+T",), _is_idle_with_study
    ),
    ActionId.REFINE: ActionSpec(
        "Re&fine…", "Add a more accurate estimate beside the tree's", is_enabled=_is_idle_with_model
    ),
    ActionId.SPLIT_NODE: ActionSpec(
        "&Split Node…", "Set this node's test yourself", ("Ctrl+E",), _is_idle_with_model
    ),
    ActionId.GROW_NODE: ActionSpec(
        "&Grow On From Node", "Regrow the subtree below this node", ("Ctrl+Shift+E",), _is_idle_with_model
    ),
    ActionId.PRUNE_NODE: ActionSpec(
        "&Prune Here", "Make this node a leaf", ("Ctrl+K",), _is_idle_at_split_node
    ),
    ActionId.RETRAIN_WITHOUT: ActionSpec(
        "Retrain &Without Its Attribute",
        "Retrain without the attribute that this node tests",
        is_enabled=_is_idle_at_split_node,
    ),
    ActionId.SHOW_NODE_STATES: ActionSpec(
        "Show the &Node's States", "List this node's states in the Data tab", is_enabled=_has_model
    ),
    ActionId.SET_BASELINE: ActionSpec(
        "&Keep This Tree", "Keep this tree as the baseline for comparisons", is_enabled=_is_idle_with_model
    ),
    ActionId.COMPARE_TREES: ActionSpec(
        "&Compare With Kept Tree…",
        "Compare this tree with the kept one, side by side",
        is_enabled=_is_idle_with_baseline,
    ),
    ActionId.COPY_RULES: ActionSpec("Copy R&ules", "Copy each region's rule as text", is_enabled=_has_model),
    ActionId.REMOVE_TREE: ActionSpec(
        "Re&move Tree", "Remove this tree from the study", is_enabled=_is_idle_with_model
    ),
    ActionId.ZOOM_IN: ActionSpec("Zoom &In", "Zoom in", ("Ctrl++", "Ctrl+="), _has_model),
    ActionId.ZOOM_OUT: ActionSpec("Zoom &Out", "Zoom out", ("Ctrl+-",), _has_model),
    ActionId.FIT_TREE: ActionSpec("&Fit Tree", "Fit the tree in the view", ("Ctrl+0",), _has_model),
    ActionId.UNFOLD_ALL: ActionSpec("&Unfold All", "Show every node", is_enabled=_has_model),
    ActionId.FOLD_TO_TOP: ActionSpec(
        "Fold to &Top Levels", "Show only the levels that fit at a legible size", is_enabled=_has_model
    ),
    ActionId.COLOR_BY_BAND: ActionSpec(
        "Colour by &Band", "Colour the regions by severity band", ("Ctrl+B",), _has_model, is_checkable=True
    ),
    ActionId.SHOW_STATE_PATH: ActionSpec(
        "Show the State's &Path", "Go to the state's region", ("Ctrl+G",), _has_model
    ),
    ActionId.SHOW_STUDY_LOG: ActionSpec(
        "Study &Log", "List the rows and columns that were dropped or changed", is_enabled=_has_study
    ),
    ActionId.TOGGLE_LEFT_PANEL: ActionSpec(
        "&Contingency Panel", "Show or hide the contingency panel", ("F9",), _has_study, is_checkable=True
    ),
    ActionId.TOGGLE_RIGHT_PANEL: ActionSpec(
        "&State Panel", "Show or hide the state panel", ("F10",), _has_study, is_checkable=True
    ),
    ActionId.RESET_LAYOUT: ActionSpec(
        "&Reset Layout", "Restore the default panel sizes", is_enabled=_has_study
    ),
    ActionId.SHOW_MANUAL: ActionSpec("&Manual", "How to use sevgui, and its method", ("F1",)),
    ActionId.ABOUT_EXAMPLE: ActionSpec("About the &Example", "How the example's states were simulated"),
    ActionId.ABOUT: ActionSpec("&About sevgui", "Show the version"),
}
