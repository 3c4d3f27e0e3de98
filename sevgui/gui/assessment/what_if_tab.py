"""The What If tab."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from sevgui.gui.assessment.named_states_page import NamedStatesPage
from sevgui.gui.assessment.remedial_actions_page import RemedialActionsPage
from sevgui.gui.assessment.what_if_curve_page import WhatIfCurvePage
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.network_control.network_actions_page import NetworkActionsPage
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox
from sevgui.gui.widgets.page_switcher import PageSwitcher


class WhatIfTab(QWidget):
    """Tab that switches between the what-if curve, remedial actions and named states pages."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.curve_page = WhatIfCurvePage(workspace)
        self.remedial_actions_page = RemedialActionsPage(workspace)
        self.network_actions_page = NetworkActionsPage(workspace)
        self._workspace = workspace
        self._action_pages = QStackedWidget()
        self._action_pages.addWidget(self.remedial_actions_page)
        self._action_pages.addWidget(self.network_actions_page)
        self._select_action_page()
        workspace.study_changed.connect(self._select_action_page)
        self.named_states_page = NamedStatesPage(workspace)
        self.pages = PageSwitcher(
            {
                "Along an Attribute": self.curve_page,
                "Remedial Actions": self._action_pages,
                "Named States": self.named_states_page,
            }
        )
        header_layout = build_hbox(self.pages.button_bar, None)
        header_layout.setContentsMargins(6, 4, 6, 0)
        self.setLayout(build_vbox(header_layout, self.pages, stretch=self.pages, spacing=0))

    def _select_action_page(self) -> None:
        """Offer simulated actions if the study has a network, and those of the tree otherwise."""
        self._action_pages.setCurrentIndex(int(self._workspace.has_network))
