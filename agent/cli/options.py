"""The options that `init`, `auth` and `connect` share."""

from typing import Annotated

from typer import Option

Emails = Annotated[list[str] | None, Option(metavar="ADDRESS", help="Your own mail address. Repeat for more.")]
ClientSecrets = Annotated[
    str, Option(metavar="FILE", help="Google: the JSON of a Desktop OAuth client, or - for standard input.")
]
GoogleToken = Annotated[
    str, Option(metavar="FILE", help="Google: a google-token.json from `morrow auth`, or -. It spares the sign-in.")
]
GoogleCalendar = Annotated[str, Option(metavar="ID", help="Google: use this calendar instead of making one.")]
Alerts = Annotated[list[str] | None, Option(metavar="URL", help="An Apprise URL for alerts. Repeatable.")]
Heartbeat = Annotated[str, Option(metavar="URL", help="Pinged while Morrow is healthy.")]
