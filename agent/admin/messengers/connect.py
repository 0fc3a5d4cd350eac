"""Pair a chat app. Whoever sends the code that this terminal shows is the owner."""

import secrets
import time
from datetime import timedelta

from agent.admin import terminal
from agent.admin.settings_files import SettingsDraft
from agent.channels.matrix.account import MatrixAccount
from agent.channels.matrix.client import MatrixClient
from agent.channels.messenger.http import Http, as_object, json_of
from agent.channels.messenger.service import Messenger, RivalPoller, Update
from agent.channels.telegram.bot import TelegramBot
from agent.core.channel import MATRIX, TELEGRAM
from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage, Rejected
from agent.core.settings.messengers import check_matrix_id
from agent.store.messengers import MessengerStore, Part
from agent.text.strings import normalised

_CODE_CHARACTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # nothing that looks like something else
_POLL_SECONDS = 5
_NOBODY = 1  # stands for the owner until they are known


def connect_telegram(draft: SettingsDraft, token: str, api_url: str, seconds: float) -> None:
    if not token:
        terminal.show("In Telegram, write /newbot to @BotFather. It gives you a token.")
    draft.put(TELEGRAM, "owner", value=_NOBODY)
    if api_url:
        draft.put(TELEGRAM, "api_url", value=api_url)
    draft.put_secret(TELEGRAM, "token", value=terminal.password(token, "The bot's token", "--token").strip())
    settings = draft.settings().telegram
    assert settings
    bot, code = TelegramBot(settings), _new_code()
    try:
        name = bot.whoami()
        if bot.has_webhook():
            bot.delete_webhook()
            terminal.show(f"{name} had a webhook, which would take Morrow's messages. It was removed.")
        terminal.show(
            f"Send {name} this code: {code}", f"Or open https://t.me/{name[1:]}?start={code} and press Start."
        )
        update, cursor = _await_code(bot, code, seconds)
        draft.put(TELEGRAM, "owner", value=int(update.sender))
        _finish(draft, TELEGRAM, bot, update, cursor)
    except (Outage, Rejected) as error:
        raise _not_connected(error) from None


def connect_matrix(draft: SettingsDraft, user: str, owner: str, homeserver: str, password: str, seconds: float) -> None:
    user = _matrix_id(terminal.required(user, "The Matrix id of Morrow's own account", "the id of Morrow's account"))
    owner = _matrix_id(terminal.required(owner, "Your own Matrix id", "your own Matrix id with --owner"))
    if user.lower() == owner.lower():
        raise InputError(f"{user} is your own account. Register another one for Morrow.")
    try:
        homeserver = homeserver or _find_homeserver(user.partition(":")[2])
        draft.put(MATRIX, value={"homeserver": homeserver, "user": user, "owner": owner})
        draft.settings()  # a wrong address is named before the password is asked for
        draft.put_secret(MATRIX, "password", value=terminal.password(password, f"Password for {user} at {homeserver}"))
        settings = draft.settings()
        assert settings.matrix
        history_ends, code = system_clock() - timedelta(minutes=10), _new_code()
        account = MatrixAccount(MatrixClient(settings.matrix, draft.home), owner, lambda: history_ends)
        _say(account, account.private_room([]), settings.translate("messengers.pairing_prompt"))
        terminal.show(f"Morrow has invited {owner} to a room. Join it, and send this code there: {code}")
        _finish(draft, MATRIX, account, *_await_code(account, code, seconds))
    except (Outage, Rejected) as error:
        raise _not_connected(error) from None


def _new_code() -> str:
    return "".join(secrets.choice(_CODE_CHARACTERS) for _ in range(8))


def _matrix_id(text: str) -> str:
    try:
        return check_matrix_id(text)
    except ValueError as error:
        raise InputError(f"{text[:80]!r}: {error}.") from None


def _find_homeserver(domain: str) -> str:
    response = Http(domain, 20).request("GET", f"https://{domain}/.well-known/matrix/client", allow_redirects=True)
    named = str(as_object(json_of(response).get("m.homeserver")).get("base_url", ""))
    return named if named.startswith("https://") else f"https://{domain}"


def _await_code(messenger: Messenger, code: str, seconds: float) -> tuple[Update, str]:
    """Confirms nothing that it need not, so the owner's other messages are still there when Morrow starts."""
    deadline, cursor = time.monotonic() + seconds, ""
    while (left := deadline - time.monotonic()) > 0:
        try:
            batch = messenger.poll(cursor, int(min(_POLL_SECONDS, left)))
        except RivalPoller:
            raise InputError("Another program is reading this bot. If that is Morrow, stop it and try again.") from None
        for update in batch.updates:
            is_typed = update.kind == "message" and update.forwarded_from is None
            if is_typed and "".join(filter(str.isalnum, normalised(update.text))).upper() == code:
                return update, batch.cursor
        if batch.has_more:
            messenger.confirm(batch)
        cursor = batch.cursor
        time.sleep(0.3)  # a poll with something unconfirmed returns at once
    raise InputError(f"The code did not come within {seconds:g} seconds, so nothing was changed. Run this again.")


def _finish(draft: SettingsDraft, name: str, messenger: Messenger, code: Update, cursor: str) -> None:
    with MessengerStore(draft.home, name).open(write=True) as records:
        records.link(code.id, "")  # the code is no message to answer
        records.set_fact("room", code.room)
        records.set_fact("cursor", records.fact("cursor") or cursor)
    _say(messenger, code.room, draft.settings().translate("messengers.paired"))
    terminal.show(f"Paired with {code.sender}.")
    if not (draft.settings().has_mail or draft.has("owner", "channel")):
        draft.put("owner", "channel", value=name)
    elif draft.settings().owner_channel != name:
        terminal.show(f'To get results and reminders there too, set owner.channel = "{name}".')


def _say(messenger: Messenger, room: str, text: str) -> None:
    messenger.send(Part(spans=((text, "plain"),), room=room), secrets.token_hex(8), b"")


def _not_connected(error: Exception) -> InputError:
    return InputError(f"{error}. Check what you gave, and that the service can be reached. Nothing was changed.")
