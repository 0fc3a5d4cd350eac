import pytest

from agent.messaging.control_words import Control, read_control
from tests.mail.incoming import owners_mail

HISTORY = "\n\nOn Fri, Jan 2, 2026 at 9:00 AM Morrow <m@x.com> wrote:\n> approve ZZZ999"


def mail(body, subject="Re: Held"):
    return owners_mail(f"From: Ann Lee <al88@qq.com>\nSubject: {subject}\n\n{body}".encode())


@pytest.mark.parametrize(
    ("words", "control"),
    [
        ("PAUSE", Control("pause")),
        ("暂停。", Control("pause")),
        ("Resume!", Control("resume")),
        ("恢复", Control("resume")),
        ("status?", Control("status")),
        ("状态？", Control("status")),
        ("Approve abc123.", Control("approve", "ABC123")),
        ("`approve ABC123`", Control("approve", "ABC123")),
        ("Approve ABC123 thanks", Control("approve", "ABC123")),
        ("“reject ABC123”.", Control("reject", "ABC123")),
        ("Always allow abc123", Control("allow", "ABC123")),
        ("不再允许 Bo@example.org", Control("disallow", "bo@example.org")),
        ("批准ABC123", Control("approve", "ABC123")),
        ("批准　ＡＢＣ１２３", Control("approve", "ABC123")),
        ("reject ABC123", Control("reject", "ABC123")),
        ("拒绝 abc123", Control("reject", "ABC123")),
    ],
)
def test_a_control_word_alone_is_read(words, control):
    assert read_control(mail(words + HISTORY)) == control


@pytest.mark.parametrize(
    "signature",
    [
        "-- \nAnn, who is not in on Fridays",
        "Sent from my iPhone",
        "发自我的iPhone",
        "Get Outlook for iOS<https://aka.ms/o0ukef>",
        "Sent with Proton Mail secure email.",
        "Sent with [Proton Mail](https://proton.me/mail/home) secure email.",
        "Yahoo Mail: Search, Organize, Conquer",
        "Sent from the all new AOL app for iOS",
        "Sent from my Android device with K-9 Mail. Please excuse my brevity.",
        "Sent via the Samsung Galaxy S22, an AT&T 5G smartphone",
        "Sent via Superhuman ( https://sprh.mn/?vip=al88@qq.com )",
        "Get BlueMail for Android",
        "從我的iPhone傳送",
        "Von meinem iPhone gesendet",
        "Thanks,\nAnnie",
        "Thanks, Annie",
        "Best regards,\nAnn Lee\nHead of Sales, Acme Ltd\nTel: +86 138 0000 0000",
        "谢谢\n李安",
        "- Ann",
        "al88@qq.com",
        "| |\nAnn Lee\n|\n|\nal88@qq.com\n|",
    ],
)
def test_a_signature_is_not_part_of_the_words(signature):
    signed = mail(f"approve ABC123\n\n{signature}{HISTORY}")
    assert signed.own_words == "approve ABC123"
    assert read_control(signed) == Control("approve", "ABC123")


@pytest.mark.parametrize(
    "words",
    [
        "approve ABC123 but softer",
        "approve ABC123\nMake it softer.",
        "approve ABC123\nThanks, but wait",
        "approve ABC123\nThanks,\nAnn\nP.S. drop the last line",
        "approve ABC123\nThanks\nTomorrow",
        "approve ABC123\n谢谢\n语气软点",
        "approve ABC123\nSent from my iPhone\nmake it softer",
        "approve ABC123\nSent from my phone so I could not read it",
        f"approve ABC123{HISTORY}\n\nbut softer",
        "approve ABC123\nSent From The Wrong Account, Please Wait",
        "approve ABC123\nGet Bob to check",
        "approve ABC123?",
        "approve please",
        "approve thanks",
        "approve ABC123\nThanks\nWarmer Tone Overall",
        "approve ABC123\nThanks, Lower Price",
        "approve ABC123\nAnn Lee\nMake It Warmer",
        "approve ABC1234",
        "do not approve ABC123",
        "status\nApollo",
        "pause the newsletter",
        "> pause",
        HISTORY,
        "---------- Forwarded message ---------\n\napprove ABC123",
    ],
)
def test_other_words_or_other_peoples_words_are_no_control(words):
    assert read_control(mail(words)) is None


def test_the_subject_counts_only_for_an_empty_new_mail_and_never_approves():
    assert read_control(mail("Sent from my iPhone", "Pause")) == Control("pause")
    assert read_control(mail("", "Re: pause")) is None
    assert read_control(mail("of the visa, please", "Status")) is None
    assert read_control(mail("", "approve ABC123")) is None


def test_a_forward_with_no_announcement_is_no_control():
    assert read_control(mail("approve ABC123", "Fwd: Held")) is None


def test_a_document_under_the_subject_resume_is_no_control():
    assert read_control(mail("%PDF", "Resume\nContent-Type: application/pdf")) is None


@pytest.mark.parametrize("more", ["but change the price", "\nOnly after Friday", "但先改一下价格"])
def test_a_second_thought_below_two_hyphens_is_no_signature(more):
    assert mail(f"Yes\n--\n{more}").own_words == f"Yes\n--\n{more}"
    assert mail("Yes\n-- \nAnn Lee\nPlease think before you print").own_words == "Yes"
