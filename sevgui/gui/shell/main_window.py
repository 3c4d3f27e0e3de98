"""The main window: menus, toolbar and status bar around the welcome page or the study page."""

from collections.abc import Callable, Hashable
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, Slot
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QMenu

from sevgui.gui.core import preferences
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.core.jobs import JobRunner, cancel_and_join_all_jobs, cancel_child_jobs
from sevgui.gui.shell import preloading
from sevgui.gui.shell.icons import load_action_icons, load_application_icon
from sevgui.gui.shell.menus import MENUS, TOOLBAR_ACTIONS, MenuItem
from sevgui.gui.shell.page_window import PageWindow
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.plotting.colors import ThemeColors, blend_colors
from sevgui.process_tuning import freeze_loaded_objects

_CASCADE_OFFSET = QPoint(32, 32)


class MainWindow(PageWindow):
    """The top-level window.

    It appears before pandas and numba are loaded. The action handlers need those, so they are imported
    inside methods, and calls to them wait for the preloader.
    """

    def __init__(self) -> None:
        super().__init__()
        self._deferred_calls: dict[Hashable, Callable[[], object]] = {}
        self._is_close_confirmed = False
        self.additional_windows: list[MainWindow] = []  # Qt does not own a window without a parent
        self._update_icons()
        self._build_menus_and_bars()
        for action in self.actions_by_id.values():
            action.triggered.connect(self._on_action_triggered)
        self.welcome_page.recent_file_selected.connect(self.open_recent_file)
        self.setWindowIcon(load_application_icon())
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        if not self.restoreGeometry(preferences.load_layout("window")):
            self.resize(QSize(1440, 880).boundedTo(self.screen().availableSize() - QSize(4, 32)))
        self.workspace.study_changed.connect(self._on_study_changed)
        self.workspace.node_changed.connect(self._update_actions)
        self.workspace.job_runner.busy_changed.connect(self._update_actions)
        self.workspace.action_requested.connect(self._trigger_action)
        self.workspace.status_message_posted.connect(self._show_status_message)
        self._on_study_changed()
        self._import_runner = JobRunner(self)
        self._kernel_runner = JobRunner(self)
        self._import_runner.start(preloading.load_libraries, self._on_libraries_loaded)

    def run_startup(self, path: Path | None) -> None:
        """Offer to recover each autosave left by a crash, and open `path` if given."""
        self._call_when_loaded(self._run_startup, path)

    @Slot(object)
    def open_recent_file(self, path: Path) -> None:
        self._call_when_loaded(self._open_paths, path)

    def close_without_confirmation(self) -> None:
        self._is_close_confirmed = True
        self.close()

    def _call_when_loaded[*Arguments](
        self, function: Callable[[*Arguments], None], *arguments: *Arguments
    ) -> None:
        """Call `function` now, or once the libraries are loaded. Identical deferred calls run once."""
        if self._import_runner.is_busy:
            self._deferred_calls[function, arguments] = lambda: function(*arguments)
            self.statusBar().showMessage("Starting…")
        else:
            function(*arguments)

    def _run_action(self, action_id: ActionId) -> None:
        from sevgui.gui.shell.action_handlers import ACTION_HANDLERS

        ACTION_HANDLERS[action_id](self)

    def _run_startup(self, path: Path | None) -> None:
        from sevgui.gui.shell.recovery import run_startup

        run_startup(self, path, self._create_additional_window)

    def _create_additional_window(self) -> MainWindow:
        window = MainWindow()
        self.additional_windows.append(window)
        window.move(self.pos() + _CASCADE_OFFSET * len(self.additional_windows))
        window.show()
        return window

    def _open_paths(self, *paths: Path) -> None:
        from sevgui.gui.shell.file_actions import open_paths

        open_paths(self, list(paths))

    def _open_dropped_paths(self, *paths: Path) -> None:
        from sevgui.gui.shell.file_actions import open_dropped_paths

        open_dropped_paths(self, list(paths))

    def _confirm_close(self) -> None:
        from sevgui.gui.panels.study_saving import confirm_discard_changes

        confirm_discard_changes(self, self.close_without_confirmation)

    def _on_libraries_loaded(self, _: None) -> None:
        self.statusBar().clearMessage()
        self._freeze_gc(None)
        self._kernel_runner.start(preloading.load_kernels, self._freeze_gc)
        while self._deferred_calls:
            self._deferred_calls.pop(next(iter(self._deferred_calls)))()

    def _freeze_gc(self, _: None) -> None:
        if not self.workspace.is_open:  # an open study must remain collectable
            freeze_loaded_objects()

    def _on_action_triggered(self) -> None:
        self._call_when_loaded(self._run_action, ActionId(self.sender().objectName()))

    @Slot(object)
    def _trigger_action(self, action_id: ActionId) -> None:
        self.actions_by_id[action_id].trigger()

    @Slot(str)
    def _show_status_message(self, text: str) -> None:
        self.statusBar().showMessage(text, 12_000)

    def _build_menus_and_bars(self) -> None:
        self.recent_menu = QMenu("Open &Recent", self)
        self.recent_menu.aboutToShow.connect(self._populate_recent_menu)
        self.recent_menu.triggered.connect(self._on_recent_action_triggered)
        for title, items in MENUS.items():
            menu = self.menuBar().addMenu(title)
            for item in items:
                if isinstance(item, ActionId):
                    menu.addAction(self.actions_by_id[item])
                elif item is MenuItem.RECENT_FILES:
                    menu.addMenu(self.recent_menu)
                else:
                    menu.addSeparator()
        self.toolbar = self.addToolBar("Toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for toolbar_item in TOOLBAR_ACTIONS:
            if isinstance(toolbar_item, MenuItem):
                self.toolbar.addSeparator()
            else:
                action_id, button_text = toolbar_item
                self.actions_by_id[action_id].setIconText(button_text)
                self.toolbar.addAction(self.actions_by_id[action_id])
        self.job_bar = JobProgressBar(self.workspace.job_runner)
        self.job_bar.setFixedWidth(640)
        self.statusBar().addPermanentWidget(self.job_bar)
        self.statusBar().setFixedHeight(self.job_bar.sizeHint().height() + 4)
        self.job_bar.hide()

    def _update_icons(self) -> None:
        colors = ThemeColors.from_palette(self.palette())
        icon_color = blend_colors(colors.accent, colors.foreground, 0.35)
        for action_id, icon in load_action_icons(icon_color).items():
            self.actions_by_id[action_id].setIcon(icon)

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for path in preferences.get_recent_files():
            self.recent_menu.addAction(str(path).replace("&", "&&")).setData(str(path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No recent files").setEnabled(False)

    def _on_recent_action_triggered(self, action: QAction) -> None:
        self.open_recent_file(Path(action.data()))

    def _on_study_changed(self) -> None:
        """Update the window title and the actions."""
        workspace = self.workspace
        name = workspace.name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – sevgui" if workspace.is_open else "sevgui[*]")
        self.setWindowModified(workspace.is_modified)
        self._update_actions()

    def _update_actions(self) -> None:
        for action_id, spec in ACTION_SPECS.items():
            self.actions_by_id[action_id].setVisible(self.workspace.has_network or not spec.needs_network)
            self.actions_by_id[action_id].setEnabled(spec.is_enabled(self.workspace))
        self.recent_menu.setEnabled(not self.workspace.job_runner.is_busy)
        self.actions_by_id[ActionId.UNDO].setText(f"&Undo {self.workspace.undo_text}".strip())
        self.actions_by_id[ActionId.REDO].setText(f"&Redo {self.workspace.redo_text}".strip())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._update_icons()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if (
            any(url.isLocalFile() for url in event.mimeData().urls())
            and not self.workspace.job_runner.is_busy
        ):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self._call_when_loaded(self._open_dropped_paths, *paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.workspace.is_modified and not self._is_close_confirmed:
            event.ignore()
            self._call_when_loaded(self._confirm_close)
            return
        preferences.save_layouts({"window": self.saveGeometry()})
        self.hide()
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.workspace.close_study()
        cancel_child_jobs(self)
        open_windows = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
        if not any(isinstance(widget, MainWindow) for widget in open_windows):  # another one may be saving
            cancel_and_join_all_jobs()
