"""Find or make Morrow's calendar on a CalDAV server, and put it into the settings."""

from urllib.parse import urlsplit

from agent.admin import terminal
from agent.admin.settings_files import SettingsDraft
from agent.calendars.caldav import setup


def connect_caldav(draft: SettingsDraft, place: str, username: str = "", password: str = "") -> None:
    """`place` is the account's mail address, or the URL of a server or a calendar."""
    place = terminal.required(place, "The account's mail address, or the server's URL", "an address or a URL")
    server = setup.server_for(place)
    is_address = "@" in place and "/" not in place
    username = terminal.required(username or (place if is_address else ""), "Username", "--username")
    password = terminal.password(password, f"Password or app password at {urlsplit(server).hostname}")
    draft.put("caldav", "url", value=setup.find_or_create(server, username, password))
    draft.put("caldav", "username", value=username)
    draft.put_secret("caldav", "password", value=password)
    calendar = draft.settings().caldav
    assert calendar
    setup.check(calendar)
    terminal.show(
        f"Morrow's calendar is {calendar.url}. Whoever can write to it gives Morrow orders, so share it with nobody."
    )
