"""Telegram's Bot API under /telegram, with the people who write to the bot. It follows the API's reference."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from agent.sandbox.wire import Clock, Json, Refusal, Request, Response, Route

_KEPT = timedelta(hours=24)
_LONGEST_TEXT = 4096
_MOST_ENTITIES = 100
_LARGEST_DOWNLOAD, _LARGEST_PHOTO, _LARGEST_UPLOAD = (megabytes * 2**20 for megabytes in (20, 10, 50))
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "blockquote"}
_SENDING = {"chat_id", "reply_parameters", "reply_markup"}
_FIELDS = {  # the real service ignores any other, which hides a misspelling
    "getMe": set(),
    "getWebhookInfo": set(),
    "deleteWebhook": {"drop_pending_updates"},
    "getUpdates": {"offset", "limit", "timeout", "allowed_updates"},
    "getChat": {"chat_id"},
    "getFile": {"file_id"},
    "sendMessage": {*_SENDING, "text", "entities", "link_preview_options"},
    "sendPhoto": {*_SENDING, "photo"},
    "sendDocument": {*_SENDING, "document"},
    "sendChatAction": {"chat_id", "action"},
    "answerCallbackQuery": {"callback_query_id", "text"},
    "editMessageReplyMarkup": {"chat_id", "message_id", "reply_markup"},
}


@dataclass
class BotMessage:
    id: int
    chat: int
    text: str = ""
    entities: list[Json] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)  # each label's data
    reply_to: int | None = None
    previews_links: bool = False
    file: tuple[str, str, bytes] | None = None  # "photo" or "document", its name, its content


class Telegram:
    token = "123456:sandbox-telegram-dummy"
    owner = 700100
    username = "morrow_sandbox_bot"

    def __init__(self, clock: Clock, root_url: Callable[[], str]) -> None:
        self.sent: list[BotMessage] = []
        self.typing = 0  # how often the sign was shown
        self.answered_presses: list[str] = []
        self.webhook = ""
        self.blocked = False
        self.started = {self.owner}  # a bot cannot write first
        self.next_update_id = 9000
        self.files: dict[str, bytes] = {}
        self._clock, self._root_url = clock, root_url
        self._messages: dict[int, Json] = {}
        self._updates: list[tuple[datetime, Json]] = []
        self._message_ids = count(1)
        self._polls = 0
        self._changed = threading.Condition()

    def settings(self) -> Json:
        return {"token": self.token, "owner": self.owner, "api_url": f"{self._root_url()}/telegram"}

    @property
    def unconfirmed(self) -> int:
        return len(self._updates)

    def write(self, text: str = "", *, sender: int = owner, reply_to: int | None = None, **fields: object) -> int:
        """A user's message to the bot. `fields` are the API's own, such as `forward_origin` or `chat`."""
        with self._changed:
            message: Json = self._new_message(sender, {"id": sender, "is_bot": False, "first_name": "Olive"}) | fields
            if text:
                message["caption" if fields.keys() & {"photo", "document", "voice"} else "text"] = text
            if reply_to:
                message["reply_to_message"] = self._messages[reply_to]
            self._messages[message["message_id"]] = message
            self.started.add(sender)
            self._queue("message", message)
        return int(message["message_id"])

    def upload(self, content: bytes, **fields: object) -> Json:
        """What stands in a message for a file, such as `document=upload(b"…", file_name="a.txt")`."""
        file_id = f"file{len(self.files)}"
        self.files[file_id] = content
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content), **fields}

    def edit(self, message_id: int, text: str) -> None:
        message = self._messages[message_id]
        changes = {"caption" if "caption" in message else "text": text, "edit_date": int(self._clock().timestamp())}
        self._messages[message_id] = message | changes
        self._queue("edited_message", message | changes)

    def press(self, message: BotMessage, label: str, *, sender: int = owner) -> None:
        press = {"id": str(self.next_update_id), "from": {"id": sender, "is_bot": False, "first_name": "Olive"}}
        self._queue("callback_query", press | {"message": self._messages[message.id], "data": message.buttons[label]})

    def routes(self) -> list[Route]:
        calls = [Route(f"telegram.{n}", "POST", f"/telegram/bot([^/]*)/{n}", partial(self._call, n)) for n in _FIELDS]
        return [*calls, Route("telegram.download", "GET", "/telegram/file/bot([^/]*)/files/(.+)", self._download)]

    def _queue(self, kind: str, content: Json) -> None:
        with self._changed:
            self._updates.append((self._clock(), {"update_id": self.next_update_id, kind: content}))
            self.next_update_id += 1
            self._changed.notify_all()

    def _new_message(self, chat: int, author: Json) -> Json:
        date, chat_fields = int(self._clock().timestamp()), {"id": chat, "type": "private"}
        return {"message_id": next(self._message_ids), "date": date, "chat": chat_fields, "from": author}

    def _call(self, method: str, request: Request, token: str) -> Json:
        if token != self.token:
            raise Refusal(401, "Unauthorized")
        fields = request.form() if method in ("sendPhoto", "sendDocument") else request.json()
        if unknown := fields.keys() - _FIELDS[method]:
            raise _bad(f"{min(unknown)} is not a parameter of {method}")
        with self._changed:
            if "chat_id" in _FIELDS[method]:
                self._check_chat(int(fields.get("chat_id", 0)))
            return {"ok": True, "result": self._result(method, fields, request)}

    def _result(self, method: str, fields: Json, request: Request) -> object:
        match method:
            case "getMe":
                return self._bot()
            case "getWebhookInfo":
                return {"url": self.webhook, "pending_update_count": self.unconfirmed}
            case "getUpdates":
                return self._get_updates(fields, request)
            case "getChat":
                return {"id": fields["chat_id"], "type": "private"}
            case "getFile":
                return self._get_file(fields.get("file_id", ""))
            case "sendMessage" | "sendPhoto" | "sendDocument":
                return self._send(fields)
            case "deleteWebhook":
                self.webhook = ""
            case "sendChatAction":
                self.typing += fields.get("action") == "typing"
            case "answerCallbackQuery":
                self.answered_presses.append(fields["callback_query_id"])
            case "editMessageReplyMarkup":
                self._edit_buttons(fields)
        return True

    def _bot(self) -> Json:
        return {"id": int(self.token.partition(":")[0]), "is_bot": True, "username": self.username}

    def _check_chat(self, chat: int) -> None:
        if chat not in self.started:
            raise _bad("chat not found")
        if self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")

    def _get_updates(self, fields: Json, request: Request) -> list[Json]:
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        offset, oldest = fields.get("offset", 0), self._clock() - _KEPT
        self._updates = [(at, each) for at, each in self._updates if each["update_id"] >= offset and at > oldest]
        self._polls += 1
        mine, deadline = self._polls, time.monotonic() + min(fields.get("timeout", 0), 50)
        self._changed.notify_all()
        while not self._updates and time.monotonic() < deadline and not request.abandoned():
            self._changed.wait(0.2)
            if self._polls != mine:  # the newcomer takes over
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return [update for _, update in self._updates[: max(1, min(fields.get("limit", 100), 100))]]

    def _get_file(self, file_id: str) -> Json:
        if file_id not in self.files:
            raise _bad("invalid file_id")
        if len(self.files[file_id]) > _LARGEST_DOWNLOAD:
            raise _bad("file is too big")
        return {"file_id": file_id, "file_path": f"files/{file_id}"}

    def _download(self, request: Request, token: str, file_id: str) -> Response:
        if token != self.token or file_id not in self.files:
            raise Refusal(404, "Not Found")
        return Response(200, self.files[file_id])

    def _send(self, fields: Json) -> Json:
        reply = _as_json(fields.get("reply_parameters"))
        if reply and reply["message_id"] not in self._messages and not reply.get("allow_sending_without_reply"):
            raise _bad("message to be replied not found")
        sent = BotMessage(0, int(fields["chat_id"]), buttons=_buttons(fields), reply_to=reply.get("message_id"))
        if kind := next(iter(fields.keys() & {"photo", "document"}), None):
            sent.file = (kind, *_checked_file(kind, fields[kind]))
        else:
            sent.text, sent.entities = _checked_text(fields.get("text", ""), fields.get("entities", []))
            sent.previews_links = not fields.get("link_preview_options", {}).get("is_disabled")
        message: Json = self._new_message(sent.chat, self._bot()) | ({"text": sent.text} if sent.text else {})
        sent.id = message["message_id"]
        self._messages[sent.id] = message
        self.sent.append(sent)
        return message

    def _edit_buttons(self, fields: Json) -> None:
        message = next((each for each in self.sent if each.id == fields.get("message_id")), None)
        if message is None:
            raise _bad("message to edit not found")
        if message.buttons == _buttons(fields):
            raise _bad("message is not modified")
        message.buttons = _buttons(fields)


def _bad(why: str) -> Refusal:
    return Refusal(400, f"Bad Request: {why}")


def _as_json(value: str | Json | None) -> Json:
    """In a form, an object is written as JSON."""
    return dict(json.loads(value)) if isinstance(value, str) else value or {}


def _buttons(fields: Json) -> dict[str, str]:
    keys = [key for row in _as_json(fields.get("reply_markup")).get("inline_keyboard", []) for key in row]
    if not all(key.get("text") and 0 < len(key.get("callback_data", "").encode()) <= 64 for key in keys):
        raise _bad("BUTTON_DATA_INVALID")
    return {key["text"]: key["callback_data"] for key in keys}


def _checked_text(text: str, entities: list[Json]) -> tuple[str, list[Json]]:
    units = text.encode("utf-16-le")
    if not text.strip():
        raise _bad("message text is empty")
    if len(units) > 2 * _LONGEST_TEXT:
        raise _bad("message is too long")
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        if entity["type"] not in _STYLES or not 0 <= start < end <= len(units):
            raise _bad("can't parse entities")
        try:
            units[start:end].decode("utf-16-le")
        except UnicodeDecodeError:
            raise _bad("entity begins or ends in the middle of a UTF-16 symbol") from None
    return text, entities[:_MOST_ENTITIES]


def _checked_file(kind: str, file: tuple[str, bytes]) -> tuple[str, bytes]:
    content = file[1]
    if not content:
        raise _bad("file must be non-empty")
    if len(content) > _LARGEST_UPLOAD:
        raise Refusal(413, "Request Entity Too Large")
    if kind == "photo" and (len(content) > _LARGEST_PHOTO or not content.startswith(_PICTURES)):
        raise _bad("IMAGE_PROCESS_FAILED")
    return file
