"""Chromium, the one on PATH or else Playwright's own; and Debian's Firefox and WebKit."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium(camera=None):
    """`camera` is a file of JPEGs, named *.mjpeg, for the browser's camera to show."""
    fake_camera = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=QUIET + (fake_camera if camera else []),
        )
        try:
            yield browser
        finally:
            browser.close()


QUIET_FIREFOX = {
    "network.dns.disabled": True,  # the tests use 127.0.0.1, so this stops only its own calls home
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


@contextmanager
def showing(browser, url):
    """Only opens the page, since Playwright drives no Firefox or WebKit but its own builds."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        if browser == "chromium":
            with chromium() as running:
                running.new_page().goto(url)
                yield
        elif browser == "firefox":
            if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
                pytest.skip("Firefox is not installed")
            lines = [f'user_pref("{name}", {json.dumps(v)});' for name, v in QUIET_FIREFOX.items()]
            Path(home, "user.js").write_text("\n".join(lines))
            with _running([program, "--headless", "--no-remote", "--profile", home, url], home):
                yield
        else:
            programs = sorted(Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser"))
            if not programs or not shutil.which("Xvfb"):
                pytest.skip("WebKitGTK or Xvfb is not installed")
            with _running(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], home) as screen:
                display = f":{screen.stdout.readline().strip()}"
                with _running([programs[-1], url], home, DISPLAY=display):
                    yield


@contextmanager
def _running(command, home, **variables):
    """In a process group of its own, which ends with the block."""
    variables |= {"HOME": home, "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
