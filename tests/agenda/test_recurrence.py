from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from agent.agenda.recurrence import read_rule
from agent.core.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")
TUESDAY = datetime(2027, 1, 5, 9, tzinfo=BERLIN).astimezone(UTC)


@pytest.mark.parametrize(
    ("written", "rule", "first"),
    [
        ("FREQ=WEEKLY", "FREQ=WEEKLY", "01-05 09:00"),
        (" rrule:freq=daily； count=3;", "FREQ=DAILY;COUNT=3", "01-05 09:00"),
        ("monthly", "FREQ=MONTHLY", "01-05 09:00"),
        ("BYDAY=MO;FREQ=WEEKLY;BYHOUR=7;BYMINUTE=30", "FREQ=WEEKLY;BYDAY=MO", "01-11 07:30"),
        ("FREQ=MONTHLY;BYMONTHDAY=-1", "FREQ=MONTHLY;BYMONTHDAY=-1", "01-31 09:00"),
        ("FREQ=DAILY;UNTIL=20270108", "FREQ=DAILY;UNTIL=20270108T225959Z", "01-05 09:00"),
        ("FREQ=DAILY;UNTIL=20270108T120000Z", "FREQ=DAILY;UNTIL=20270108T120000Z", "01-05 09:00"),
    ],
)
def test_a_rule_is_cleaned_and_starts_on_a_date_that_it_matches(written, rule, first):
    clean, start = read_rule(written, TUESDAY, BERLIN)
    assert (clean, f"{start.astimezone(BERLIN):%m-%d %H:%M}") == (rule, first)


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ("FREQ=MINUTELY", "shortest interval"),
        ("FREQ=SECONDLY;INTERVAL=5", "shortest interval"),
        ("FREQ=DAILY;BYMINUTE=0,1,2", "shortest interval"),
        ("FREQ=DAILY;INTERVAL=0", "cannot be used"),
        ("FREQ=DAILY\nRDATE:20270105T090100Z", "cannot be used"),
        ("every tuesday", "cannot be used"),
        ("FREQ=DAILY;FREQ=HOURLY", "each part once"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "no date matches"),
        ("FREQ=DAILY;BYHOUR=25", "no date matches"),
        ("FREQ=DAILY;UNTIL=20260101", "never run"),
    ],
)
def test_a_rule_that_is_too_frequent_or_makes_no_sense_is_refused(written, why):
    with pytest.raises(InputError, match=why):
        read_rule(written, TUESDAY, BERLIN)
