"""A Telegram bot as a messenger. It polls, so it needs no public address."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import requests

from agent.channels.messenger.http import Http, Json, as_object, json_of
from agent.channels.messenger.service import Batch, RivalPoller
from agent.channels.messenger.styled import utf16_length
from agent.channels.telegram.updates import NO_ACTION, PRESS, read_update
from agent.core.errors import Outage, Rejected, SignedOut
from agent.core.log import log_and_continue
from agent.core.settings.messengers import Telegram
from agent.store.messengers import Part, RemoteFile, Span
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

_PAGE = 100
_KINDS = ["message", "edited_message", "callback_query"]
_LARGEST_PHOTO = 10 * 2**20
_ENTITIES = {"plain": (), "bold italic": ("bold", "italic"), "block": ("pre",)}  # the other styles keep their names


class TelegramBot:
    label = "Telegram"
    keeps_updates_for: timedelta | None = timedelta(hours=24)
    ignores_repeats_for = timedelta(0)
    splits_messages = True
    previews_links = False
    button_hint: Reason | None = None

    def __init__(self, settings: Telegram) -> None:
        self.owner = str(settings.owner)
        self._token = settings.token
        self._url = settings.api_url.rstrip("/")
        self._http = Http(self.label, settings.timeout_seconds)
        # Another bot's message ids begin again at 1.
        self._prefix = f"{self._token.partition(':')[0] if ':' in self._token else 'bot'}-"

    def whoami(self) -> str:
        return f"@{as_object(self._call('getMe')).get('username', '')}"

    def has_webhook(self) -> bool:
        return bool(as_object(self._call("getWebhookInfo")).get("url"))

    def delete_webhook(self) -> None:
        self._call("deleteWebhook")

    def check_chat(self) -> None:
        """Raises Outage unless the owner has started the bot."""
        self._call("getChat", chat_id=int(self.owner))

    def poll(self, cursor: str, wait: int) -> Batch:
        """With no offset. A stored one could hide new updates, whose ids start afresh after a silent week."""
        found = self._call("getUpdates", wait=wait, timeout=wait, limit=_PAGE, allowed_updates=_KINDS)
        updates = []
        for raw in found:
            with log_and_continue("reading an update from Telegram"):  # with no sender or id, it cannot be answered
                if update := read_update(raw, self._prefix):
                    updates.append(update)
        receipt = str(found[-1]["update_id"] + 1) if found else ""
        return Batch(updates, receipt=receipt, has_more=len(found) >= _PAGE)

    def confirm(self, batch: Batch) -> None:
        if batch.receipt:
            self._call("getUpdates", offset=int(batch.receipt), timeout=0, limit=1)
        for update in batch.updates:
            if update.id.startswith(PRESS) and update.sender == self.owner:
                with suppress(Outage, Rejected):  # it only stops the button's spinner
                    self._call("answerCallbackQuery", callback_query_id=update.id.removeprefix(PRESS))

    def download(self, file: RemoteFile) -> bytes:
        path = as_object(self._call("getFile", file_id=file.reference)).get("file_path")
        if not path:
            raise Rejected("Telegram no longer has it")
        response = self._http.request("GET", f"{self._url}/file/bot{self._token}/{path}", stream=True)
        if response.status_code != 200:
            response.close()
            raise self._http.outage(response.status_code)
        return self._http.read_file(response)

    def private_room(self, wanted: Sequence[str]) -> str:
        self.whoami()
        return self.owner

    def send(self, part: Part, key: str, content: bytes) -> str:
        fields: Json = {"chat_id": int(part.room)}
        if part.reply_to.startswith(self._prefix):
            message_id = int(part.reply_to.removeprefix(self._prefix))
            fields["reply_parameters"] = {"message_id": message_id, "allow_sending_without_reply": True}
        if part.buttons:
            keys = [{"text": button.label, "callback_data": button.words} for button in part.buttons]
            fields["reply_markup"] = {"inline_keyboard": [row for row in (keys[:3], keys[3:]) if row]}
        sent = self._send_file(part, content, fields) if part.file else self._send_text(part, fields)
        return f"{self._prefix}{sent['message_id']}"

    def show_typing(self, room: str, is_typing: bool) -> None:
        if is_typing:  # the next message ends it
            self._call("sendChatAction", chat_id=int(room), action="typing")

    def show_verdict(self, room: str, remote_id: str, verdict: str) -> None:
        if remote_id.startswith(self._prefix):
            markup = {"inline_keyboard": [[{"text": verdict, "callback_data": NO_ACTION}]]}
            message_id = int(remote_id.removeprefix(self._prefix))
            self._call("editMessageReplyMarkup", chat_id=int(room), message_id=message_id, reply_markup=markup)

    def _send_text(self, part: Part, fields: Json) -> Any:
        fields = fields | {"text": part.text, "link_preview_options": {"is_disabled": True}}
        if entities := _entities(part.spans):
            with suppress(Rejected):  # it goes without its styles
                return self._call("sendMessage", entities=entities, **fields)
        return self._call("sendMessage", **fields)

    def _send_file(self, part: Part, content: bytes, fields: Json) -> Any:
        assert part.file
        upload = (part.file.name, content, part.file.content_type)
        if part.file.is_picture and len(content) <= _LARGEST_PHOTO:
            with suppress(Rejected):  # a photo may not be very long or very large, but a document may
                return self._call("sendPhoto", files={"photo": upload}, **fields)
        return self._call("sendDocument", files={"document": upload}, **fields)

    def _call(self, method: str, *, wait: int = 0, files: Json | None = None, **fields: Any) -> Any:
        url = f"{self._url}/bot{self._token}/{method}"
        if files:
            form = {name: json.dumps(value) for name, value in fields.items()}
            response = self._http.request("POST", url, data=form, files=files)
        else:
            response = self._http.request("POST", url, wait=wait, json=fields)
        answer = json_of(response)
        if response.status_code == 200 and answer.get("ok") and "result" in answer:
            return answer["result"]
        if response.status_code == 404 and method not in ("getMe", "getUpdates"):  # a server that lacks the method
            raise Rejected(f"{method} is not served")
        raise self._error(response, answer)

    def _error(self, response: requests.Response, answer: Json) -> Exception:
        status, why = response.status_code, one_line(str(answer.get("description", "")))
        if status in (401, 404):  # the second is its answer to a token of the wrong shape
            return SignedOut(self.label, "the token is refused", fix=reason("messengers.fix_telegram_token"))
        if status == 409 and "webhook" in why.lower():
            return Outage(self.label, "the bot has a webhook", fix=reason("messengers.fix_telegram_webhook"))
        if status == 409:
            return RivalPoller(self.label, "another program polls this bot", fix=reason("messengers.fix_rival"))
        if why and (status == 403 or "chat not found" in why.lower()):
            return Outage(self.label, why, fix=reason("messengers.fix_telegram_blocked"))
        if status == 413 or (status == 400 and why):
            return Rejected(why or "it is too large")
        return self._http.outage(status, as_object(answer.get("parameters")).get("retry_after"))


def _entities(spans: Sequence[Span]) -> list[Json]:
    """Styles beside the text, not markup in it, so that no character can be misread."""
    entities, offset = [], 0
    for text, style in spans:
        length = utf16_length(text)
        if text.strip():
            entities += [{"type": kind, "offset": offset, "length": length} for kind in _ENTITIES.get(style, (style,))]
        offset += length
    return entities
