"""The JavaScript client in Chromium, as something that a benchmark can ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser

_SET_UP = """async () => {
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (frame) {
    globalThis.firstSentAt ??= performance.now();
    send.call(this, frame);
  };
  document.body.append(Object.assign(document.createElement("input"), { type: "file" }));
  globalThis.client = new (await import("/bestfirst.js")).Client();
  await client.status();
}"""
_SEARCH = """async () => {
  const [file] = document.querySelector("input").files;
  globalThis.firstSentAt = null;
  const started = performance.now();
  const result = await client.search(file);
  return { ...result, first_batch_ms: firstSentAt - started, ms: performance.now() - started };
}"""


class PageClient:
    def __init__(self, page: Any) -> None:
        self.page = page

    def search(self, photo: Path) -> dict[str, Any]:
        """The result, with `first_batch_ms` and `ms` counted from the photo's file."""
        self.page.set_input_files("input", photo)
        return dict(self.page.evaluate(_SEARCH))


@contextmanager
def page_client(browser: Browser, url: str) -> Iterator[PageClient]:
    """Connected, on an empty page of the gateway's origin."""
    with browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.goto(f"{url}/healthz")
        page.evaluate(_SET_UP)
        yield PageClient(page)
