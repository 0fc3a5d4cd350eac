"""A Matrix account as a messenger. It syncs, so it needs no public address."""

import html
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from agent.channels.matrix.client import MatrixClient, segment
from agent.channels.matrix.events import ENCRYPTED, TYPES, read_event
from agent.channels.matrix.rooms import Rooms, is_invitation
from agent.channels.messenger.http import Json, as_object
from agent.channels.messenger.service import Batch, Update
from agent.core.errors import Outage, Rejected
from agent.core.log import log, log_and_continue
from agent.core.run import stable_key
from agent.store.messengers import Part, RemoteFile, Span
from agent.text.catalog import Reason, reason

# Kept on the server for each room: the time of the last message that Morrow received. It outlives a restore.
_RECEIVED = "app.morrow.received"
_PAGE = 100
_MOST_PAGES = 100
_TYPING_MILLISECONDS = 10_000
_MEDIA = re.compile(r"mxc://([\w.:\[\]-]+)/([\w-]+)", re.A)
_TAGS = {"bold": ("strong",), "italic": ("em",), "bold italic": ("strong", "em"), "code": ("code",)}


class MatrixAccount:
    label = "Matrix"
    keeps_updates_for: timedelta | None = None
    ignores_repeats_for = timedelta(hours=12)  # Synapse remembers a transaction's id for a day
    splits_messages = False
    previews_links = True
    button_hint: Reason | None = reason("messengers.react")

    def __init__(self, client: MatrixClient, owner: str, history_ends: Callable[[], datetime]) -> None:
        """The first sync brings each room's past. What was said before `history_ends` is left out."""
        self.owner = owner
        self.rooms = Rooms(client, owner)
        self._client = client
        self._history_ends = history_ends

    def whoami(self) -> str:
        return str(self._client.call("GET", "account/whoami").get("user_id", ""))

    def poll(self, cursor: str, wait: int) -> Batch:
        if self._client.user_id == self.owner:  # it would take its own messages for orders
            raise Outage(self.label, "Morrow is signed in as the owner", fix=reason("messengers.fix_own_account"))
        account, _, since = cursor.partition(" ")
        since = since if account == self._client.user_id else ""  # another account's would mean nothing
        query = {"filter": self._filter(), "set_presence": "offline"} | ({"since": since} if since else {})
        answer = self._client.call("GET", "sync", None, wait=wait, timeout=1000 * wait, **query)
        if "next_batch" not in answer:
            raise Outage(self.label, "its answer is no sync")
        rooms = as_object(answer.get("rooms"))
        joined = self.rooms.accept_invitations(as_object(rooms.get("invite")))
        updates = [
            update
            for room_id, room in as_object(rooms.get("join")).items()
            for update in self._read(room_id, room, since)
        ]
        if any(update.unreadable == ENCRYPTED for update in updates):
            with suppress(Rejected):  # the owner is still told why it cannot be read
                self.rooms.readable_room()
        return Batch(updates, f"{self._client.user_id} {answer['next_batch']}", has_more=joined)

    def confirm(self, batch: Batch) -> None:
        latest = {update.room: update for update in batch.updates if not update.was_confirmed}
        for room, update in latest.items():
            with suppress(Rejected):  # Morrow has been removed from the room since
                self._client.call("PUT", self._mark_path(room), {"until": round(1000 * update.at.timestamp())})

    def download(self, file: RemoteFile) -> bytes:
        if not (media := _MEDIA.fullmatch(file.reference)):
            raise Rejected("it is not on a homeserver")
        for route in ("client/v1/media", "media/v3"):  # the second is for servers from before Matrix 1.11
            path = f"{route}/download/{segment(media[1])}/{media[2]}"
            response = self._client.request("GET", path, stream=True, allow_redirects=True)
            if response.status_code == 200:
                return self._client.http.read_file(response)
            if not isinstance(error := self._client.error(response), Rejected):
                break
        raise error

    def private_room(self, wanted: Sequence[str]) -> str:
        return self.rooms.private_room(wanted)

    def send(self, part: Part, key: str, content: bytes) -> str:
        body = self._uploaded(part, content) if part.file else _text_content(part)
        body["m.mentions"] = {}  # or "@room" in the text would ring
        if part.reply_to:
            body["m.relates_to"] = {"m.in_reply_to": {"event_id": part.reply_to}}
        event_id = self._put(part.room, "m.room.message", key, body)
        for emoji in ("👍", "👎") if part.buttons else ():
            with suppress(Outage, Rejected):  # it only saves the owner looking for the emoji
                self._react(part.room, event_id, emoji)
        return event_id

    def show_typing(self, room: str, is_typing: bool) -> None:
        path = f"rooms/{segment(room)}/typing/{segment(self._client.user_id)}"
        self._client.call("PUT", path, {"typing": is_typing} | ({"timeout": _TYPING_MILLISECONDS} if is_typing else {}))

    def show_verdict(self, room: str, remote_id: str, verdict: str) -> None:
        self._react(room, remote_id, verdict)

    def _filter(self) -> str:
        nothing = {"not_types": ["*"]}
        timeline = {"limit": _PAGE, "types": TYPES, "senders": [self.owner]}
        room = {"timeline": timeline, "state": nothing, "ephemeral": nothing, "account_data": nothing}
        return json.dumps({"presence": nothing, "account_data": nothing, "room": room})

    def _read(self, room_id: str, room: Json, since: str) -> list[Update]:
        timeline = as_object(room.get("timeline"))
        events = timeline.get("events", [])
        if since and timeline.get("limited") and timeline.get("prev_batch"):
            events = self._gap(room_id, timeline["prev_batch"], since) + events
        updates: list[Update] = []
        for event in events:
            if is_invitation(event, self._client.user_id):  # what came before was not said to Morrow
                updates.clear()
            with log_and_continue("reading an event from Matrix"):  # with no sender or id, it cannot be answered
                if event["sender"] == self.owner and (update := read_event(event, room_id)):
                    updates.append(update)
        if not since:
            updates = [update for update in updates if update.at >= self._history_ends()]
        if updates and not self.rooms.look_at(room_id).is_private:
            # No answer: in a group, the owner is talking to other people.
            log.info("messages in a Matrix room that is not private are not read", count=len(updates))
            return []
        until = self._received_until(room_id) if updates else 0
        return [replace(each, was_confirmed=round(1000 * each.at.timestamp()) <= until) for each in updates]

    def _received_until(self, room_id: str) -> int:
        """Asked for apart from the sync, which a server may answer from its cache."""
        try:
            return int(self._client.call("GET", self._mark_path(room_id)).get("until", 0))
        except Rejected:  # there is no mark yet
            return 0

    def _mark_path(self, room_id: str) -> str:
        return f"user/{segment(self._client.user_id)}/rooms/{segment(room_id)}/account_data/{_RECEIVED}"

    def _gap(self, room_id: str, start: str, since: str) -> list[Json]:
        """A sync gives only a room's latest events. These are the ones before them, oldest first."""
        events: list[Json] = []
        wanted = json.dumps({"types": TYPES, "senders": [self.owner]})
        for _ in range(_MOST_PAGES):
            query: Json = {"from": start, "to": since, "dir": "b", "limit": _PAGE, "filter": wanted}
            page = self._client.call("GET", f"rooms/{segment(room_id)}/messages", **query)
            events += page.get("chunk", [])
            if page.get("end", start) == start:
                break
            start = page["end"]
        else:
            log.warning("the oldest messages of a Matrix backlog were not read", read=len(events))
        return events[::-1]

    def _uploaded(self, part: Part, content: bytes) -> Json:
        assert part.file
        file = part.file
        response = self._client.request(
            "POST", "media/v3/upload", content_type=file.content_type, params={"filename": file.name}, data=content
        )
        return {
            "msgtype": "m.image" if file.is_picture else "m.file",
            "body": file.name,
            "filename": file.name,
            "url": self._client.json(response)["content_uri"],
            "info": {"mimetype": file.content_type, "size": len(content)},
        }

    def _react(self, room: str, event_id: str, emoji: str) -> None:
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}
        self._put(room, "m.reaction", stable_key(event_id, emoji), {"m.relates_to": relation})

    def _put(self, room: str, kind: str, key: str, content: Json) -> str:
        return str(self._client.call("PUT", f"rooms/{segment(room)}/send/{kind}/{segment(key)}", content)["event_id"])


def _text_content(part: Part) -> Json:
    content: Json = {"msgtype": "m.text", "body": part.text}
    if any(style != "plain" for _, style in part.spans):
        content |= {"format": "org.matrix.custom.html", "formatted_body": "".join(map(_html, part.spans))}
    return content


def _html(span: Span) -> str:
    text, style = html.escape(span[0], quote=False), span[1]
    if style == "block":
        return f"<pre><code>{text}</code></pre>"
    text = re.sub(r"(?<=[\n ]) ", "\xa0", text).replace("\n", "<br>")
    for tag in _TAGS.get(style, ()):
        text = f"<{tag}>{text}</{tag}>"
    return text
