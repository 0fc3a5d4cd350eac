"""Do ahead of time what the first call to Google would do. Nothing is sent."""

from agent.google.session import GoogleSession, Shape

_RESOURCES = ("calendar.events", "gmail.users.messages", "gmail.users.drafts", "gmail.users.labels")


def warm_up(session: GoogleSession) -> None:
    """Call it once the calendar and the mailbox are imported, as they define most of the shapes."""
    for path in _RESOURCES:
        session.resource(path)
    shapes = [Shape]
    for shape in shapes:
        shape.model_rebuild()
        shapes += shape.__subclasses__()
