import pytest

from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, sent_to
from tests.support.pages import fields, parsed, press, soup, words


@pytest.fixture
def client(world, open_page):
    world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Hi", body="\nHello </textarea>"), "Drafted.")
    world.services.conversation.post("Write to my friend")
    world.drain()
    return open_page()


def edit_form(client):
    link = next(each for each in soup(client, "/chat").select(".approval a.button") if each.text == "Edit")
    return link["href"], soup(client, link["href"]).select_one("#edit-held")


def test_an_edited_mail_goes_once_as_typed_and_every_place_says_so(world, client):
    url, form = edit_form(client)
    assert form.textarea.text.endswith("\nHello </textarea>")
    for _ in range(2):
        typed = fields(form) | {"subject": "Hi\r\nBcc: x@example.net", "body": "2. March\r\n5*3*2"}
        assert client.post(url, data=typed).status_code == 303
    world.drain()
    (mail,) = sent_to(world, FRIEND)
    assert (mail.subject, mail.text.strip()) == ("Hi Bcc: x@example.net", "2. March\n5*3*2")
    assert words(soup(client, "/chat").select_one(".verdict")) == "Edited by you. Approved and sent."
    assert client.get("/api/messages").json[-1]["approval_state"] == "sent"
    assert soup(client, f"/runs/{world.runs('browser')[0].id}").select("#effects .fate-sent")


def test_an_edit_that_cannot_be_sent_comes_back_with_its_text(world, client):
    url, form = edit_form(client)
    assert client.post(url, data=fields(form) | {"body": " "}).status_code == 400
    press(client, soup(client, "/").select_one(".approval"), "Reject")
    page = parsed(client.post(url, data=fields(form) | {"body": "My long letter"}))
    world.drain()
    assert (page.textarea.text.strip(), sent_to(world, FRIEND)) == ("My long letter", [])
    assert "rejected" in page.select_one("[role=alert]").text


def test_always_allow_sends_the_mail_and_is_listed_until_it_is_removed(world, client):
    page = press(client, soup(client, "/").select_one(".approval"), "Always allow this address")
    world.drain()
    assert len(sent_to(world, FRIEND)) == 1
    assert FRIEND in page.select_one("#allowed").text
    assert not press(client, page.select_one("#allowed"), "Remove").select("#allowed")
    assert world.services.approvals.allowed.all() == set()
