from agent.sandbox import call, steps
from tests.support.pages import fields, parsed, press, soup, words


def send(client, text, page=None):
    form = (page or soup(client, "/chat")).select_one("#composer")
    return client.post("/chat", data=fields(form) | {"text": text}, follow_redirects=True)


def test_a_form_sent_twice_is_one_message_and_markup_stays_text_on_both_sides(world, open_page):
    client, markup = open_page(), '<img src=x hx-post="/pause" hx-trigger="load">'
    world.claude.script = lambda request: markup
    blank = soup(client, "/chat")
    for _ in range(2):
        send(client, markup, blank)
    world.drain()
    page = soup(client, "/chat")
    assert [words(bubble) for bubble in page.select(".bubble")] == [markup] * 2
    assert not page.select("main img, #activity")
    assert send(client, " ").status_code == 400


def test_a_message_says_why_it_waits(world, open_page):
    world.services.pause.start()
    client = open_page()
    send(client, "Hello")
    world.drain()
    assert "paused" in soup(client, "/chat").select_one("#activity").text


def test_a_mail_is_approved_in_the_conversation_that_asked_for_it(world, open_page):
    world.configure(owner={"channel": "browser"})
    world.claude.script = steps(call("send_mail", to=["ada@example.net"], subject="Hi", body="Hello"))
    client = open_page()
    assert parsed(send(client, "Write to Ada")).select("#activity")
    world.drain()
    assert press(client, soup(client, "/chat").select_one(".approval"), "Approve").select("#messages .verdict")
    world.drain()
    assert [mail.subject for mail in world.gmail.sent] == ["Hi"]
    assert words(soup(client, "/chat").select_one(".verdict")) == "Approved and sent."


def test_a_message_sent_while_redis_is_down_is_shown_as_kept(world, open_page):
    world.configure(redis={"url": f"unix://{world.home}/absent"})
    page = parsed(send(open_page(), "Hello"))
    assert (words(page.select_one(".bubble")), "Your messages are kept" in page.text) == ("Hello", True)
