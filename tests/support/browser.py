"""The Chromium that is installed on this machine."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
SIZES = {"desktop": {"width": 1280, "height": 860}, "phone": {"width": 375, "height": 740}}


@contextmanager
def chromium():
    """Playwright holds this thread's event loop, so while it is open a clone has to run in another thread."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--disable-background-networking"],
            chromium_sandbox=os.geteuid() != 0,  # it cannot start as root with one
            timeout=90_000,
        )
        yield browser
        browser.close()
