"""Photograph the page over a scripted fortnight in the sandbox, and draw the home-screen icons.

python -m scripts.screenshots           # docs/images/page.png and the icons
python -m scripts.screenshots FOLDER    # also every page, at both sizes and in both languages
"""

import base64
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from agent.core.login_link import login_link, page_address
from agent.sandbox import Reply, call, say, steps
from agent.web.server import start
from tests.support.browser import SIZES, chromium
from tests.support.redis_server import RedisServer, free_port
from tests.support.world import START, World

ROOT = Path(__file__).parents[1]
STATIC = ROOT / "agent/web/static"

QUOTES = """**Installer B** is the cheapest, and can start soonest.

| Installer | Price | Warranty |
|---|--:|--:|
| A | $9,400 | 5 years |
| B | $8,700 | 2 years |
| C | $9,900 | 10 years |"""
PLANNED = {
    "07:00": ("Morning briefing", "Dry until noon. Two appointments, and the heat pump decision is due."),
    "08:30": ("Choose a route for an easy 5 km", "Two flat laps of the park."),
    "12:30": ("List questions for the installers", "Ask about noise and radiator sizes."),
    "15:00": ("Outline weeks five to eight of the training plan", "Long runs grow from 10 to 14 km."),
    "19:00": ("Review the week's spending", "On track."),
}
LETTER = "Hello,\n\nWe accept your quote of $8,700. Could you confirm the first day of work?"


def play_the_model(request):
    prompt, reply = request.prompt, "Done."
    if "plan_tasks" in request.tools:
        tasks = [{"start": at, "minutes": 5, "title": title, "description": ""} for at, (title, _) in PLANNED.items()]
        reply = steps(call("plan_tasks", tasks=tasks), "The heat pump comes first this week.")(request)
    elif "Remind me at five" in prompt:
        timer = call("schedule_task", title="Enter the half marathon", start="2027-01-05T17:00", description="Remind.")
        reply = steps(timer, "The reminder is set for **17:00**.")(request)
    elif "Weigh the quote" in prompt and "Compare the three" not in prompt:
        reply = "A fair price for its warranty."
    elif "Compare the three" in prompt:
        children = [{"query": f"Weigh the quote from installer {name}"} for name in "ABC"]
        reply = steps(call("spawn_clone", clones=children), QUOTES)(request)
    elif "cheapest?" in prompt:
        reply = QUOTES
    elif "Accept the quote" in prompt:
        mail = call("send_mail", to=["office@installer.example"], subject="Heat pump quote", body=LETTER)
        reply = steps(mail, "The mail is waiting for your approval.")(request)
    elif "Check the race" in prompt:
        reply = call("give_up", reason="The race's site asks for a login, so I could not see whether entries are open.")
    else:
        reply = next((answer for title, answer in PLANNED.values() if title in prompt), reply)
    reply = say(reply) if isinstance(reply, str) else reply
    return Reply(reply.content, usage={"input_tokens": 6000 + 1500 * (request.at.day * 7 % 11), "output_tokens": 700})


def live_a_fortnight(world):
    alerts = {"urls": [world.sandbox.url.replace("http", "json") + "/hooks/alert"]}
    world.configure(
        web={"token": "screenshots", "port": free_port()},
        plan={"enabled": True, "evening_mail": False},
        budget={"daily_usd": 1, "monthly_usd": 30},
        alerts=alerts,
        heartbeat={"url": f"{world.sandbox.url}/hooks/ping"},
    )
    world.claude.script = play_the_model
    world.boot()
    midnight = START - timedelta(hours=10)
    world.calendar.add("Check the race's entry page", midnight - timedelta(minutes=30))
    world.calendar.add("Compare the three heat pump quotes", midnight + timedelta(hours=9))
    world.calendar.add("Accept the quote from installer B", midnight + timedelta(hours=9, minutes=30))
    times = sorted({*PLANNED, "09:00", "09:30", "20:45", "23:30"})
    for day in range(-14, 1):
        for hour, minute in (map(int, re.findall(r"\d+", each)) for each in times):
            if (moment := midnight + timedelta(days=day, hours=hour, minutes=minute)) < START:
                world.now = moment - world.settings.tick
                world.tick()
    world.now = START
    for text in ("Which heat pump quote is the cheapest?", "Remind me at five to enter the half marathon."):
        world.services.conversation.post(text)
        world.tick()


def open_page(browser, world, size, **options):
    page = browser.new_page(viewport=SIZES[size], **options)
    page.goto(login_link(world.settings, world.now))
    return page


def draw_cover(browser, world):
    pictures = []
    for size, path in (("desktop", "/"), ("phone", "/chat")):
        page = open_page(browser, world, size, device_scale_factor=2)
        page.goto(page_address(world.settings.web) + path)
        pictures.append(f"<img src='data:image/png;base64,{base64.b64encode(page.screenshot()).decode()}'>")
    page = browser.new_page(viewport={"width": 1780, "height": 920})
    page.set_content(
        "<style>body { display: flex; gap: 24px; height: 860px; margin: 30px 15px; justify-content: center; "
        f"background: #e9e4d8 }} img {{ border-radius: 14px; box-shadow: 0 2px 14px #0002 }}</style>{''.join(pictures)}"
    )
    page.screenshot(path=ROOT / "docs/images/page.png")


def draw_icons(browser):
    mark = (STATIC / "mark.svg").read_text()
    for side in (192, 512):
        page = browser.new_page(viewport={"width": side, "height": side})
        page.set_content(f"<body style='margin: 0; padding: 16vw 20vw 0; background: #fbe9d3'>{mark}")
        page.screenshot(path=STATIC / f"icon-{side}.png")


def draw_every_page(browser, world, folder):
    crowded = START + timedelta(days=2, hours=-8)
    paths = {
        "today": "/",
        "chat": "/chat",
        "day": f"/days/{world.settings.date_at(crowded)}",
        "upcoming": "/upcoming",
        "runs": "/runs",
        "run": f"/runs/{world.run('Compare the three heat pump quotes').id}",
        "task": f"/tasks/event/{world.services.timers.table.open()[0].key}",
    }
    language = world.settings.owner.language
    for size in SIZES:
        page = open_page(browser, world, size, color_scheme="dark" if language == "zh" else "light")
        for name, path in paths.items():
            page.goto(page_address(world.settings.web) + path)
            page.screenshot(path=folder / f"{name}-{size}-{language}.png", full_page=name not in ("runs", "upcoming"))


def main(folder=None):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "MORROW_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser, ThreadPoolExecutor(1) as other_thread:
        redis = RedisServer(Path(scratch)).start()
        world = World(Path(scratch, "home"), redis, START - timedelta(days=14, hours=4))
        try:
            with world.sandbox:
                other_thread.submit(live_a_fortnight, world).result()
                draw_icons(browser)
                stop = start(world.services)
                draw_cover(browser, world)
                stop()
                for number in range(228 if folder else 0):
                    title = list(PLANNED.values())[number % len(PLANNED)][0]
                    world.calendar.add(title, START + timedelta(days=2, hours=-8, minutes=5 * number))
                for language in ("en", "zh") if folder else ():
                    stop = start(world.configure(owner={"language": language}).services)
                    draw_every_page(browser, world, Path(folder))
                    stop()
        finally:
            redis.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
