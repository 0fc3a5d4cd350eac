"""Read a room's events. The server vouches for `sender`; an app may have put anything in `content`."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from agent.channels.messenger.http import Json, as_object
from agent.channels.messenger.service import Update
from agent.store.messengers import RemoteFile
from agent.text.catalog import reason
from agent.text.strings import encodable

ENCRYPTED = reason("messengers.encrypted")
TYPES = ["m.room.message", "m.room.encrypted", "m.reaction", "m.room.redaction", "m.sticker", "m.room.member"]
_REACTIONS = {"👍": "approve", "✅": "approve", "👎": "reject", "❌": "reject"}
_FILES = ("m.file", "m.image", "m.video", "m.audio")
_FORWARD_MARKS = {"m.forwarded", "com.famedly.app.forwarded"}  # few apps set one
_REPLY_FALLBACK = re.compile(r"(?:>[^\n]*\n)+\n?")


def read_event(event: Json, room: str) -> Update | None:
    content, kind = as_object(event.get("content")), event.get("type")
    relation = as_object(content.get("m.relates_to"))
    at = datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)
    update = Update(event["event_id"], "message", event["sender"], room, at)
    if kind == "m.room.redaction":
        return replace(update, kind="delete", target=_text(event.get("redacts") or content.get("redacts")))
    if not content:  # deleted since
        return None
    if kind == "m.room.encrypted":
        return replace(update, unreadable=ENCRYPTED)
    if kind == "m.reaction":
        word = _REACTIONS.get(_text(relation.get("key"))[:1])  # without its skin tone or variation selector
        return replace(update, kind="decision", target=_text(relation.get("event_id")), text=word) if word else None
    if kind == "m.sticker":
        return replace(update, text=f"[Sticker: {_text(content.get('body'))}]", is_exact=False)
    if kind != "m.room.message":
        return None
    if relation.get("rel_type") == "m.replace":
        edit = replace(update, kind="edit", target=_text(relation.get("event_id")))
        return _with_content(edit, as_object(content.get("m.new_content")))
    # In a thread, an app names the latest message whether or not the owner is replying to it.
    replied_to = {} if relation.get("is_falling_back") else as_object(relation.get("m.in_reply_to"))
    target = _text(replied_to.get("event_id") or relation.get("event_id"))
    return _with_content(replace(update, target=target), content)


def _with_content(update: Update, content: Json) -> Update | None:
    kind, body = content.get("msgtype"), _text(content.get("body"))
    if kind == "m.notice":  # by convention a robot's, and never answered
        return None
    if content.keys() & _FORWARD_MARKS:
        update = replace(update, forwarded_from="")
    if update.kind == "message" and update.target and body.startswith(("> <@", "> * <@")):
        quoted = _REPLY_FALLBACK.match(body)
        update, body = (replace(update, quote=quoted[0].strip()), body[quoted.end() :]) if quoted else (update, body)
    if kind in _FILES:
        return _with_file(update, content, body)
    if kind == "m.location":
        return replace(update, text=f"[Location: {_text(content.get('geo_uri'))}]", is_exact=False)
    if kind not in ("m.text", "m.emote"):
        return replace(update, unreadable=reason("messengers.unsupported"))
    return replace(update, text=body) if body.strip() else None


def _with_file(update: Update, content: Json, body: str) -> Update:
    if "url" not in content:
        return replace(update, unreadable=ENCRYPTED if "file" in content else reason("messengers.unsupported"))
    info, name = as_object(content.get("info")), _text(content.get("filename")) or body
    file = RemoteFile(
        reference=_text(content["url"]),
        name=name or "file",
        content_type=_text(info.get("mimetype")) or "application/octet-stream",
        size=info["size"] if isinstance(info.get("size"), int) else 0,
    )
    if content.keys() & {"org.matrix.msc3245.voice", "m.voice"}:
        return replace(update, voice=file)
    return replace(update, files=(file,), text="" if body == name else body)


def _text(value: object) -> str:
    return encodable(value) if isinstance(value, str) else ""
