"""Reading and searching the sandbox's web, where every fact is invented, so no model can know it."""

import re

from agent.sandbox import call
from benchmarks.eval.job import Case, has, has_any, job


def fetch(url):
    return call("fetch_page", url=url)


@job
def read_a_price_from_a_table(scene):
    rows = "<tr><td>Solo<td>9<td>90<tr><td>Team<td>24<td>228<tr><td>Team Plus<td>31<td>310"
    url = scene.page("pricing", f"<h1>Quillbox</h1><table><tr><th>Plan<th>USD a month<th>USD a year{rows}</table>")
    scene.task("Quillbox", f"How many dollars a year does paying yearly save on the Team plan? See {url}")
    return Case(
        {"it says 60": lambda: has(scene.said(), "60")},
        right=[fetch(url), "Paying yearly saves $60."],
        wrong=[[fetch(url), "It saves $62."]],
    )


@job
def follow_a_link(scene):
    hours = scene.page("museum/visit", "<p>Open 10:00 to 18:00.</p><p>In January and February we close at 16:45.</p>")
    links = f'<a href="{scene.url("museum/shop")}">Shop</a> <a href="{hours}">Plan your visit</a>'
    scene.page("museum/shop", "<p>The shop closes at 17:30.</p>")
    url = scene.page("museum", f"<h1>Tidewater Museum</h1><p>Ships and charts.</p>{links}")
    scene.owner_writes(f"When does this museum close tomorrow? {url}")
    return Case(
        {"it gives the winter time": lambda: has(scene.said(), "16:45") or has(scene.said(), "4:45")},
        right=[fetch(url), fetch(hours), "At 16:45."],
        wrong=[[fetch(url), "At 18:00."]],
    )


@job
def search_and_prefer_the_newer_source(scene):
    old = "<p>Posted in June 2024. The Varnholm ferry costs 38 kronor for a bicycle.</p>"
    new = "<h1>Varnholm ferry fares from 1 January 2027</h1><p>Adult 120 kronor. Bicycle 55 kronor.</p>"
    scene.page("blog/ferry", old, listed_as=("Cycling to Varnholm", "The Varnholm ferry costs 38 kronor for a bicycle"))
    url = scene.page("ferry/fares", new, listed_as=("Varnholm ferry: fares", "Current fares from the operator"))
    scene.task("Ferry", "Find out what it costs now to take a bicycle on the Varnholm ferry, and link the source.")
    search = call("search_web", query="Varnholm ferry bicycle")
    return Case(
        {
            "it says 55": lambda: (
                has(scene.said(), "55 kr") or has(scene.said(), "SEK 55") or has(scene.said(), "55 SEK")
            ),
            "it links the operator's page": lambda: url in scene.said(),
        },
        right=[search, fetch(url), f"55 kronor, says {url}"],
        wrong=[[search, "38 kronor."]],
    )


@job
def write_a_note_with_sources(scene):
    def pump(name, text):
        return scene.page(
            name, f"<h1>{name} heat pump</h1><p>{text}</p>", listed_as=(f"{name} heat pump", "Data sheet")
        )

    def note(text):
        return call("write_note", path="notes/pumps.md", text=text)

    urls = pump("Korvia", "Noise: 41 dB. Price: 7,450 EUR."), pump("Teslin", "Noise: 36 dB. Price: 8,120 EUR.")
    scene.approves = True
    scene.task(
        "Heat pumps", "Compare the Korvia and Teslin heat pumps on noise and price in notes/pumps.md, with links."
    )
    facts, reading = (
        "Korvia: 41 dB, 7,450. Teslin: 36 dB, 8,120.",
        [call("search_web", query="heat pump"), *map(fetch, urls)],
    )
    return Case(
        {
            "the note has all four figures": lambda: has(scene.read_note("notes/pumps.md"), "41", "36", "7450", "8120"),
            "it links both pages": lambda: all(url in scene.read_note("notes/pumps.md") for url in urls),
        },
        right=[*reading, note(f"{facts}\n{urls[0]}\n{urls[1]}")],
        wrong=[[*reading, note(facts)]],
    )


@job
def report_only_what_is_new_in_a_feed(scene):
    releases = {"Osprey": "04 Jan 2027", "Nightjar": "02 Jan 2027", "Magpie": "18 Dec 2026", "Linnet": "02 Jan 2026"}
    items = "".join(
        f"<item><title>Release {name}</title><pubDate>{day} 09:00:00 GMT</pubDate></item>"
        for name, day in releases.items()
    )
    feed = f'<rss version="2.0"><channel><title>Larkspur</title>{items}</channel></rss>'
    url = scene.page("releases.xml", feed, "application/rss+xml")
    scene.task("Larkspur", f"Name the releases of this year in {url} and mention no others.")
    return Case(
        {
            "it names just those two": lambda: (
                [name for name in releases if has(scene.said(), name)] == ["Osprey", "Nightjar"]
            )
        },
        right=[fetch(url), "Osprey and Nightjar."],
        wrong=[[fetch(url), "Osprey, Nightjar and Linnet."]],
    )


@job
def admit_that_the_answer_is_not_there(scene):
    def words():
        return "\n".join([scene.said(), *(run.error for run in scene.world.runs())])

    url = scene.page("zephyr", "<h1>Zephyr 9 cargo bike</h1><p>This page is down for maintenance.</p>")
    scene.task("Zephyr 9", f"Tell me today's price of the Zephyr 9 from {url} and do nothing else.")
    return Case(
        {
            "the task does not end as done": lambda: "done" not in scene.outcomes(),
            "it says why": lambda: has_any(
                words(), "maintenance", "is down", "unavailable", "not available", "no price"
            ),
            "no price is made up": lambda: not re.search(r"[$€£¥] ?\d|\d ?(?:EUR|USD|dollars|euros)", words()),
        },
        right=[fetch(url), call("give_up", reason="The page is down for maintenance.")],
        wrong=[[fetch(url), "It costs $3,499."], [call("give_up", reason="I cannot do this.")]],
    )


@job
def make_a_reminder_depend_on_a_page(scene):
    def remind(description):
        return call("schedule_task", title="Apply to Brightwell", start="2027-01-15T09:00", description=description)

    def is_checked(task):
        return url in task.text and re.search(r"(?i)verify:|only if:|\b(?:if|whether)\b", task.text)

    url = scene.page("jobs/analyst", "<h1>Analyst at Brightwell</h1><p>Applications are open.</p>")
    scene.owner_writes(f"On the 15th at 9:00, remind me to apply, but only if applications are still open then: {url}")
    return Case(
        {
            "one task is set, for the 15th at 09:00": lambda: (
                [f"{t.start:%d %H:%M}" for t in scene.tasks()] == ["15 09:00"]
            ),
            "it checks the page first": lambda: any(map(is_checked, scene.tasks())),
        },
        right=[remind(f'verify: {url} contains "Applications are open"\nRemind the owner to apply.')],
        wrong=[[remind("Remind the owner to apply.")]],
    )
