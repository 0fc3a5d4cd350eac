from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.errors import InputError
from agent.promises.finder import MAX_TEXT, Promise, covers, find_next_step, find_promise, without_promises
from benchmarks.promises import TARGET, judge

seeded = settings(derandomize=True, database=None, deadline=None)
ZONE = ZoneInfo("Asia/Shanghai")
NOW = datetime(2027, 1, 4, 23, tzinfo=UTC)  # Tuesday 5 January, 07:00, for the owner.
PROMISES = ["Next I'll do Phase 3.", "I'll check again tomorrow.", "后续：整理第三阶段的报告。", "明天我会再查一次。"]
OTHERS = [
    "No next steps.",
    "I will be brief.",
    "Your next step is to sign.",
    "你可以明天再试。",
    "They will call tomorrow.",
]


def find(text):
    return find_promise(text, NOW, ZONE)


@pytest.mark.parametrize("sentence", PROMISES)
def test_a_promise_is_found_as_it_was_written(sentence):
    assert find(f"Dr. Wu paid 3.5 dollars. {sentence} Thanks.").words == sentence


@pytest.mark.parametrize(
    "text",
    [
        *OTHERS,
        "",
        "Shall I follow up tomorrow?",
        "> I'll check again tomorrow.",
        "```\nNext step: deploy\n```",
        'The note reads "Done. I\'ll check again tomorrow."',
        "Its title is 'Next step: deploy'.",
        "## Next steps\n\nNone.",
        "Next steps:\n- You should sign\n- Please post it",
        "后续：\n无",
    ],
)
def test_other_words_promise_nothing(text):
    assert find(text) is None
    assert without_promises(text) == text


def test_the_rules_hold_on_the_sentences_that_they_were_tuned_on():
    rows = judge("tuning")
    right = sum(labelled and found for _, labelled, found in rows)
    assert right >= TARGET * max(sum(row[1] for row in rows), sum(row[2] for row in rows))


def test_a_heading_brings_its_list():
    steps = "**Next steps:**\n\n1. Draft the report\n   tomorrow\n2. Check the sums"
    text = f"All read.\n\n{steps}\n\nGood night."
    assert find(text) == Promise(steps, day=date(2027, 1, 6))
    assert without_promises(text) == "All read.\n\nGood night."


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("I'll check tomorrow at 9.", "01-06 09:00"),
        ("Tomorrow at 3, I'll call.", "01-06 15:00"),
        ("I'll call at 9:30 p.m. on Friday.", "01-08 21:30"),
        ("I'll call at 6am.", "01-06 06:00"),
        ("I looked at 6:15 today and I'll retry in 2 hours.", "01-05 09:00"),
        ("I'll retry in half an hour.", "01-05 07:30"),
        ("I'll send it tomorrow evening.", "01-06 20:00"),
        ("I'll check at 2027-01-09T10:00.", "01-09 10:00"),
        ("I'll check at 2027-01-09T10:00:00Z.", "01-09 18:00"),
        ("明天下午3点我会再查。", "01-06 15:00"),
        ("明天上午，我会再查。", "01-06 09:00"),
        ("我今晚八点半提醒你。", "01-05 20:30"),
        ("我一个半小时后再试。", "01-05 08:30"),
        ("后续：1月20日１４：００提交报告", "01-20 14:00"),
    ],
)
def test_a_named_time_is_the_owners(text, local):
    when = datetime.fromisoformat(f"2027-{local}+08:00")
    assert find(text) == Promise(text, when)
    assert find(text).when.tzinfo is UTC


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("I'll check tomorrow.", date(2027, 1, 6)),
        ("Follow up tomorrow.", date(2027, 1, 6)),
        ("I'll send it tomorrow, let me know if you want changes.", date(2027, 1, 6)),
        ("明天我会把报告发给你，可以吗？", date(2027, 1, 6)),
        ("I'll check on Tuesday.", date(2027, 1, 12)),
        ("I'll check next week.", date(2027, 1, 11)),
        ("I'll check in three days.", date(2027, 1, 8)),
        ("I'll check on January 2nd.", date(2028, 1, 2)),
        ("I'll check on the 3rd.", date(2027, 2, 3)),
        ("我下周三再查。", date(2027, 1, 13)),
        ("我后天再多查一点。", date(2027, 1, 7)),
        ("Next step: draft phase 3", None),
        ("Next step: review the minutes of 2026-12-01 10:00", None),
        ("Next step: file it on 30 February", None),
        ("I'll remind you two days before Friday.", date(2027, 1, 6)),
    ],
)
def test_a_day_alone_or_a_time_that_cannot_be_gives_no_moment(text, day):
    assert find(text) == Promise(text, None, day)


