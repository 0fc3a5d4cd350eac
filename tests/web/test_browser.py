"""The page in a real Chromium, at the size of a desk and of a phone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from agent.core.login_link import login_link, page_address
from agent.sandbox import call, steps
from agent.web.server import start
from tests.documents.files import picture
from tests.support.browser import CHROMIUM, SIZES, chromium

BODY = "Dear Ada,\n\n  **Thursday** works. <script>alert(1)</script>\n" + "long" * 80

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


class Owner:
    def __init__(self, world, browser, worker, size, **options):
        self.world, self.worker, self.width = world, worker, SIZES[size]["width"]
        self.url, self.t = page_address(world.settings.web), world.settings.translate
        self.scheme = "dark" if size == "phone" else "light"
        self.page = browser.new_page(viewport=SIZES[size], color_scheme=self.scheme, **options)
        self.fetched, self.complaints = [], []
        self.page.on("request", lambda each: self.fetched.append(each.url))
        self.page.on("console", lambda each: self.complaints.append(each.text) if each.type == "error" else None)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))

    def open(self, path):
        self.page.goto(login_link(self.world.settings, self.world.now))
        self.page.goto(self.url + path)

    def meanwhile(self, work):
        self.worker.submit(work).result()

    def button(self, code):
        return self.page.get_by_role("button", name=self.t(code), exact=True)

    def double_click(self, button):
        """Two clicks on one spot, far enough apart for the page to have changed between them."""
        button.first.click(trial=True)
        box = button.first.bounding_box()
        for _ in range(2):
            self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            self.page.wait_for_timeout(450)

    def refresh(self):
        """What the page does by itself every few seconds."""
        self.page.dispatch_event("#live", "refresh")

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth") <= self.width


@pytest.fixture(scope="module")
def browser():
    with chromium() as shared:
        yield shared


@pytest.fixture(params=[("desktop", "en"), ("phone", "zh")], ids="-".join)
def owner(request, browser, world):
    size, language = request.param
    stop = start(world.configure(owner={"language": language}).services)
    with ThreadPoolExecutor(1) as worker:
        owner = Owner(world, browser, worker, size)
        yield owner
    owner.page.context.close()
    stop()
    assert all(each.startswith(owner.url) for each in owner.fetched)
    assert [
        text for text in owner.complaints if "401" not in text and "ERR_" not in text and "Failed to fetch" not in text
    ] == []


def hold_two_mails(world):
    mails = (call("send_mail", to=["ada@example.net", "bo@example.net"], subject=each, body=BODY) for each in "AB")
    world.claude.script = steps(*mails)
    world.task("Write to Ada", "notify: no")
    world.tick()


def sent_to_ada(world):
    return [mail.text.strip().splitlines() for mail in world.gmail.sent if mail.subject in ("A", "B")]


def test_the_owner_logs_in_double_clicks_approve_and_pause_and_reads_a_trace(owner):
    world, page = owner.world, owner.page
    owner.meanwhile(lambda: hold_two_mails(world))
    page.goto(owner.url)
    page.fill("#token", "web-token")
    owner.button("page.log_in").click()
    assert page.text_content(".exact") == BODY
    assert page.inner_text("#held dd") == "ada@example.net, bo@example.net"
    red = int(page.evaluate("getComputedStyle(document.documentElement).backgroundColor")[4:].split(",")[0])
    assert (red < 128) == (owner.scheme == "dark")
    assert owner.fits()

    owner.double_click(owner.button("page.approve"))
    expect(page.locator(".verdict")).to_have_text(owner.t("page.verdict_approved"))
    owner.meanwhile(world.drain)
    assert (sent_to_ada(world), len(world.services.approvals.held())) == ([BODY.splitlines()], 1)
    owner.refresh()
    expect(page.locator(".verdict")).to_have_text(owner.t("page.verdict_sent"))

    owner.double_click(owner.button("page.pause"))
    expect(page.locator("h1")).to_have_text(owner.t("page.paused"))
    assert world.services.pause.is_on()
    owner.double_click(owner.button("page.resume"))
    expect(page.locator("#pause")).to_have_count(0)
    assert (world.services.pause.is_on(), len(world.services.approvals.held())) == (False, 1)

    page.get_by_role("link", name="Write to Ada").click()
    page.click(".tree summary")
    assert "send_mail" in page.inner_text(".trace")
    assert owner.fits()
    owner.button("page.log_out").click()
    page.wait_for_url("**/login")
    assert page.goto(owner.url).status == 401


def test_an_answer_arrives_with_no_reload_after_the_tool_was_shown_and_typing_is_kept(owner):
    world, page, release = owner.world, owner.page, threading.Event()
    world.claude.script = steps(call("list_events", start="2027-01-05", end="2027-01-06"), "You are **free**.")
    owner.open("/chat")
    page.evaluate("window.notReloaded = true")
    page.fill("textarea", "Am I busy? 忙吗？")
    owner.button("page.send").dblclick()
    expect(page.locator(".owner .bubble")).to_have_text("Am I busy? 忙吗？")
    expect(page.locator("#activity")).to_have_text(owner.t("page.activity_queued"))
    expect(page.locator("textarea")).to_have_value("")
    page.fill("textarea", "And tomorr")
    world.sandbox.before("calendar", lambda: release.wait(60), times=None)
    working = owner.worker.submit(world.drain)
    try:
        expect(page.locator("#activity code")).to_have_text("list_events")
    finally:
        release.set()
    working.result()
    expect(page.locator(".morrow .bubble strong")).to_have_text("free")
    expect(page.locator("#activity")).to_have_count(0)
    assert page.locator(".owner .bubble").count() == 1
    assert (page.input_value("textarea"), page.evaluate("window.notReloaded")) == ("And tomorr", True)
    assert owner.fits()


def test_the_page_updates_while_mail_is_held_keeps_what_is_open_and_says_when_it_cannot(owner):
    world, page = owner.world, owner.page
    owner.meanwhile(lambda: hold_two_mails(world))
    owner.open("/")
    page.click("#checks summary")
    world.claude.script = lambda request: call("give_up", reason="No luck")
    world.task("Hard")
    owner.meanwhile(world.tick)
    expect(page.locator("#failed .cause")).to_contain_text("No luck")  # by itself
    assert page.get_attribute("#checks", "open") is not None

    page.context.set_offline(True)
    owner.refresh()
    expect(page.locator("#offline")).to_be_visible()
    owner.button("page.retry").click()
    expect(page.locator("#toast")).to_have_text(owner.t("page.unreachable"))
    page.context.set_offline(False)
    owner.refresh()
    expect(page.locator("#offline")).to_be_hidden()

    page.context.clear_cookies()
    owner.refresh()
    expect(page.locator("#offline")).to_have_text(owner.t("page.logged_out"))
    assert page.locator(".approval").count() == 2


def test_a_task_is_added_once_moved_and_deleted(owner):
    world, page = owner.world, owner.page
    owner.open("/tasks/new")
    page.fill("[name=title]", "Water the plants")
    assert owner.fits()
    owner.double_click(owner.button("page.add_task"))
    page.get_by_role("link", name="Water the plants").click()
    page.fill("[name=time]", "18:30")
    owner.button("page.save").click()
    expect(page.locator(".row time")).to_have_text("18:30")
    assert owner.fits()
    page.get_by_role("link", name="Water the plants").click()
    page.click("#delete summary")
    owner.button("page.delete").click()
    expect(page.locator("#toast")).to_have_text(owner.t("page.did_delete"))
    assert world.services.calendar.events() == []


def test_with_scripts_off_a_double_click_still_decides_one_thing(browser, world):
    with ThreadPoolExecutor(1) as worker, ExitStack() as cleanup:
        cleanup.callback(start(world.services))
        owner = Owner(world, browser, worker, "desktop", java_script_enabled=False)
        cleanup.callback(owner.page.context.close)
        owner.meanwhile(lambda: hold_two_mails(world))
        owner.open("/")
        for action, is_paused in (("page.pause", True), ("page.resume", False), ("page.approve", False)):
            owner.double_click(owner.button(action))
            owner.page.wait_for_load_state()
            assert world.services.pause.is_on() == is_paused
        expect(owner.page.locator(".verdict")).to_have_count(1)
        assert len(world.services.approvals.held()) == 1


def test_a_photo_is_sent_with_no_words_and_comes_back_as_a_picture(owner):
    world, page = owner.world, owner.page
    world.claude.script = steps(call("reply", body="Here it is.", attachments=["图.png", "a.csv"]))
    owner.open("/chat")
    files = {"图.png": picture((900, 300)), "a.csv": b"a,b"}
    page.set_input_files("#attach input", [{"name": n, "mimeType": "", "buffer": each} for n, each in files.items()])
    expect(page.locator("#chosen")).to_have_text("图.png, a.csv")
    owner.button("page.send").click()
    expect(page.locator(".owner .files li")).to_have_count(2)
    expect(page.locator("#chosen")).to_be_empty()
    owner.meanwhile(world.tick)
    owner.refresh()
    expect(page.locator(".morrow .files img")).to_have_js_property("naturalWidth", 900)
    assert owner.fits()
    with page.expect_download() as download:
        page.locator(".morrow .files a").last.click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("a.csv", b"a,b")
