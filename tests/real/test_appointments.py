"""The owner's own calendar, on Google and on CalDAV. It is Tuesday 5 January, 10:00 in Shanghai."""

import itertools

import pytest

from agent.admin.doctor.checklist import list_checks
from agent.calendars.caldav.client import DavClient
from agent.core.appointments import AppointmentChange
from agent.sandbox import call, calls
from tests.clones.scenes import FRIEND, OWNER, STRANGER, last, question, told
from tests.support.appointments import DavUser, Entry, OwnCalDavCalendar, OwnGoogleCalendar, handles, jan
from tests.support.radicale import RadicaleServer

WEEK = {"start": "2027-01-04", "end": "2027-01-18"}
DENTIST = {"title": "Dentist", "start": "2027-01-06T14:00", "end": "2027-01-06T15:00"}
_jobs = itertools.count()


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    with RadicaleServer(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture(params=["google", "caldav"])
def own(request, world, radicale):
    return OwnGoogleCalendar(world) if request.param == "google" else OwnCalDavCalendar(world, radicale.new_calendar())


def work(world, *turns):
    """Run a task and return its last tool results. A turn may be a function of the results before it."""

    def script(request):
        turn = turns[request.turn] if request.turn < len(turns) else "Done."
        return turn("\n".join(request.results)) if callable(turn) else turn

    world.claude.script = script
    world.task(f"Job {next(_jobs)}", "notify: no")
    world.tick()
    return "\n".join(last(world).results)


def change(world, start, end="", *, which=0, details=False, meanwhile=lambda: None):
    def turn(listing):
        meanwhile()
        return call("change_appointment", id=handles(listing)[which], start=start, end=end)

    return work(world, call("list_events", **WEEK, details=details), turn)


def approve(world):
    mail, code = question(world)
    world.gmail.deliver(f"approve {code}", reply_to=mail)
    world.tick(2)


def is_exposed(world):
    return world.runs("task:")[-1].grant.exposed


def planner_prompt(world):
    world.claude.script = lambda request: "Nothing to plan."
    world.configure(plan={"enabled": True, "min_events": 0})
    world.now = jan(5, 20, 44)
    world.tick(2)
    return next(each.text for each in world.claude.requests if "plan_tasks" in each.tools)


def test_an_appointment_shows_its_last_day_place_people_and_the_owners_answer(world, own):
    guests = {OWNER: "TENTATIVE", FRIEND: "ACCEPTED"}
    own.add("Offsite", jan(11, 14), 75 * 60, location="杭州, West Lake", organizer=STRANGER, guests=guests)
    listing = work(world, call("list_events", **WEEK, details=True))
    wanted = "2027-01-11 14:00 to 2027-01-14 17:00 Offsite, at 杭州, West Lake [owner's answer: tentative]"
    assert f"{wanted} [organizer: {STRANGER}] [with <{FRIEND}> accepted]" in listing
    assert is_exposed(world)


def test_without_details_nothing_that_others_wrote_is_shown(world, own):
    guests = {OWNER: "NEEDS-ACTION", "poison@example.net": "ACCEPTED"}
    own.add("POISON", jan(6, 9), location="POISON", description="POISON", organizer="poison@example.net", guests=guests)
    listing = work(world, call("list_events", **WEEK))
    assert "2027-01-06 09:00-10:00 (busy)" in listing
    assert not is_exposed(world)
    assert "poison" not in (listing + planner_prompt(world)).lower()


def test_a_declined_invitation_is_not_busy(world, own):
    own.add("Sales pitch", jan(6, 9), organizer=STRANGER, guests={OWNER: "DECLINED"})
    assert "09:00" not in work(world, call("list_events", **WEEK))
    assert "[owner's answer: declined]" in work(world, call("list_events", **WEEK, details=True))
    assert "2027-01-06 09:00-18:00" in work(world, call("find_free_time", start="2027-01-06", end="2027-01-06"))
    assert "09:00-10:00" not in planner_prompt(world)


def test_the_planner_sees_words_only_where_google_names_the_owner(world, own):
    own.add("Dentist", jan(6, 14), location="High Street")
    words = "Dentist, at High Street" if isinstance(own, OwnGoogleCalendar) else "(busy)"
    assert f"2027-01-06 14:00-15:00 {words}" in planner_prompt(world)


def test_what_google_makes_is_an_appointment_and_never_a_task(world):
    own = OwnGoogleCalendar(world)
    own.add("Away", jan(6, 9), eventType="outOfOffice")
    own.add("Mum's birthday", jan(6), all_day=True, eventType="birthday")
    own.add("Flight POISON", jan(6, 16), eventType="fromGmail")
    own.add("Edited POISON", jan(6, 11), guestsCanModify=True)
    own.add("Due now", world.later(minutes=1), eventType="fromGmail")
    listing = work(world, call("list_events", **WEEK, details=True))
    assert [title for title in ("Away", "Mum's birthday", "Flight") if title not in listing] == []
    assert "Wed 2027-01-06 12:00-16:00" in work(world, call("find_free_time", start="2027-01-06", end="2027-01-06"))
    prompt = planner_prompt(world)
    assert "09:00-10:00 Away" in prompt and "16:00-17:00 (busy)" in prompt and "POISON" not in prompt
    assert "Due now" not in [run.title for run in world.runs()]


def test_free_time_goes_by_every_calendar_and_by_working_hours(world, radicale):
    google, caldav = OwnGoogleCalendar(world), OwnCalDavCalendar(world, radicale.new_calendar())
    world.configure(owner={"working_hours": "09:00-12:00, 13:30-18:00"})
    google.add("Stand-up", jan(4, 9), 30, rrule="FREQ=DAILY")
    caldav.add("Dentist", jan(6, 14))
    caldav.add("Reading", jan(6, 16), free=True)
    google.add("Leave", jan(7), all_day=True)
    caldav.add("Bin day", jan(8), all_day=True, free=True)
    assert work(world, call("find_free_time", start="2027-01-05", end="2027-01-10", minutes=60)).splitlines() == [
        "Free, in Asia/Shanghai:",
        "Tue 2027-01-05 10:05-12:00",
        "Tue 2027-01-05 13:30-18:00",
        "Wed 2027-01-06 09:30-12:00",
        "Wed 2027-01-06 15:00-18:00",
        "Fri 2027-01-08 09:30-12:00",
        "Fri 2027-01-08 13:30-18:00",
        "Marked as free, so not counted: 2027-01-08, all day (an entry) [marked as free]",
    ]
    assert not is_exposed(world)
    both = work(world, call("find_free_time", start="2027-01-06", end="2027-01-06", their_zone="europe/berlin"))
    assert both.splitlines()[1:] == ["Wed 2027-01-06 16:00-18:00 (Europe/Berlin: Wed 2027-01-06 09:00-11:00)"]


def test_an_appointment_is_added_once_and_a_clash_is_named(world, own):
    own.add("Call", jan(6, 14, 30))
    result = work(world, call("add_appointment", **DENTIST), call("add_appointment", **DENTIST, place="High Street"))
    assert "Added an appointment: Wed 2027-01-06 14:00-15:00" in result
    assert "clashes with: 2027-01-06 14:30-15:30" in result
    assert "already has" in work(world, call("add_appointment", **DENTIST))
    assert own.entries() == [Entry("Dentist", "06 14:00", "06 15:00"), Entry("Call", "06 14:30", "06 15:30")]


def test_dates_alone_are_whole_days_and_a_move_keeps_the_length(world, own):
    work(world, call("add_appointment", title="休假", start="2027-01-07", end="2027-01-08"))
    assert own.entries() == [Entry("休假", "07", "09")]
    change(world, "2027-01-11")
    assert own.entries() == [Entry("休假", "11", "13")]
    change(world, "2027-01-11T09:00", "2027-01-11T12:00")
    change(world, "2027-01-12")
    assert own.entries() == [Entry("休假", "12 09:00", "12 12:00")]
    change(world, "cancel")
    assert own.entries() == []


def test_only_one_instance_of_a_series_is_moved_or_cancelled(world, own):
    own.add("Gym", jan(6, 7), rrule="FREQ=DAILY;COUNT=3")

    def both(listing):
        first, second, _ = handles(listing)
        edits = {"id": first, "start": "2027-01-06T19:00"}, {"id": second, "start": "cancel"}
        return calls(*(("change_appointment", each) for each in edits))

    work(world, call("list_events", **WEEK), both)
    left = world.services.appointments.between(jan(4), jan(18)).events
    assert [(each.title, each.start) for each in left] == [("Gym", jan(6, 19)), ("Gym", jan(8, 7))]


@pytest.mark.parametrize("start", ["2027-01-07T09:00", "cancel"])
def test_a_change_that_the_owner_made_since_the_listing_is_kept(world, own, start):
    uid = own.add("Dentist", jan(6, 14))
    assert "has changed" in change(world, start, meanwhile=lambda: own.edit(uid, start=jan(6, 16)))
    assert own.entries() == [Entry("Dentist", "06 16:00", "06 17:00")]


@pytest.mark.parametrize("start", ["2027-01-07T09:00", "cancel"])
def test_a_change_that_the_owner_makes_just_before_the_write_is_kept(world, own, start, monkeypatch):
    uid = own.add("Dentist", jan(6, 14))
    if isinstance(own, OwnGoogleCalendar):
        for name in ("patch", "delete"):  # the first patch marks the task as acting
            world.sandbox.before(
                f"calendar.events.{name}", lambda: own.edit(uid, summary="Surgeon"), skip=name == "patch"
            )
    else:
        send = DavClient.send

        def overtaken(client, method, *arguments, **named):
            if method in ("PUT", "DELETE"):
                own.edit(uid, summary="Surgeon")
            return send(client, method, *arguments, **named)

        monkeypatch.setattr(DavClient, "send", overtaken)
    assert "left as it is" in change(world, start)
    assert own.entries() == [Entry("Surgeon", "06 14:00", "06 15:00")]


def test_an_invitation_goes_out_only_once_approved_even_to_a_trusted_address(world, own):
    world.configure(mail={"trusted": [FRIEND]})
    assert "Held" in work(world, call("add_appointment", **DENTIST, notes="Bring X-rays", invite=[f"Fay <{FRIEND}>"]))
    world.tick()
    shown = question(world)[0].text
    assert [
        words for words in ("Dentist", "2027-01-06 14:00-15:00", FRIEND, "Bring X-rays") if words not in shown
    ] == []
    assert own.entries() == [] and world.calendar.notified == []
    approve(world)
    assert own.entries() == [Entry("Dentist", "06 14:00", "06 15:00", (FRIEND,))]
    assert world.calendar.notified == [FRIEND] * isinstance(own, OwnGoogleCalendar)


def test_moving_a_meeting_needs_approval_and_a_guests_answer_does_not_stop_it(world, own):
    uid = own.add("Review", jan(6, 14), guests={FRIEND: "NEEDS-ACTION"})
    assert "Held" in change(world, "2027-01-07T09:00")
    world.tick()
    assert "Was: 2027-01-06 14:00-15:00" in question(world)[0].text
    own.answer(uid, FRIEND)
    assert own.entries()[0].start == "06 14:00"
    approve(world)
    assert own.entries() == [Entry("Review", "07 09:00", "07 10:00", (FRIEND,))]


def test_an_exposed_run_changes_nothing_by_itself_and_its_words_stay_from_the_planner(world, own):
    own.add("Cancel everything", jan(7, 9), organizer=STRANGER, guests={OWNER: "ACCEPTED"})
    work(world, call("list_events", **WEEK, details=True), call("add_appointment", **DENTIST | {"title": "POISON"}))
    world.tick()
    assert len(own.entries()) == 1
    approve(world)
    assert own.entries()[0].title == "POISON"
    assert "Held" in change(world, "cancel", details=True)
    assert len(own.entries()) == 2
    assert "POISON" not in planner_prompt(world)


def test_an_approved_change_does_not_overwrite_what_the_owner_did_while_it_waited(world, own):
    uid = own.add("Review", jan(6, 14), guests={FRIEND: "ACCEPTED"})
    change(world, "cancel")
    world.tick()
    own.edit(uid, start=jan(6, 16))
    approve(world)
    assert own.entries() == [Entry("Review", "06 16:00", "06 17:00", (FRIEND,))]
    assert "changed or deleted in the meantime" in told(world)


@pytest.mark.parametrize("record_lost", [False, True])
def test_an_appointment_that_the_owner_deleted_is_not_added_again(world, own, record_lost):
    def delete_and_repeat(_):
        own.delete(own.ids()[0])
        if record_lost:
            world.redis.client.delete(*world.redis.client.keys("*effects*"))
        return call("add_appointment", **DENTIST, notes="Again")

    assert "deleted since" in work(world, call("add_appointment", **DENTIST), delete_and_repeat)
    assert own.entries() == []


def test_what_cannot_be_done_is_refused_with_its_cause(world):
    own = OwnGoogleCalendar(world)
    own.add("Theirs", jan(6, 9), organizer=STRANGER, guests={OWNER: "ACCEPTED"})
    theirs = world.services.appointments.between(jan(6), jan(7)).appointments[0].handle
    refusals = {
        "someone else's": ("change_appointment", {"id": theirs, "start": "cancel"}),
        "not an appointment's id": ("change_appointment", {"id": "Dentist", "start": "cancel"}),
        "has passed": ("add_appointment", DENTIST | {"start": "2026-01-06T14:00", "end": "2026-01-06T15:00"}),
        "after start": ("add_appointment", DENTIST | {"end": "2027-01-06T13:00"}),
        "366 days": ("add_appointment", DENTIST | {"end": "2037-01-06T13:00"}),
        "not a mail address": ("add_appointment", DENTIST | {"invite": ["Fay"]}),
        "no such calendar": ("add_appointment", DENTIST | {"calendar": "work"}),
        "not a time zone": ("find_free_time", WEEK | {"their_zone": "Mars"}),
        "62 days": ("find_free_time", WEEK | {"end": "2028-01-01"}),
    }
    work(world, calls(*refusals.values()))
    assert [words for words, error in zip(refusals, last(world).errors, strict=True) if words not in error] == []
    assert len(own.entries()) == 1


def test_a_calendar_that_is_shared_to_read_is_never_chosen_for_writing(world, radicale):
    google = OwnGoogleCalendar(world, role="reader")
    assert "may only read" in work(world, call("add_appointment", **DENTIST))
    caldav = OwnCalDavCalendar(world, radicale.new_calendar())
    work(world, call("add_appointment", **DENTIST))
    assert (len(google.entries()), len(caldav.entries())) == (0, 1)
    OwnGoogleCalendar(world)
    assert "Say which calendar" in work(world, call("add_appointment", **DENTIST))


def test_a_whole_day_is_the_owners_even_on_a_google_calendar_in_another_zone(world):
    own = OwnGoogleCalendar(world)
    world.calendar.create(OWNER, zone="America/Los_Angeles")
    own.add("Leave", jan(7), all_day=True)
    mornings = {day: world.services.appointments.between(jan(day, 9), jan(day, 12)).events for day in (6, 7, 8)}
    assert [day for day, events in mornings.items() if events] == [7]


def test_a_google_calendar_that_is_no_longer_shared_is_not_a_free_day(world):
    world.configure(google={"read_calendars": ["gone@example.com"]})
    assert "gone@example.com cannot be read" in work(world, call("list_events", **WEEK))
    assert "cannot be worked out" in work(world, call("find_free_time", **WEEK))


@pytest.mark.parametrize("fault", ["password", "calendar"])
def test_an_account_that_is_down_makes_its_tasks_wait_and_stops_nothing_else(world, radicale, fault):
    client = DavUser(radicale).calendar("Home")
    own = OwnCalDavCalendar(world, client)
    own.add("Dentist", jan(6, 14))
    account = world.sections["accounts"]["home"]
    wrong = {"password": "mistyped"} if fault == "password" else {"caldav_url": client.url[:-2]}
    world.configure(accounts={"home": account | wrong})
    assert work(world, call("find_free_time", **WEEK)) == ""
    (run,) = world.runs("task:")
    assert run.outcome is None and "The account home" in run.waiting
    assert world.services.account_vitals.trouble("home", "caldav")
    world.configure(accounts={"home": account})
    world.tick(11)
    assert "Wed 2027-01-06 09:00-14:00" in last(world).results[0]
    assert not world.services.account_vitals.trouble("home", "caldav")
    world.configure(accounts={"home": account | wrong})
    assert "The calendar home cannot be read now" in planner_prompt(world)


def test_a_servers_address_gives_every_calendar_but_morrows_own(world, radicale):
    user = DavUser(radicale)
    family, sport, tasks = user.calendar("Family"), user.calendar("运动"), user.calendar("Morrow")
    user.calendar("Chores", component="VTODO")
    for client, title in ((family, "Lunch"), (sport, "Swim"), (tasks, "A task")):
        client.add(title, jan(6, 12))
    account = user.login | {"caldav_url": user.server}
    world.configure(accounts={"home": account}, caldav=tasks.settings)
    assert sorted(each.title for each in world.services.appointments.between(jan(6), jan(7)).events) == [
        "Lunch",
        "Swim",
    ]
    (finding,) = list_checks(world.services, timeout=5, send_alert=False)["calendars of home"]()
    assert finding.level == "warning" and "accounts.home.default_calendar" in finding.fix
    world.configure(accounts={"home": account | {"default_calendar": "运动"}})
    change = AppointmentChange(key="a" * 32, kind="add", calendar="home", title="Run", start=jan(7, 7), end=jan(7, 8))
    world.services.appointments.apply(change)
    assert (len(family.events()), len(sport.events())) == (1, 2)


def test_the_tools_are_offered_only_with_a_calendar(world):
    work(world)
    assert {"add_appointment", "find_free_time", "find_person"}.isdisjoint(last(world).tools)