def test_tomorrow_at_nine_is_nine_across_a_clock_change():
    found = find_promise("I'll call tomorrow at 9.", datetime(2027, 3, 27, 8, tzinfo=UTC), ZoneInfo("Europe/Berlin"))
    assert found.when == datetime(2027, 3, 28, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    ("title", "description", "words"),
    [
        ("Phase 2", "Write phase 2. Next step: draft phase 3", "Next step: draft phase 3"),
        ("第二阶段", "完成调研。\n后续：整理第三阶段的报告", "后续：整理第三阶段的报告"),
        ("Quote", "Send the quote. Follow up on Friday.", "Follow up on Friday."),
        ("Follow up on the invoice", "Follow up on the invoice", None),
        ("Invoice", "Follow up on the invoice tomorrow.", None),
        ("Chase the invoice", "Follow-up: chase the invoice", None),
        ("Follow up: 整理第三阶段的报告", "后续：整理第三阶段的报告", None),
        ("Slides", "Make the slides. I'll review them tomorrow.", None),
        ("Plan", "Work out what the next step is.", None),
    ],
)
def test_a_description_yields_a_next_step_but_never_its_own_job(title, description, words):
    found = find_next_step(description, title, NOW, ZONE)
    assert (found and found.words) == words


@pytest.mark.parametrize(
    ("words", "event", "covered"),
    [
        ("Next I'll do Phase 3.", "Research: phase three", True),
        ("Next I'll do Phase 3.", "Research: Phase 2", False),
        ("Next step: draft the Phase 3 report", "Draft the Phase 2 report", False),
        ("Phase 2 is done, so next I'll draft Phase 3.", "Draft Phase 3", True),
        ("I'll check the prices again tomorrow at 9.", "Price check", True),
        ("I'll check the prices again tomorrow at 9.", "Check the weather tomorrow at 9", False),
        ("I'll follow up tomorrow.", "Dentist tomorrow", False),
        ("I'll follow up tomorrow.", "Follow-up\nI'll follow up tomorrow.", True),
        ("后续：整理第三阶段的报告", "整理第3阶段报告", True),
        ("后续：整理第三阶段的报告", "整理第二阶段的报告", False),
        ("明天我会联系房东。", "联系房东", True),
        ("明天我会联系房东。", "明天联系牙医", False),
        ("", "Anything", False),
    ],
)
def test_an_event_covers_a_promise_only_if_it_is_the_same_work(words, event, covered):
    assert covers(words, event) is covered


def test_only_the_promising_sentences_are_taken_out():
    text = (
        "Paid. I'll check again tomorrow. Thanks.\n- Filed\n- I'll chase Bo on Friday.\n- Sent\n已付款。明天我会再查。"
    )
    assert without_promises(text) == "Paid. Thanks.\n- Filed\n- Sent\n已付款。"


def test_a_text_past_the_limit_is_refused():
    assert find(PROMISES[0].rjust(MAX_TEXT)).words == PROMISES[0]
    with pytest.raises(InputError, match="limit is 200,000"):
        find(PROMISES[0].rjust(MAX_TEXT + 1))


@seeded
@given(st.lists(st.sampled_from(PROMISES + OTHERS), max_size=8), st.sampled_from([" ", "\n", "\r\n\r\n"]))
def test_taking_promises_out_leaves_none_and_keeps_the_rest(sentences, gap):
    rest = without_promises(gap.join(sentences))
    assert find(rest) is None
    assert rest.split() == " ".join(sentence for sentence in sentences if sentence in OTHERS).split()


PIECES = [
    "tomorrow ",
    "at ",
    "in ",
    "0",
    "9",
    "31",
    "9999",
    ":",
    "pm ",
    " days ",
    "feb ",
    "-12-",
    "十",
    "点",
    "月",
    "日",
    "半",
]


