"""Using the gateway's pages in Chromium."""

import base64
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

# A camera whose picture a test can change, which Chromium's own fake cannot.
_CAMERA = """
const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
globalThis.fakeCamera = { allowed: Promise.resolve() };
navigator.mediaDevices.getUserMedia = async () => {
  await fakeCamera.allowed;
  const stream = canvas.captureStream();
  [fakeCamera.track] = stream.getTracks();
  const context = canvas.getContext("2d");
  setInterval(() => context.drawImage(fakeCamera.picture ?? canvas, 0, 0, 640, 480), 200);
  context.fillRect(0, 0, 640, 480);
  return stream;
};
"""


@contextmanager
def visiting(browser, url, *, camera=False, **options):
    """Fails on a script's error, a breach of the page's policy, or a request to elsewhere."""
    faults = []
    with browser.new_context(**options) as context:
        if camera:
            context.add_init_script(f"{{ {_CAMERA} }}")
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.goto(url)
        yield page
    assert faults == []


def point_at(page, photo):
    """With `visiting(camera=True)`."""
    script = """async text => {
        const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
        fakeCamera.picture = await createImageBitmap(new Blob([bytes])) }"""
    page.evaluate(script, base64.b64encode(photo.read_bytes()).decode())


def choose(page, button, *files):
    """By keyboard. A file is a path, or a name and its bytes."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).press("Enter")
    named = [file if isinstance(file, tuple) else (file.name, file.read_bytes()) for file in files]
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": data} for n, data in named])


def drop(page, selector, *paths):
    """As from a file manager, so a path may be a folder."""
    page.wait_for_selector(selector)
    box, session = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 20}
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})


def expect_pictures(page, selector):
    page.wait_for_selector(f"{selector} img[src]")
    page.locator(f"{selector} img").first.evaluate("image => image.decode()")


@contextmanager
def signing_in(page, name):
    """The page names the key before it loads anew, and would lose what was done in between."""
    page.locator("#account").click()
    with page.expect_event("load"):
        yield
    expect(page.locator("#account")).to_have_text(f"Sign out {name}")


@contextmanager
def curating(browser, url, token=None, **options):
    """Signed in, and not at any view yet."""
    with visiting(browser, f"{url}/healthz", **options) as page:
        page.evaluate("token => token && (sessionStorage.token = token)", token)
        yield page


def show(page, view):
    page.goto(urljoin(page.url, f"./#{view}"))
    page.wait_for_selector(f"#{view}-view:visible, #empty:visible")


def press(part, button):
    part.get_by_role("button", name=button, exact=True).click()
