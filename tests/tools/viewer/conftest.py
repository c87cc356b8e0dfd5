import pytest
from mujoco.studio import ux, web_viewer
from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot
from mujoco.studio.web import headless_ui


@pytest.fixture
def gui():
    """ImGui as Studio sets it up for the page, with no page."""
    ui = headless_ui.HeadlessUi("", web_viewer._find_assets_dir())
    imgui.SetCurrentContext(ui.get_context())
    for library in (ux, implot):
        library.set_imgui_context(ui.get_context())
        library.set_implot_context(ui.get_implot_context())
    ux.setup_theme(ux.GuiTheme.DARK)
    yield
    ui.close()
