"""None of these polls: that would cut short the poll of a Morrow that is running."""

from functools import partial
from pathlib import Path

from agent.admin.doctor.findings import Checks, Findings, fault, ok, warning
from agent.channels.matrix.client import MatrixClient
from agent.channels.matrix.rooms import Rooms
from agent.channels.telegram.bot import TelegramBot
from agent.core.settings import Settings
from agent.core.settings.messengers import Matrix, Telegram
from agent.text.catalog import translate


def messenger_checks(settings: Settings, timeout: float) -> Checks:
    checks: Checks = {}
    with_timeout = {"timeout_seconds": timeout}
    if settings.telegram:
        checks["telegram"] = partial(_telegram, settings.telegram.model_copy(update=with_timeout))
    if settings.matrix:
        checks["matrix"] = partial(_matrix, settings.matrix.model_copy(update=with_timeout), settings.home)
    return checks | {"voice notes": partial(_voice, settings)}


def _telegram(settings: Telegram) -> Findings:
    bot = TelegramBot(settings)
    name = bot.whoami()
    if bot.has_webhook():
        yield fault(
            f"{name} has a webhook, so Morrow gets no message.", translate("en", "messengers.fix_telegram_webhook")
        )
    bot.check_chat()
    yield ok(f"Morrow is {name}, and can write to user {settings.owner}.")


def _matrix(settings: Matrix, home: Path) -> Findings:
    client = MatrixClient(settings, home)
    joined = client.call("GET", "joined_rooms").get("joined_rooms", [])
    if client.user_id == settings.owner:
        yield fault(f"Morrow is signed in as you, {settings.owner}.", "Give Morrow a Matrix account of its own.")
        return
    rooms = [room for room in map(Rooms(client, settings.owner).look_at, joined) if room.is_private and room.has_owner]
    if any(not room.is_encrypted for room in rooms):
        yield ok(f"Morrow is {client.user_id}, and has a private room with {settings.owner}.")
    elif any(room.made_by_morrow for room in rooms):
        fix = "Turn off encryption by default on the homeserver, and invite Morrow to a new room."
        yield fault("The room that Morrow made is encrypted, so it cannot read what you write.", fix)
    else:
        detail = f"Morrow is {client.user_id}, but has no unencrypted private room with {settings.owner}."
        yield warning(detail, "Write to it, or wait for its first message: it then invites you to one.")


def _voice(settings: Settings) -> Findings:
    if not settings.voice.model:
        yield ok("Not transcribed. voice.model turns that on.")
    elif (provider := settings.resolve_model(settings.voice.model).provider).lacks_key:
        yield fault(f"{settings.voice.model} has no key.", f"Set {provider.key_setting}.")
    else:
        yield ok(f"Sent to {settings.voice.model}, which this check does not call.")
