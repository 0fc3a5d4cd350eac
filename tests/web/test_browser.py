import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import sync_playwright

from agent.sandbox import call, steps
from agent.web.server import address, start

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
BODY = "Dear Ada,\n\n  **Thursday** works. <script>alert(1)</script>\n" + "long" * 80

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@contextmanager
def chromium():
    """Playwright holds this thread's event loop, so no clone can run while it is open."""
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=options, chromium_sandbox=os.geteuid() != 0, timeout=90_000
        )
        yield browser
        browser.close()


@pytest.fixture
def cleanup(world):
    with ExitStack() as stack:
        yield stack


@pytest.mark.parametrize(
    ("language", "width", "scheme", "words"),
    [
        ("en", 1280, "light", ("Log in", "Approve", "Pause", "Paused", "Resume", "Log out")),
        ("zh", 360, "dark", ("登录", "批准", "暂停", "已暂停", "恢复", "退出")),
    ],
)
def test_the_owner_logs_in_approves_pauses_and_reads_a_trace(world, cleanup, language, width, scheme, words):
    log_in, approve, pause, paused, resume, log_out = words
    world.configure(owner={"language": language})
    world.claude.script = steps(call("send_mail", to=["ada@example.net", "bo@example.net"], subject="Hi", body=BODY))
    world.task("Write to Ada")
    world.tick()
    cleanup.callback(start(world.services))
    url, fetched, complaints = address(world.settings.web), [], []
    browser = cleanup.enter_context(chromium())
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.on("request", lambda each: fetched.append(each.url))
    page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(url)
    page.fill("#token", "web-token")
    press(log_in)
    assert page.text_content(".exact") == BODY
    assert page.inner_text("#held dd") == "ada@example.net, bo@example.net"
    red = int(page.evaluate("getComputedStyle(document.documentElement).backgroundColor")[4:].split(",")[0])
    assert (red < 128) == (scheme == "dark")
    assert fits()

    press(approve)
    world.drain()
    assert [mail.text.strip().splitlines() for mail in world.gmail.sent if mail.subject == "Hi"] == [BODY.splitlines()]
    press(pause)
    assert (page.inner_text("h1").strip(), world.services.pause.is_on()) == (paused, True)
    press(resume)
    assert not world.services.pause.is_on()

    page.get_by_role("link", name="Write to Ada").click()
    page.click(".tree summary")
    assert "send_mail" in page.inner_text(".trace")
    assert fits()
    press(log_out)
    assert page.goto(url).status == 401
    assert all(each.startswith(url) for each in fetched)
    assert [text for text in complaints if "401" not in text] == []
