"""Read the Bot API's updates. Only a user's own id, in a private chat, says who wrote one."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from agent.channels.messenger.http import Json, as_object
from agent.channels.messenger.service import Update
from agent.store.messengers import RemoteFile
from agent.text.catalog import reason
from agent.text.strings import encodable, one_line

PRESS = "press-"  # begins the id of a button's press
NO_ACTION = "-"  # the data of a button that only shows a decision
_DECISION = re.compile(r"(approve|reject|edit|always allow) [A-Z0-9]{6}")
_COMMAND = re.compile(r"/(start|new|stop|pause|resume|status|approve|reject)(?:@\w+)?(?: (\S+))?", re.I)
_FILES = {  # with the name and type of one that states neither
    "document": ("file", "application/octet-stream"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
}
# What Telegram reports as a message though nobody said anything. Any other kind that is not read here gets an answer.
_SERVICE_MESSAGE = re.compile(
    r"pinned_message|message_auto_delete_timer_changed|chat_background_set|write_access_allowed|connected_website"
    r"|proximity_alert_triggered|forum_topic_\w+|checklist_tasks_\w+"
)


def read_update(raw: Json, prefix: str) -> Update | None:
    """None for what is no message: a group's, a pin, a press of a spent button."""
    if press := raw.get("callback_query"):
        return _read_press(press, prefix)
    message = as_object(raw.get("message") or raw.get("edited_message"))
    sender = _private_sender(message.get("from"), message.get("chat"))
    if not sender:
        return None
    try:
        update = _read_content(message, sender, prefix)
    except (LookupError, TypeError, ValueError, AttributeError):  # with no content, it is answered as unreadable
        update = _read_content({name: message[name] for name in ("message_id", "date")}, sender, prefix)
    if update is None:
        return None
    if "edited_message" in raw:
        return replace(update, id=f"{update.id}-{raw['update_id']}", kind="edit", target=update.id)
    return update


def _private_sender(user: object, chat: object) -> str:
    user, chat = as_object(user), as_object(chat)
    is_private = chat.get("type") == "private" and chat.get("id") == user.get("id") and not user.get("is_bot")
    return str(user["id"]) if is_private else ""


def _read_press(press: Json, prefix: str) -> Update | None:
    message, words = as_object(press.get("message")), str(press.get("data", ""))
    if not (sender := _private_sender(press.get("from"), message.get("chat"))):
        return None
    at = datetime.fromtimestamp(message.get("date", 0), UTC)
    target = f"{prefix}{message['message_id']}"
    return Update(
        f"{PRESS}{press['id']}", "decision", sender, sender, at, target, words * bool(_DECISION.fullmatch(words))
    )


def _read_content(message: Json, sender: str, prefix: str) -> Update | None:
    text, described = _text_of(message), _describe(message)
    voice = _file(message["voice"], "voice.ogg", "audio/ogg") if "voice" in message else None
    files = [_file(message[kind], *_FILES[kind]) for kind in _FILES if kind in message]
    if sizes := message.get("photo"):
        largest = max(sizes, key=lambda size: size.get("width", 0) * size.get("height", 0))
        files.append(_file(largest, f"photo-{message['message_id']}.jpg", "image/jpeg"))
    unsupported = not (text or described or voice or files)
    if unsupported and any(map(_SERVICE_MESSAGE.fullmatch, message)):
        return None
    replied_to = as_object(message.get("reply_to_message"))
    return Update(
        id=f"{prefix}{message['message_id']}",
        kind="message",
        sender=sender,
        room=sender,
        at=datetime.fromtimestamp(message.get("date", 0), UTC),
        target=f"{prefix}{replied_to['message_id']}" if replied_to else "",
        text=text or described,
        quote=as_object(message.get("quote")).get("text") or _text_of(replied_to),
        is_exact=not described,
        forwarded_from=_origin(message),
        files=tuple(files),
        voice=voice,
        album=str(message.get("media_group_id", "")),
        unreadable=reason("messengers.unsupported") if unsupported else None,
    )


def _file(described: Json, name: str, content_type: str) -> RemoteFile:
    return RemoteFile(
        reference=described["file_id"],
        name=encodable(described.get("file_name") or name),
        content_type=described.get("mime_type") or content_type,
        size=described.get("file_size") or 0,
    )


def _text_of(message: Json) -> str:
    """With the address of each link written out, and each quoted line marked."""
    text = encodable(message.get("text") or message.get("caption") or "")
    if command := _COMMAND.fullmatch(text.strip()):
        word = command[1].lower()
        return command[2] or "new" if word == "start" else f"{word} {command[2] or ''}".strip()
    units, insertions = text.encode("utf-16-le"), []
    for entity in message.get("entities") or message.get("caption_entities") or ():
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if entity["type"] == "text_link":
            insertions.append((end, f" ({encodable(entity['url'])})"))
        elif entity["type"] in ("blockquote", "expandable_blockquote"):
            line_starts = [at + 1 for at in range(start, end - 1) if units[2 * at : 2 * at + 2] == b"\n\0"]
            is_mid_line = start and units[2 * start - 2 : 2 * start] != b"\n\0"
            insertions += [(start, "\n> " if is_mid_line else "> "), *((at, "> ") for at in line_starts)]
        elif entity["type"] == "strikethrough":
            insertions += [(start, "~~"), (end, "~~")]
    for at, inserted in sorted(insertions, reverse=True):
        units = units[: 2 * at] + inserted.encode("utf-16-le") + units[2 * at :]
    return units.decode("utf-16-le", errors="replace")


def _describe(message: Json) -> str:
    """In words, what is neither text nor a file."""
    if place := message.get("location"):
        venue = as_object(message.get("venue"))
        return f"[Location: {place['latitude']}, {place['longitude']}] {venue.get('title', '')}".strip()
    if contact := message.get("contact"):
        return f"[Contact: {_name(contact)}, {contact.get('phone_number', '')}]"
    if "sticker" in message:
        return f"[Sticker: {message['sticker'].get('emoji', '')}]"
    return ""


def _origin(message: Json) -> str | None:
    """Whose words these are, if they are not the sender's."""
    if origin := message.get("forward_origin"):
        author = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
        return one_line(origin.get("sender_user_name") or _name(author), 100)
    if author := message.get("forward_from") or message.get("forward_from_chat") or message.get("via_bot"):
        return _name(author)
    return "" if message.keys() & {"forward_date", "contact", "venue"} else None


def _name(who: Json) -> str:
    return one_line(who.get("title") or f"{who.get('first_name', '')} {who.get('last_name', '')}", 100)
