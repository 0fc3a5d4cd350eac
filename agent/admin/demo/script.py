"""What the demo's owner wants, and the script that plays the model."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from agent.knowledge.layout import GOALS, STANDING_ORDERS
from agent.sandbox import ModelRequest, Reply, call, steps

NOTES = {
    GOALS: "# Goals for the year\n\n- Run a half marathon in October.\n- Replace the boiler with a heat pump.\n",
    STANDING_ORDERS: "# Standing orders\n\n- Plan five small tasks a day, in the afternoon, with the light model.\n",
    "notes/heat-pump.md": (
        "# Heat pump quotes\n\n"
        "- Installer A: $9,400, five-year warranty, can start in six weeks.\n"
        "- Installer B: $8,700, two-year warranty, can start in three weeks.\n"
        "- Installer C: $9,900, ten-year warranty, can start in four weeks.\n"
    ),
}

ERRAND = "Write a warm-up routine"
QUESTION = "Which heat pump quote in my notes is the cheapest?"
FAN_OUT = "Compare the three heat pump quotes"
FAN_OUT_WORDS = "Give each quote in notes/heat-pump.md to a clone of its own, then recommend one."
SET_TIMER = "Set a reminder to enter the race"
TIMER_WORDS = 'Set a timer for an hour from now that reminds me to enter, only while {url} contains "Entries are open".'
TIMER = "Remind the owner to enter the race"
RACE_PAGE, OPEN, CLOSED = "/pages/race", "Entries are open", "Sold out"
FORGETFUL = "Outline the training plan"
NEXT_STEP = "Next step: write up the long runs for weeks five to eight."
FORGETFUL_WORDS = f"Outline the first four weeks.\n{NEXT_STEP}"

_ODD_DAYS = {
    ERRAND: "Five minutes of brisk walking, leg swings, then three short strides.",
    "List questions for the installers": "Ask about noise, radiator sizes and who services the unit.",
    "Suggest a dinner for a training day": "Rice, salmon and greens.",
    "Draft a checklist for race day": "Bib, pins, shoes, two gels and a dry shirt.",
    "Explain how a heat pump is sized": "By the house's heat loss on the coldest usual day.",
}
_EVEN_DAYS = {
    "Choose a route for an easy 5 km": "Two flat laps of the park.",
    "Draft a mail to the chosen installer": "Please confirm the price and the first day of work.",
    "Explain how to pace a long run": "Slowly enough to talk in whole sentences.",
    "List ways to cut heat loss": "Seal the doors, top up the loft and close the chimney.",
    "Review the week's training": "Three runs, all easy.",
}
_VERDICTS = {
    "Installer A": "Middle price, fair warranty, the longest wait.",
    "Installer B": "Cheapest and soonest, but only two years of cover.",
    "Installer C": "Dearest, with ten years of cover.",
}


def settings_at(now: datetime) -> dict[str, Any]:
    """A zone where it is just past noon, so that today always has slots left and the evening's plan is already due."""
    return {
        "owner": {"timezone": f"Etc/GMT{now.astimezone(UTC).hour - 12:+d}"},
        "plan": {"enabled": True, "at": "12:00"},
        "loop": {"tick_seconds": 1, "lease_seconds": 30, "retry_seconds": 5},
        "verify": {"private_hosts": ["127.0.0.1"]},
    }


def respond(request: ModelRequest) -> Reply | str:
    return steps(*_lines(request))(request)


def _lines(request: ModelRequest) -> list[Reply | str]:
    prompt = request.prompt
    if "plan_tasks" in request.tools:
        day = re.search(r"^Plan \w+ \d{4}-\d\d-(\d\d)", prompt, re.MULTILINE)
        titles = _ODD_DAYS if day and int(day[1]) % 2 else _EVEN_DAYS
        tasks = [
            {"start": f"{hour}:00", "minutes": 15, "title": title, "description": "model: light"}
            for hour, title in enumerate(titles, 14)
        ]
        return [call("plan_tasks", tasks=tasks), "Small steps towards the race and the heat pump."]
    job = next((line.removeprefix("Task: ") for line in prompt.splitlines() if line.startswith("Task: ")), "")
    if job == FAN_OUT:
        children = [
            {"query": f"Weigh the quote of {name}.", "tools": ["files"], "model": "light"} for name in _VERDICTS
        ]
        return [call("spawn_clone", clones=children), "Choose Installer C: $1,200 more buys eight more years of cover."]
    if job == SET_TIMER and (page := re.search(r"http://\S+", prompt)):
        start = (request.at + timedelta(hours=1)).isoformat(timespec="seconds")
        condition = f"verify: {page[0]} contains {json.dumps(OPEN)}"
        return [call("schedule_task", title=TIMER, start=start, description=condition), "The reminder is set."]
    if job == FORGETFUL:
        return ["Three easy runs a week, growing from 4 km to 7 km."]
    if job:
        return [(_ODD_DAYS | _EVEN_DAYS).get(job, "The demo's script has no answer for this task.")]
    if QUESTION in prompt:
        return [call("read_file", path="notes/heat-pump.md"), call("reply", body="Installer B's, at $8,700.")]
    for name, verdict in _VERDICTS.items():
        if name in prompt:
            return [call("read_file", path="notes/heat-pump.md"), f"{name}: {verdict}"]
    return ["The demo's script has no answer for this."]
