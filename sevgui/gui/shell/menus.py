"""The order of the actions in the menus and toolbars."""

from enum import Enum, auto

from sevgui.gui.core.action_ids import ActionId


class MenuItem(Enum):
    """An entry of a menu or toolbar that is not an action."""

    SEPARATOR = auto()
    RECENT_FILES = auto()


MENUS: dict[str, list[ActionId | MenuItem]] = {
    "&File": [
        ActionId.IMPORT_TABLE,
        ActionId.PASTE_TABLE,
        ActionId.SIMULATE_NETWORK,
        ActionId.OPEN_EXAMPLE,
        ActionId.OPEN_STUDY,
        MenuItem.RECENT_FILES,
        MenuItem.SEPARATOR,
        ActionId.SAVE,
        ActionId.SAVE_AS,
        ActionId.SAVE_WITHOUT_NETWORK,
        MenuItem.SEPARATOR,
        ActionId.UPDATE_STUDY,
        ActionId.EXTEND_STUDY,
        MenuItem.SEPARATOR,
        ActionId.PREDICT_FILE,
        ActionId.ASSESS_SNAPSHOTS,
        ActionId.ASSESS_SNAPSHOT_DIRECTORY,
        ActionId.EDIT_DOCUMENT_DETAILS,
        ActionId.EXPORT,
        MenuItem.SEPARATOR,
        ActionId.CLOSE_STUDY,
        ActionId.QUIT,
    ],
    "&Edit": [
        ActionId.UNDO,
        ActionId.REDO,
        MenuItem.SEPARATOR,
        ActionId.EDIT_ROLES,
        ActionId.EDIT_FORMULAS,
        ActionId.ADD_DERIVED_SEVERITIES,
        ActionId.RESHAPE_TABLE,
        MenuItem.SEPARATOR,
        ActionId.PASTE_STATE,
        ActionId.CLEAR_STATE,
        ActionId.VERIFY_STATE,
    ],
    "&Tree": [
        ActionId.TRAIN,
        ActionId.TRAIN_ALL,
        MenuItem.SEPARATOR,
        ActionId.REFINE,
        MenuItem.SEPARATOR,
        ActionId.SPLIT_NODE,
        ActionId.GROW_NODE,
        ActionId.PRUNE_NODE,
        ActionId.RETRAIN_WITHOUT,
        ActionId.SHOW_NODE_STATES,
        MenuItem.SEPARATOR,
        ActionId.SET_BASELINE,
        ActionId.COMPARE_TREES,
        MenuItem.SEPARATOR,
        ActionId.COPY_RULES,
        ActionId.REMOVE_TREE,
    ],
    "&View": [
        ActionId.ZOOM_IN,
        ActionId.ZOOM_OUT,
        ActionId.FIT_TREE,
        ActionId.UNFOLD_ALL,
        ActionId.FOLD_TO_TOP,
        ActionId.COLOR_BY_BAND,
        ActionId.SHOW_STATE_PATH,
        MenuItem.SEPARATOR,
        ActionId.SHOW_STUDY_LOG,
        MenuItem.SEPARATOR,
        ActionId.TOGGLE_LEFT_PANEL,
        ActionId.TOGGLE_RIGHT_PANEL,
        ActionId.RESET_LAYOUT,
    ],
    "&Help": [
        ActionId.SHOW_MANUAL,
        ActionId.ABOUT_EXAMPLE,
        ActionId.ABOUT,
    ],
}
# Each action with its button's text.
TOOLBAR_ACTIONS: list[tuple[ActionId, str] | MenuItem] = [
    (ActionId.IMPORT_TABLE, "Import"),
    (ActionId.OPEN_STUDY, "Open"),
    (ActionId.SAVE, "Save"),
    MenuItem.SEPARATOR,
    (ActionId.TRAIN, "Train"),
    (ActionId.TRAIN_ALL, "Train All"),
    MenuItem.SEPARATOR,
    (ActionId.PREDICT_FILE, "Score"),
    (ActionId.EXPORT, "Export"),
    MenuItem.SEPARATOR,
    (ActionId.UNDO, "Undo"),
    (ActionId.REDO, "Redo"),
    MenuItem.SEPARATOR,
    (ActionId.SHOW_MANUAL, "Help"),
]
TREE_TOOLBAR_ACTIONS = [
    ActionId.ZOOM_OUT,
    ActionId.ZOOM_IN,
    ActionId.FIT_TREE,
    ActionId.FOLD_TO_TOP,
    ActionId.UNFOLD_ALL,
    ActionId.COLOR_BY_BAND,
]
NODE_MENU_ACTIONS: list[ActionId | MenuItem] = [
    ActionId.SPLIT_NODE,
    ActionId.GROW_NODE,
    ActionId.PRUNE_NODE,
    ActionId.RETRAIN_WITHOUT,
    MenuItem.SEPARATOR,
    ActionId.SHOW_NODE_STATES,
    MenuItem.SEPARATOR,
    ActionId.FIT_TREE,
]
