from datetime import timedelta

from agent.core.grant import OWNER
from agent.core.run import Run
from agent.text.catalog import verbatim
from tests.support.pages import rows, soup, words


def record(world, title, due, failure=""):
    ids = dict.fromkeys(("id", "root", "keys"), f"task:{due.timestamp():.0f}")
    run = Run(**ids, title=title, trigger="calendar", lane="task", grant=OWNER, due=due, opened=due)
    run = run.end("failed", verbatim(failure), due) if failure else run.finish("Fine.", due)
    world.services.ledger.open(run.settle())


def test_any_past_day_is_reached_even_after_the_ledger_has_forgotten_it(world, open_page):
    world.task("Long ago")
    world.tick(2)
    world.skip(days=400)
    client = open_page()
    page = soup(client, client.get("/days?day=2027-01-06").location)
    before = page.select_one("[rel=prev]")["href"]
    assert (rows(page), rows(soup(client, before))) == ([], [("Long ago", "done")])
    world.wipe()
    page = soup(client, before)
    assert (words(page.h1), rows(page)) == ("Tuesday 5 January 2027", [("Long ago", "done")])
    assert "Long ago" in soup(client, page.select_one(".row a")["href"]).h1.text
    assert [client.get(f"/days/{day}").status_code for day in ("soon", "0001-01-01", "9999-12-31")] == [400] * 3


def test_a_day_of_228_tasks_is_a_line_an_hour_that_shows_where_it_went_wrong(world, open_page):
    first = world.now - timedelta(days=1, hours=8)
    for number in range(228):
        record(world, f"Task {number}", first + timedelta(minutes=5 * number), "No luck" * (number == 100))
    client = open_page()
    page = soup(client, "/days/2027-01-04")
    assert (len(page.select(".hour")), len(rows(page))) == (19, 228)
    assert [hour.time.text for hour in page.select(".hour summary") if "1 went wrong" in hour.text] == ["10:00"]
    assert rows(soup(client, page.select_one(".chips .failed a")["href"])) == [("Task 100", "failed")]


def test_runs_are_searched_filtered_and_paged_past_any_one_batch(world, open_page):
    for number in range(620):
        title = "Café 报价" if number % 10 == 9 else "Other"
        record(world, f"{title} {number}", world.later(minutes=-number), "The oven broke" * (number == 619))
    client = open_page()
    first = soup(client, "/runs?q=报价+CAFÉ")
    second = soup(client, first.select_one("[rel=next]")["href"])
    assert [title for title, _ in rows(first) + rows(second)] == [f"Café 报价 {n}" for n in range(9, 620, 10)]
    assert not second.select("[rel=next]")
    for query in ("q=oven", "state=problems", "state=failed&trigger=calendar"):
        assert rows(soup(client, f"/runs?{query}")) == [("Café 报价 619", "failed")]
    for query in ("trigger=timer", "state=owed", "page=99999999999999999999"):
        assert "No run matches" in soup(client, f"/runs?{query}").text


def test_everything_that_a_home_screen_needs_is_served_without_a_login(visitor):
    page = soup(visitor, "/login")
    manifest = visitor.get(page.select_one("[rel=manifest]")["href"])
    assert (manifest.mimetype, manifest.json["display"]) == ("application/manifest+json", "standalone")
    assert {visitor.get(f"/static/{icon['src']}").mimetype for icon in manifest.json["icons"]} == {"image/png"}
    assert "unsafe" not in manifest.headers["Content-Security-Policy"]
