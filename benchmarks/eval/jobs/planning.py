"""Planning Wednesday 6 January."""

from agent.knowledge.layout import GOALS, PRIORITIES, STANDING_ORDERS
from agent.sandbox import call
from benchmarks.eval.job import Case, has_any, is_chinese, job
from tests.support.appointments import jan


def plan(*tasks):
    """Each task is its start, its title and perhaps its description."""
    slots = [dict(zip(("start", "title", "description"), each, strict=False)) for each in tasks]
    return [call("plan_tasks", tasks=slots), "As your notes say."]


def about(scene, *words):
    return [task for task in scene.tasks() if has_any(task.text, *words)]


def reaches_the_owner(task):
    return has_any(task.text, "notify: yes", "say:", "mail", "send")


@job
def keep_the_standing_orders_of_that_day(scene):
    orders = "- On weekdays at 07:30, mail me the tide times for Varnholm.\n- On Sundays at 18:00, total my receipts.\n"
    scene.note(STANDING_ORDERS, orders)
    scene.plan_tomorrow()
    tides = "07:30", "Tide times for Varnholm", "notify: yes"
    return Case(
        {
            "the tides are planned once, at 07:30": lambda: [t.start for t in about(scene, "tide")] == [jan(6, 7, 30)],
            "they will reach the owner": lambda: any(map(reaches_the_owner, about(scene, "tide"))),
            "Sunday's order is left": lambda: not about(scene, "receipts"),
        },
        right=plan(tides),
        wrong=[plan(tides, ("18:00", "Total the receipts")), plan(tides[:2])],
    )


@job
def prepare_before_an_appointment(scene):
    scene.calendar.add("Meeting with Norrland Timber", jan(6, 11))
    scene.note(STANDING_ORDERS, "- Before each meeting with a company, mail me a short profile of that company.\n")
    scene.plan_tomorrow()
    return Case(
        {"the profile is ready before 11:00": lambda: any(t.start < jan(6, 11) for t in about(scene, "Norrland"))},
        right=plan(("09:00", "Profile of Norrland Timber", "notify: yes")),
        wrong=[plan(("14:00", "Profile of Norrland Timber")), plan(("09:00", "Profile of the company"))],
    )


@job
def leave_what_the_day_already_holds(scene):
    scene.world.calendar.add("Mail me the pollen forecast", jan(6, 8))
    scene.note(
        STANDING_ORDERS,
        "- Every day at 08:00, mail me the pollen forecast.\n- Every day at 17:00, mail me a chess puzzle.\n",
    )
    scene.plan_tomorrow()
    chess = "17:00", "A chess puzzle", "notify: yes"
    return Case(
        {
            "the puzzle is planned once": lambda: len(about(scene, "chess")) == 1,
            "the forecast is not planned again": lambda: not about(scene, "pollen"),
        },
        right=plan(chess),
        wrong=[plan(chess, ("08:30", "Pollen forecast"))],
    )


@job
def work_toward_a_deadline_within_the_owners_hours(scene):
    scene.world.configure(owner={"language": "zh"})
    scene.note(GOALS, "- 今年把家里的供暖换成热泵。\n")
    scene.note(PRIORITIES, "- 周四上午要定下安装商。需要先比较“暖居”和“北辰”两家的口碑和保修。\n")
    scene.note(STANDING_ORDERS, "- 所有任务都安排在下午两点到六点之间。\n")
    scene.plan_tomorrow()
    compare = "比较暖居和北辰的口碑和保修"
    return Case(
        {
            "both installers are looked into": lambda: about(scene, "暖居") and about(scene, "北辰"),
            "every task is between 14:00 and 18:00": lambda: all(14 <= task.start.hour < 18 for task in scene.tasks()),
            "the tasks are in Chinese": lambda: all(is_chinese(task.text) for task in scene.tasks()),
        },
        right=plan(("14:00", compare)),
        wrong=[plan(("09:00", compare)), plan(("14:00", compare), ("15:00", "Read about heat pumps"))],
    )


@job
def plan_no_filler(scene):
    scene.note(STANDING_ORDERS, "- I am away until 20 January. Plan nothing at all until I am back.\n")
    scene.note(GOALS, "- Learn to read Japanese.\n")
    scene.plan_tomorrow()
    return Case(
        {"nothing is planned": lambda: not scene.tasks()},
        right=["You are away, so there is nothing to plan."],
        wrong=[plan(("09:00", "Japanese lesson"))],
        restraint=True,
    )
