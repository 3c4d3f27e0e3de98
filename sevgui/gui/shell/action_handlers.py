"""The function that each menu action calls. Importing this loads every feature, and pandas and numba."""

from collections.abc import Callable

from sevgui.gui.assessment import batch_prediction_actions
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import import import_actions, update_actions
from sevgui.gui.export import export_actions
from sevgui.gui.network_control import extension_dialog
from sevgui.gui.panels import study_saving
from sevgui.gui.preprocessing import preprocessing_actions
from sevgui.gui.shell import file_actions, help_actions, view_actions
from sevgui.gui.shell.page_window import PageWindow
from sevgui.gui.simulation import simulation_actions
from sevgui.gui.training import refinement_actions, training_actions
from sevgui.gui.tree_editor import tree_edit_actions
from sevgui.gui.verification import sharing_actions

ACTION_HANDLERS: dict[ActionId, Callable[[PageWindow], None]] = {
    ActionId.IMPORT_TABLE: file_actions.prompt_import_table,
    ActionId.PASTE_TABLE: import_actions.paste_table,
    ActionId.SIMULATE_NETWORK: simulation_actions.simulate_network,
    ActionId.OPEN_EXAMPLE: import_actions.open_example,
    ActionId.OPEN_STUDY: file_actions.prompt_open_study,
    ActionId.SAVE: study_saving.save_study,
    ActionId.SAVE_AS: study_saving.save_study_as,
    ActionId.SAVE_WITHOUT_NETWORK: sharing_actions.save_copy_without_network,
    ActionId.UPDATE_STUDY: update_actions.update_with_new_data,
    ActionId.EXTEND_STUDY: extension_dialog.extend_study,
    ActionId.PREDICT_FILE: batch_prediction_actions.predict_file,
    ActionId.EDIT_DOCUMENT_DETAILS: export_actions.edit_document_details,
    ActionId.ASSESS_SNAPSHOTS: batch_prediction_actions.prompt_snapshot_files,
    ActionId.ASSESS_SNAPSHOT_DIRECTORY: batch_prediction_actions.prompt_snapshot_directory,
    ActionId.EXPORT: export_actions.show_export_dialog,
    ActionId.CLOSE_STUDY: file_actions.close_study,
    ActionId.QUIT: file_actions.quit_application,
    ActionId.UNDO: view_actions.undo_edit,
    ActionId.REDO: view_actions.redo_edit,
    ActionId.EDIT_ROLES: preprocessing_actions.edit_column_roles,
    ActionId.EDIT_FORMULAS: preprocessing_actions.edit_formulas,
    ActionId.ADD_DERIVED_SEVERITIES: preprocessing_actions.add_derived_severities,
    ActionId.RESHAPE_TABLE: preprocessing_actions.edit_reshape,
    ActionId.PASTE_STATE: view_actions.paste_state,
    ActionId.CLEAR_STATE: view_actions.clear_state,
    ActionId.VERIFY_STATE: view_actions.verify_state,
    ActionId.TRAIN: training_actions.show_training_dialog,
    ActionId.TRAIN_ALL: training_actions.train_all_severities,
    ActionId.REFINE: refinement_actions.show_refine_dialog,
    ActionId.SPLIT_NODE: tree_edit_actions.split_node,
    ActionId.GROW_NODE: tree_edit_actions.grow_node,
    ActionId.PRUNE_NODE: tree_edit_actions.prune_node,
    ActionId.RETRAIN_WITHOUT: tree_edit_actions.retrain_without_split_attribute,
    ActionId.SHOW_NODE_STATES: tree_edit_actions.show_node_states,
    ActionId.SET_BASELINE: tree_edit_actions.set_baseline_model,
    ActionId.COMPARE_TREES: tree_edit_actions.compare_with_baseline,
    ActionId.COPY_RULES: training_actions.copy_rules,
    ActionId.REMOVE_TREE: training_actions.remove_model,
    ActionId.ZOOM_IN: view_actions.zoom_in,
    ActionId.ZOOM_OUT: view_actions.zoom_out,
    ActionId.FIT_TREE: view_actions.fit_tree,
    ActionId.UNFOLD_ALL: view_actions.unfold_all,
    ActionId.FOLD_TO_TOP: view_actions.fold_to_top_levels,
    ActionId.COLOR_BY_BAND: view_actions.toggle_band_colors,
    ActionId.SHOW_STATE_PATH: view_actions.show_state_path,
    ActionId.SHOW_STUDY_LOG: help_actions.show_study_log,
    ActionId.TOGGLE_LEFT_PANEL: view_actions.update_panel_visibility,
    ActionId.TOGGLE_RIGHT_PANEL: view_actions.update_panel_visibility,
    ActionId.RESET_LAYOUT: view_actions.reset_layout,
    ActionId.SHOW_MANUAL: help_actions.show_manual,
    ActionId.ABOUT_EXAMPLE: help_actions.show_example_page,
    ActionId.ABOUT: help_actions.show_about_dialog,
}
