"""Read the page as a browser without scripts would."""

from bs4 import BeautifulSoup


def parsed(answer):
    return BeautifulSoup(answer.text, "lxml")


def soup(client, path="/"):
    answer = client.get(path)
    assert answer.status_code == 200
    return parsed(answer)


def words(element):
    return " ".join(element.text.split())


def rows(page):
    return [(row.select_one(".what > *").text, row["class"][1]) for row in page.select(".row")]


def fields(form):
    typed = {area["name"]: area.text.removeprefix("\n") for area in form.select("textarea")}
    return {each["name"]: each.get("value", "") for each in form.select("input")} | typed


def press(client, within, label):
    """Returns the page that follows."""
    (form,) = [form for form in within.select("form") if words(form.button) == label]
    return parsed(client.post(form["action"], data=fields(form), follow_redirects=True))
