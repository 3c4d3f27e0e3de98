"""The Attributes tab: attribute importance, and a map of the regions over two attributes."""

from sevgui.gui.analysis.importance_page import ImportancePage
from sevgui.gui.analysis.region_map_page import RegionMapPage
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.model_tab import ModelTab
from sevgui.gui.widgets.layout_helpers import build_hbox
from sevgui.gui.widgets.page_switcher import PageSwitcher


class AttributesTab(ModelTab):
    """Tab that switches between the importance page and the region map page."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.importance_page = ImportancePage(workspace)
        self.map_page = RegionMapPage(workspace)
        pages = PageSwitcher({"Importance": self.importance_page, "Map of Regions": self.map_page})
        self.set_content(build_hbox(pages.button_bar, None), pages)
