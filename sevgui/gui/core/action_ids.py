"""The identifiers of the menu actions.

To add an action, give it a member here, an entry in `action_specs.ACTION_SPECS`, a position in
`shell.menus.MENUS` and a function in `shell.action_handlers.ACTION_HANDLERS`.
"""

from enum import StrEnum, auto


class ActionId(StrEnum):
    """A menu action. The value is also the id of its icon in icons.svg, if it has one."""

    IMPORT_TABLE = auto()
    PASTE_TABLE = auto()
    SIMULATE_NETWORK = auto()
    OPEN_EXAMPLE = auto()
    OPEN_STUDY = auto()
    SAVE = auto()
    SAVE_AS = auto()
    SAVE_WITHOUT_NETWORK = auto()
    UPDATE_STUDY = auto()
    EXTEND_STUDY = auto()
    PREDICT_FILE = auto()
    EDIT_DOCUMENT_DETAILS = auto()
    ASSESS_SNAPSHOTS = auto()
    ASSESS_SNAPSHOT_DIRECTORY = auto()
    EXPORT = auto()
    CLOSE_STUDY = auto()
    QUIT = auto()
    UNDO = auto()
    REDO = auto()
    EDIT_ROLES = auto()
    EDIT_FORMULAS = auto()
    ADD_DERIVED_SEVERITIES = auto()
    RESHAPE_TABLE = auto()
    PASTE_STATE = auto()
    CLEAR_STATE = auto()
    VERIFY_STATE = auto()
    TRAIN = auto()
    TRAIN_ALL = auto()
    REFINE = auto()
    SPLIT_NODE = auto()
    GROW_NODE = auto()
    PRUNE_NODE = auto()
    RETRAIN_WITHOUT = auto()
    SHOW_NODE_STATES = auto()
    SET_BASELINE = auto()
    COMPARE_TREES = auto()
    COPY_RULES = auto()
    REMOVE_TREE = auto()
    ZOOM_IN = auto()
    ZOOM_OUT = auto()
    FIT_TREE = auto()
    UNFOLD_ALL = auto()
    FOLD_TO_TOP = auto()
    COLOR_BY_BAND = auto()
    SHOW_STATE_PATH = auto()
    SHOW_STUDY_LOG = auto()
    TOGGLE_LEFT_PANEL = auto()
    TOGGLE_RIGHT_PANEL = auto()
    RESET_LAYOUT = auto()
    SHOW_MANUAL = auto()
    ABOUT_EXAMPLE = auto()
    ABOUT = auto()
