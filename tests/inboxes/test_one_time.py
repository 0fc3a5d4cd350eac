import pytest

from agent.inboxes.one_time import CODE, LINK, hide_one_time


@pytest.mark.parametrize(
    ("subject", "text", "secret"),
    [
        ("", "Your verification code is 482913.", "482913"),
        ("", "G-482913 is your Google verification code", "G-482913"),
        ("", "Use this code to sign in:\n\n482 913\n\nIt expires soon.", "482 913"),
        ("", "Your one-time passcode: **7K3P9Q**", "7K3P9Q"),
        ("", "Use 482913 to sign in.", "482913"),
        ("", "Enter 482 913 to verify your account.", "482 913"),
        ("", "Here is the code you asked for: 482913", "482913"),
        ("", "Your security code is #482913", "482913"),
        ("", "Verification code=482913", "482913"),
        ("", "验证码：482913,5分钟内有效", "482913"),
        ("", "验证码如下,482913.10分钟内有效", "482913"),
        ("", "Open https://a.example/signin/qwhfkzmdbtrxplvn", "https://a.example/signin/qwhfkzmdbtrxplvn"),
        ("", "Security code:4829", "4829"),
        ("", "Your confirmation code is below.\n\nQXB-LMR", "QXB-LMR"),
        ("", "您的验证码是482913，5分钟内有效。", "482913"),
        ("", "【银行】动态密码：８２９１３０", "８２９１３０"),
        ("Your Acme login code", "Hello Ann,\n\n" + "Words. " * 60 + "\n4 8 2 9 1 3", "4 8 2 9 1 3"),
        ("", "Go to https://a.example/auth/magic?token=abc123def now", "https://a.example/auth/magic?token=abc123def"),
        ("", "[Sign in](https://t.example/c/Zk29fXq81LmN0pRt)", "https://t.example/c/Zk29fXq81LmN0pRt"),
        (
            "重置密码",
            "请点击 https://a.example/u/9f8e7d6c5b4a39281706 完成",
            "https://a.example/u/9f8e7d6c5b4a39281706",
        ),
        (
            "",
            "https://a.example/reset/123e4567-e89b-42d3-a456-426614174000",
            "https://a.example/reset/123e4567-e89b-42d3-a456-426614174000",
        ),
    ],
)
def test_a_code_or_a_link_is_hidden_and_the_rest_is_kept(subject, text, secret):
    assert hide_one_time(text, subject) == text.replace(secret, LINK if "://" in secret else CODE)


@pytest.mark.parametrize(
    "text",
    [
        "Invoice 482913 for $1200 is due on 2027-01-31.",
        "Your flight booking. Confirmation code: K7MP2Q",
        "Use promo code SAVE2027 until Friday. Our zip code is 94103.",
        "I reviewed your code and left comments on lines 1200 to 1250.",
        "Meeting ID: 812 3456 7890\nPasscode: 482913",
        "We never ask for your verification code. Call 020-7946-0000. © 2027 Bank, since 2027-01-05.",
        "Use 1200 to pay the roofer, and enter 2027 as the year.",
        "订单号 482913 已发货，共 1200元。",
        "The draft: https://docs.example/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUq/edit",
        "Sign in at https://bank.example/login to see https://news.example/authors/2027-review-of-the-year",
    ],
)
def test_ordinary_numbers_and_links_are_left(text):
    assert hide_one_time(text) == text
