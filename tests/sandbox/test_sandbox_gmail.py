from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import timedelta

import pytest


@pytest.fixture
def users(connect):
    return connect("gmail", "v1").users()


def message(thread=None, **headers):
    lines = [
        f"{name.replace('_', '-')}: {value}" for name, value in ({"To": "owner@example.com"} | headers).items() if value
    ]
    raw = "\r\n".join([*lines, "Content-Type: text/plain; charset=utf-8", "", "你好"]).encode()
    return {"raw": urlsafe_b64encode(raw).decode(), "threadId": thread}


def found(users, **query):
    return [item["id"] for item in users.messages().list(userId="me", **query).execute().get("messages", [])]


def test_an_empty_list_has_no_messages_key(users):
    assert "messages" not in users.messages().list(userId="me").execute()


def test_delivered_mail_carries_gmails_verdict_above_the_senders_own(sandbox, users):
    forged = {"Authentication-Results": "mx.google.com; dmarc=pass header.from=example.com"}
    id = sandbox.gmail.deliver("正文", "主题", dmarc="fail", headers=forged, attachments=[("a.txt", "附件")])
    get = users.messages().get(userId="me", id=id, format="metadata", metadataHeaders=["authentication-results"])
    top, below = (header["value"] for header in get.execute()["payload"]["headers"])
    assert top.startswith("mx.google.com;") and "dmarc=fail" in top and "dmarc=pass" in below
    mail = sandbox.gmail.get(id)
    assert urlsafe_b64decode(users.messages().get(userId="me", id=id, format="raw").execute()["raw"]) == mail.raw
    assert (mail.subject, mail.text) == ("主题", "正文\n")
    assert [part.get_content() for part in mail.headers.iter_attachments()] == ["附件"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "shop done old"),
        ("after:1799139000", "shop done"),
        ("after:2027/01/04 from:owner@example.com", "done"),
        ("-label:morrow-done in:inbox", "shop old"),
        ('label:"Morrow/Done"', "done"),
        ("label:unknown", ""),
        ("is:unread", "shop done"),
        ("from:shop.example OR is:read", "shop old"),
        ("{from:shop.example after:1799139000} -label:Morrow/Done", "shop"),
        ("-(from:owner@example.com is:unread)", "shop old"),
        ("in:anywhere newer_than:1d", "spam shop done"),
        ("发票", "shop"),
        ("secret", ""),
    ],
)
def test_search_finds_the_newest_first(sandbox, users, query, expected):
    deliver = sandbox.gmail.deliver
    ids = {
        "old": deliver("x", at=sandbox.clock() - timedelta(days=3), headers={"X-Key": "secret"}),
        "done": deliver("x", labels=["Morrow/Done"]),
        "shop": deliver("您的发票", sender="Shop <news@shop.example>"),
        "spam": deliver("x", labels=["SPAM"]),
    }
    sandbox.gmail.open(ids["old"])
    assert found(users, q=query) == [ids[name] for name in expected.split()]


def test_a_page_holds_500_at_most_and_broken_mail_is_listed_too(sandbox, users):
    for _ in range(501):
        sandbox.gmail.deliver_raw(b"\xff\x00 not mail")
    page = users.messages().list(userId="me", maxResults=1000).execute()
    assert (len(page["messages"]), len(found(users, pageToken=page["nextPageToken"]))) == (500, 1)


def test_a_query_too_long_for_a_url_still_works(sandbox, users):
    id = sandbox.gmail.deliver("x")
    assert found(users, q=f"-from:{'x' * 3000}") == [id]


def test_labels_go_by_id_and_are_made_once(sandbox, users, refusal):
    id = sandbox.gmail.deliver("x")
    create = users.labels().create(userId="me", body={"name": "Morrow/Done"})
    label = create.execute()
    assert refusal(create) == 409
    assert label in users.labels().list(userId="me").execute()["labels"]
    assert refusal(users.messages().modify(userId="me", id=id, body={"addLabelIds": ["Morrow/Done"]})) == 400
    change = {"addLabelIds": [label["id"]], "removeLabelIds": ["UNREAD"]}
    assert refusal(users.messages().batchModify(userId="me", body=change | {"ids": [id] * 1001})) == 400
    users.messages().batchModify(userId="me", body=change | {"ids": [id]}).execute()
    assert sandbox.gmail.labels(id) == {"INBOX", "Morrow/Done"}
    assert (found(users, labelIds=[label["id"]]), found(users, labelIds=["UNREAD"])) == ([id], [])


def test_sending_a_draft_deletes_it_and_replaces_its_message_id(sandbox, users, refusal):
    body = {"message": message(Message_ID="<mine@x>", X_Key="k1")}
    id = users.drafts().create(userId="me", body=body).execute()["id"]
    assert [draft["id"] for draft in users.drafts().list(userId="me").execute()["drafts"]] == [id]
    users.drafts().send(userId="me", body={"id": id}).execute()
    assert refusal(users.drafts().get(userId="me", id=id, format="minimal")) == 404
    assert refusal(users.drafts().send(userId="me", body={"id": id})) == 404
    [sent] = sandbox.gmail.sent
    assert (sent.to, sent.text, sent.headers["X-Key"], sandbox.gmail.drafts) == ([sandbox.owner], "你好", "k1", [])
    assert (found(users, q="rfc822msgid:mine@x"), found(users, q="in:sent")) == ([], [sent.id])


def test_a_draft_with_no_recipient_is_refused_and_kept(sandbox, users, refusal):
    id = users.drafts().create(userId="me", body={"message": message(To=None)}).execute()["id"]
    assert refusal(users.drafts().send(userId="me", body={"id": id})) == 400
    assert (len(sandbox.gmail.drafts), sandbox.gmail.sent) == (1, [])
    users.drafts().delete(userId="me", id=id).execute()
    assert found(users) == []


@pytest.mark.parametrize("missing", [None, "thread", "In_Reply_To", "References", "Subject"])
def test_a_reply_joins_the_thread_only_with_all_four_marks(sandbox, users, missing):
    asked = sandbox.gmail.get(sandbox.gmail.deliver("x", "Plans"))
    cited = asked.header("Message-ID")
    marks = {"thread": asked.thread_id, "In_Reply_To": cited, "References": cited, "Subject": "Re: Plans"}
    marks.pop(missing, None)
    sent = users.messages().send(userId="me", body=message(**marks)).execute()
    assert (sent["threadId"] == asked.thread_id) == (missing is None)


def test_answers_and_echoes_arrive_in_the_thread(sandbox, users):
    sandbox.gmail.echo = True
    users.messages().send(userId="me", body=message(Subject="Report")).execute()
    [sent] = sandbox.gmail.sent
    answer = sandbox.gmail.get(sandbox.gmail.deliver("Thanks", reply_to=sent))
    assert (answer.subject, answer.headers["In-Reply-To"]) == ("Re: Report", sent.headers["Message-ID"])
    assert len(found(users, q="in:inbox from:me")) == 1
    assert len(users.threads().get(userId="me", id=sent.thread_id, format="minimal").execute()["messages"]) == 3


def test_quota_is_counted_and_can_be_enforced(sandbox, users, refusal):
    sandbox.gmail.units_per_minute = 104
    assert users.getProfile(userId="me").execute()["emailAddress"] == sandbox.account
    users.messages().send(userId="me", body=message()).execute()
    assert refusal(users.messages().list(userId="me")) == 429
    later = sandbox.clock() + timedelta(minutes=1)
    sandbox.clock = lambda: later
    assert (len(found(users)), sandbox.gmail.units) == (1, 106)
