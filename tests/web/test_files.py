"""Uploads, and downloads of what a message carries or a workspace holds."""

from io import BytesIO

import pytest
from bs4 import BeautifulSoup

from agent.core.attachments import MOST_BYTES
from agent.sandbox import call, steps
from tests.clones.scenes import STRANGER

PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)
PAGE = b"<script>alert(1)</script>"


def send(world, owner, *replies, path="/api/messages"):
    world.claude.script = steps(*replies)
    files = [(BytesIO(PNG), "图 #1.png"), (BytesIO(PAGE), "a.html"), (BytesIO(PAGE), "fake.png"), (BytesIO(b""), "")]
    assert owner.post(path, data={"files": files}).status_code in (202, 303)
    world.tick()


def links(owner, path, selector):
    return [link["href"] for link in BeautifulSoup(owner.get(path).text, "lxml").select(selector)]


@pytest.mark.parametrize("path", ["/api/messages", "/chat"])
def test_files_are_sent_with_no_text_and_only_a_real_picture_is_shown(world, open_page, visitor, path):
    owner = open_page()
    send(world, owner, call("reply", body="Back.", attachments=["图 #1.png", "a.html", "fake.png"]), path=path)
    urls = links(owner, "/chat", ".morrow .files a")
    assert links(owner, "/chat", ".morrow .files a:has(img)") == urls[:1]
    got = [(each.data, each.mimetype, each.headers["Content-Disposition"][:6]) for each in map(owner.get, urls)]
    assert got == [(PNG, "image/png", "inline"), *[(PAGE, "application/octet-stream", "attach")] * 2]
    assert visitor.get(urls[0]).status_code == 401
    assert [each["name"] for each in owner.get("/api/messages").json[-1]["attachments"]][1:] == ["a.html", "fake.png"]


@pytest.mark.parametrize(("size", "status"), [(MOST_BYTES, 202), (MOST_BYTES + 1, 400), (MOST_BYTES + 2**21, 413)])
def test_an_upload_is_taken_up_to_its_limit(open_page, size, status):
    answer = open_page().post("/api/messages", data={"text": "Hi", "file": (BytesIO(bytes(size)), "a.bin")})
    assert (answer.status_code, "18 MiB" in answer.text) == (status, status != 202)


def test_a_runs_page_offers_its_files_and_follows_no_link(world, open_page, visitor):
    owner = open_page()
    send(world, owner, call("write_file", path="out/总计 ?.txt", text="7"))
    run = world.runs()[-1]
    (world.home / "secret").write_text("secret")
    (world.services.workspaces.of(run).folder / "link").symlink_to(world.home / "secret")
    urls = links(owner, f"/runs/{run.id}", "#files a")
    assert sorted(owner.get(url).data for url in urls) == sorted([b"7", PNG, PAGE, PAGE])
    assert visitor.get(urls[0]).status_code == 401
    for path in (f"/files/{run.id}/link", f"/files/{run.id}/../../../secret", "/attachments/../secret"):
        assert owner.get(path).status_code == 404


def test_a_held_mail_shows_its_attachments(world, open_page):
    owner = open_page()
    send(world, owner, call("send_mail", to=[STRANGER], subject="S", body="B", attachments=["图 #1.png"]))
    assert [owner.get(url).data for url in links(owner, "/", ".approval .files a")] == [PNG]
    assert any("Attachment: 图 #1.png (108 B)" in each.text for each in world.services.conversation.latest())
