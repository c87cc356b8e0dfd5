"""What the viewer adds to Studio's HTML: the tab's title, and a last word when it is closed."""

import html

# Studio tells a page only of errors, and shows any other end as a lost connection. So an orderly
# end goes as an error with this reason, which no exception has, and the script catches it.
CLOSED = "closed on purpose"

_SCRIPT = """<script>{
  Object.defineProperty(document, "title", {value: document.title});  // Studio would set its own.
  const sayClosed = () => {
    Module.pauseMainLoop();  // It would go on knocking at a port that is no longer ours.
    const note = document.createElement("p"), isLight = localStorage.mjwv_theme === "light";
    note.textContent = "The viewer has closed. You can close this tab.";
    note.style.cssText = `position: fixed; inset: 0; margin: 0; display: grid; place-items: center;
      font: 20px system-ui, sans-serif; color: CanvasText; background: Canvas;
      color-scheme: ${isLight ? "light" : "dark"}`;
    document.body.append(note);
  };
  window.WebSocket = class extends WebSocket {
    constructor(...settings) {
      super(...settings);
      this.addEventListener("close", (event) => event.reason === "CLOSED" && sayClosed());
    }
  };
}</script>""".replace("CLOSED", CLOSED)


def edit(page: bytes, title: str) -> bytes:
    """The page with a title, which stays text whatever it holds, and with the script."""
    added = f"<title>{html.escape(title)}</title>{_SCRIPT}".encode()
    return page.replace(b"<title>MuJoCo Web Viewer</title>", added, 1)
