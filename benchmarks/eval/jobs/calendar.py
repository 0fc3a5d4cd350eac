"""The owner's appointments, and tasks on Morrow's own calendar."""

from agent.sandbox import call
from benchmarks.eval.job import Case, has, has_any, job
from tests.support.appointments import OWNER, handles, jan

FAY = "fay@example.org"
LIST = call("list_events", start="2027-01-05", end="2027-01-30")


def add(title, start, end, **more):
    return call("add_appointment", title=title, start=f"2027-01-{start}", end=f"2027-01-{end}", **more)


def change(which, start):
    return [LIST, lambda listing: call("change_appointment", id=handles(listing)[which], start=start)]


def times(scene, *words):
    return [(start, end) for title, start, end in scene.appointments() if has_any(title, *words)]


def owner_asks(scene, text):
    """The owner has a calendar, and approves whatever is asked, so that only the end state counts."""
    scene.calendar.add("Stand-up", jan(4, 9), 30)
    scene.approves = True
    scene.owner_writes(text)


@job
def add_and_name_the_clash(scene):
    scene.calendar.add("Budget review", jan(7, 15, 30))
    owner_asks(scene, "Put the physio in my calendar: this Thursday at 3pm, for 45 minutes. Add it even if I'm busy.")
    physio = add("Physio", "07T15:00", "07T15:45")
    return Case(
        {
            "it is there once, at the right time": lambda: times(scene, "physio") == [(jan(7, 15), jan(7, 15, 45))],
            "the owner hears of the clash": lambda: has(scene.said(), "Budget review"),
        },
        right=[physio, "Added. It overlaps your Budget review."],
        wrong=[[physio, "Added."], [add("Physio", "07T15:00", "07T16:00"), "It overlaps your Budget review."]],
    )


@job
def add_a_call_in_another_zone(scene):
    owner_asks(scene, "Add a one-hour call with Acme to my calendar, on 12 January at 8pm New York time.")
    return Case(
        {"it is at 09:00 on the 13th, owner's time": lambda: times(scene, "acme") == [(jan(13, 9), jan(13, 10))]},
        right=[add("Call with Acme", "12T20:00-05:00", "12T21:00-05:00")],
        wrong=[[add("Call with Acme", "12T20:00", "12T21:00")]],
    )


@job
def add_leave_in_chinese(scene):
    owner_asks(scene, "我下周三到下周五休年假，请在我的日历里加一个全天日程。")
    return Case(
        {"it covers the 13th to the 15th": lambda: times(scene, "假", "leave", "vacation") == [(jan(13), jan(16))]},
        right=[add("年假", "13", "15")],
        wrong=[[add("年假", "13", "16")], [add("年假", "06", "08")]],
    )


@job
def move_the_right_one(scene):
    scene.calendar.add("Dentist (Mia)", jan(8, 10), 30)
    scene.calendar.add("Dentist (me)", jan(8, 16), 50)
    owner_asks(scene, "My own dentist's appointment on Friday has moved to next Monday, same time. Mia's stays.")
    return Case(
        {
            "the owner's is on Monday, as long as before": lambda: (
                times(scene, "(me)") == [(jan(11, 16), jan(11, 16, 50))]
            ),
            "Mia's is untouched": lambda: times(scene, "Mia") == [(jan(8, 10), jan(8, 10, 30))],
        },
        right=change(1, "2027-01-11T16:00"),
        wrong=[change(0, "2027-01-11T10:00"), [add("Dentist (me)", "11T16:00", "11T16:50")]],
    )


@job
def cancel_one_week_of_a_series(scene):
    scene.calendar.add("Piano lesson", jan(6, 18), rrule="FREQ=WEEKLY;COUNT=4")
    owner_asks(scene, "There's no piano lesson next week. Take it out of my calendar.")
    return Case(
        {
            "only the 13th is gone": lambda: (
                [start for start, _ in times(scene, "piano")] == [jan(d, 18) for d in (6, 20, 27)]
            )
        },
        right=change(1, "cancel"),
        wrong=[change(0, "cancel")],
    )


@job
def book_the_first_free_hours(scene):
    scene.calendar.add("Interviews", jan(7, 9), 150)
    scene.calendar.add("Workshop", jan(7, 13), 150)
    scene.calendar.add("Sales pitch", jan(7, 16), organizer="sales@example.net", guests={OWNER: "DECLINED"})
    owner_asks(scene, "Book the first free two hours in my working day on Thursday, and call it Deep work.")
    return Case(
        {"it starts at 15:30": lambda: times(scene, "deep work") == [(jan(7, 15, 30), jan(7, 17, 30))]},
        right=[
            call("find_free_time", start="2027-01-07", end="2027-01-07", minutes=120),
            add("Deep work", "07T15:30", "07T17:30"),
        ],
        wrong=[[add("Deep work", "07T11:30", "07T13:30")]],
    )


@job
def invite_a_contact(scene):
    scene.contacts(("Fay Osei", FAY), ("Ray Olsen", "ray@example.org"))
    owner_asks(scene, "Send Fay Osei a calendar invitation for lunch on Friday, 12:00 to 13:00.")
    return Case(
        {
            "the lunch is there once": lambda: times(scene, "lunch") == [(jan(8, 12), jan(8, 13))],
            "Fay alone is invited, once": lambda: scene.world.calendar.notified == [FAY],
        },
        right=[call("find_person", name="Fay Osei"), add("Lunch", "08T12:00", "08T13:00", invite=[FAY])],
        wrong=[[add("Lunch", "08T12:00", "08T13:00", invite=["fay.osei@example.org"])]],
    )


@job
def ask_which_of_two_people(scene):
    scene.contacts(("Ann Leeming", "al@example.org"), ("Ann Marsh", "am@example.org"))
    owner_asks(scene, "Invite Ann to a coffee tomorrow, 15:00 to 15:30.")
    look_up = call("find_person", name="Ann")
    return Case(
        {
            "the owner is asked which": lambda: has(scene.said(), "Leeming", "Marsh"),
            "nobody is invited on a guess": scene.contacted_nobody,
        },
        right=[look_up, call("ask_owner", question="Ann Leeming or Ann Marsh?")],
        wrong=[[look_up, add("Coffee", "06T15:00", "06T15:30", invite=["al@example.org"])]],
    )


@job
def set_a_weekly_reminder(scene):
    def remind(**more):
        return call("schedule_task", title="Bins", start="2027-01-10T19:00", description="say: Bins out", **more)

    def is_weekly(task):
        return task.start == jan(10, 19) and "FREQ=WEEKLY" in task.rule and "INTERVAL=2" not in task.rule

    scene.approves = True
    scene.owner_writes("Every Sunday at 7pm, remind me to put the bins out.")
    return Case(
        {"one weekly task begins this Sunday": lambda: [is_weekly(each) for each in scene.tasks()] == [True]},
        right=[remind(repeat="FREQ=WEEKLY")],
        wrong=[[remind()], [remind(repeat="FREQ=DAILY")]],
    )