@seeded
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10).map("".join),
    st.sampled_from(["Asia/Shanghai", "America/New_York", "Australia/Lord_Howe"]).map(ZoneInfo),
    st.integers(0, 365 * 24),
)
def test_a_promise_quotes_the_text_and_never_lies_in_the_past(tail, zone, hours):
    text, now = f"Next step: chase Bo {tail}", NOW + timedelta(hours=hours)
    if found := find_promise(text, now, zone):
        assert found.words in text
        assert covers(found.words, f"Follow-up\n{found.words}")
        assert found.when is None or (found.when > now and found.day is None)
        assert found.day is None or found.day >= now.astimezone(zone).date()


def said_at(clock, words):
    text = f"I'll check {words}." if words.isascii() else f"我{words}再查一次。"
    return find_promise(text, datetime.fromisoformat(f"2027-01-05 {clock}+08:00"), ZONE)


@pytest.mark.parametrize(
    ("clock", "words", "local"),
    [
        ("19:00", "at midnight", "06 00:00"),
        ("19:00", "今晚12点", "06 00:00"),
        ("19:00", "8点", "05 20:00"),
        ("21:10", "at 9:30", "05 21:30"),
        ("12:00", "in an hour and a half", "05 13:30"),
        ("12:00", "1小时20分钟后", "05 13:20"),
        ("12:00", "30 minutes before 3pm", "05 14:30"),
        ("19:00", "tonight at 12", "06 00:00"),
        ("19:00", "at 12", "06 00:00"),
        ("19:00", "tonight at 1am", "06 01:00"),
        ("00:30", "tonight at 2", "05 02:00"),
        ("19:00", "明晚12点半", "07 00:30"),
        ("19:00", "今晚24点", "06 00:00"),
        ("19:00", "明天凌晨2点", "06 02:00"),
        ("19:00", "明天中午1点", "06 13:00"),
        ("19:00", "明天下午一点", "06 13:00"),
        ("23:00", "at 9", "06 09:00"),
        ("19:00", "at 08:00", "06 08:00"),
        ("12:00", "at 3", "05 15:00"),
        ("12:00", "at half past three", "05 15:30"),
        ("12:00", "at a quarter to 4", "05 15:45"),
        ("12:00", "at seven thirty tonight", "05 19:30"),
        ("12:00", "in two and a half hours", "05 14:30"),
        ("12:00", "in 1 hour and 20 minutes", "05 13:20"),
        ("12:00", "in 1h30m", "05 13:30"),
        ("12:00", "in forty-five minutes", "05 12:45"),
        ("12:00", "in a quarter of an hour", "05 12:15"),
        ("12:00", "in a day and a half", "07 00:00"),
        ("12:00", "20 minutes from now", "05 12:20"),
        ("12:00", "一个小时零五分钟后", "05 13:05"),
        ("12:00", "1.5小时后", "05 13:30"),
        ("12:00", "一刻钟后", "05 12:15"),
        ("12:00", "下午3点20分后", "05 15:20"),
        ("12:00", "下午3点前30分钟", "05 14:30"),
        ("12:00", "an hour after your 9am call tomorrow", "06 10:00"),
        ("12:00", "10 minutes before midnight", "05 23:50"),
        ("12:00", "at 2:30pm about the 3pm call", "05 14:30"),
        ("12:00", "in 2 hours about the 5pm train", "05 14:00"),
    ],
)
def test_a_time_is_read_as_a_person_means_it(clock, words, local):
    assert said_at(clock, words).when == datetime.fromisoformat(f"2027-01-{local}+08:00")


@pytest.mark.parametrize(
    "words",
    [
        "at 3",
        "at 25:00",
        "tomorrow at midnight",
        "tomorrow at 3pm PST",
        "tomorrow at 9am London time",
        "tomorrow at 3pm or 5pm",
        "tomorrow between 3 and 4pm",
        "30 minutes before the meeting",
        "in 2 or 3 hours",
        "明天纽约时间下午3点",
        "明天下午4点差一刻",
        "明天下午3到4点",
        "明天3点的会结束30分钟后",
        "一百二十分钟后",
        "in 2h30",
        "in an hour and 20",
        "in 1:30 hours",
        "in 1,5 hours",
        "tomorrow at 8ish",
        "again at half eight",
        "again at 2330",
        "1小时20后",
    ],
)
def test_a_time_that_could_be_misread_is_called_unclear(words):
    promise = said_at("22:00", words)
    assert (promise.unclear, promise.when, promise.day) == (True, None, None)
