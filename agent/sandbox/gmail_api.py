"""Gmail v1 over HTTP."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from agent.sandbox.gmail import SYSTEM_LABELS, Gmail
from agent.sandbox.message import Mail
from agent.sandbox.search import Search
from agent.sandbox.wire import Json, Refusal, Request, Route

DEFAULT_PAGE, MAX_PAGE, MAX_BATCH = 100, 500, 1000
MAX_MESSAGE_BYTES = 35 * 2**20
RAW_UNITS = 60  # The higher of the two figures reported for it.
NOT_FOUND = "Requested entity was not found."


class GmailApi:
    def __init__(self, gmail: Gmail) -> None:
        self._gmail = gmail
        self._minute, self._spent = 0, 0

    def routes(self) -> list[Route]:
        return [
            self._route("messages.list", "GET", "messages", 5, self._list),
            self._route(
                "messages.get", "GET", "messages/([^/]+)", 20, lambda request, id: _shown(request, self._mail(id))
            ),
            self._route("messages.modify", "POST", "messages/([^/]+)/modify", 5, self._modify),
            self._route("messages.batchModify", "POST", "messages/batchModify", 50, self._batch_modify),
            self._route("messages.send", "POST", "messages/send", 100, self._send),
            self._route("threads.get", "GET", "threads/([^/]+)", 40, self._thread),
            self._route("labels.list", "GET", "labels", 1, self._labels),
            self._route("labels.create", "POST", "labels", 5, self._create_label),
            self._route("labels.patch", "PATCH", "labels/([^/]+)", 5, self._rename_label),
            self._route("drafts.create", "POST", "drafts", 10, self._create_draft),
            self._route("drafts.create", "POST", "drafts", 10, self._upload_draft, "/upload"),
            self._route("drafts.list", "GET", "drafts", 5, self._drafts),
            self._route("drafts.send", "POST", "drafts/send", 100, self._send_draft),
            self._route("drafts.get", "GET", "drafts/([^/]+)", 20, self._get_draft),
            self._route("drafts.delete", "DELETE", "drafts/([^/]+)", 10, self._delete_draft),
            self._route("getProfile", "GET", "profile", 1, self._profile),
        ]

    def _route(
        self, name: str, method: str, path: str, units: int, work: Callable[..., Json | None], root: str = ""
    ) -> Route:
        def charged(request: Request, user: str, *ids: str) -> Json | None:
            if user not in ("me", self._gmail.account):
                raise Refusal(403, f"Delegation denied for {self._gmail.account}")
            self._charge(RAW_UNITS if request.param("format") == "raw" else units)
            return work(request, *ids)

        return Route(f"gmail.{name}", method, f"{root}/gmail/v1/users/([^/]+)/{path}", charged)

    def _charge(self, units: int) -> None:
        minute = int(self._gmail.clock().timestamp() // 60)
        spent = units + (self._spent if minute == self._minute else 0)
        if self._gmail.units_per_minute is not None and spent > self._gmail.units_per_minute:
            retry_at = datetime.fromtimestamp((minute + 1) * 60, UTC)
            raise Refusal(429, f"User-rate limit exceeded.  Retry after {retry_at:%Y-%m-%dT%H:%M:%S}.000Z")
        self._minute, self._spent = minute, spent
        self._gmail.units += units

    def _mail(self, id: str) -> Mail:
        if id not in self._gmail.by_id:
            raise Refusal(404, NOT_FOUND)
        return self._gmail.by_id[id]

    def _draft(self, id: str) -> Mail:
        if id not in self._gmail.by_draft:
            raise Refusal(404, NOT_FOUND)
        return self._gmail.by_draft[id]

    def _label_ids(self, ids: Iterable[str], barred: tuple[str, ...] = ()) -> set[str]:
        for id in ids:
            if id not in self._gmail.label_names or id in barred:
                raise Refusal(400, f"Invalid label: {id}", "invalidArgument")
        return set(ids)

    def _profile(self, request: Request) -> Json:
        gmail = self._gmail
        return {"emailAddress": gmail.account, "messagesTotal": len(gmail.by_id), "threadsTotal": len(gmail.threads)}

    def _list(self, request: Request) -> Json:
        wanted = self._label_ids(request.query.get("labelIds", []))
        everywhere = request.flag("includeSpamTrash") or bool(wanted & {"SPAM", "TRASH"})
        found = Search(self._gmail, request.param("q")).run(everywhere)
        return _page(request, "messages", (_ids(mail) for mail in found if wanted <= mail.label_ids))

    def _thread(self, request: Request, id: str) -> Json:
        if request.param("format") == "raw":
            raise Refusal(400, "A thread has no raw format", "invalidArgument")
        if not self._gmail.threads.get(id):
            raise Refusal(404, NOT_FOUND)
        return {"id": id, "messages": [_shown(request, mail) for mail in self._gmail.threads[id]]}

    def _modify(self, request: Request, id: str) -> Json:
        self._relabel([self._mail(id)], request.json())
        return _brief(self._mail(id))

    def _batch_modify(self, request: Request) -> None:
        body = request.json()
        if not 0 < len(body.get("ids", ())) <= MAX_BATCH:
            raise Refusal(400, f"Give between 1 and {MAX_BATCH} ids", "invalidArgument")
        self._relabel([self._gmail.by_id[id] for id in body["ids"] if id in self._gmail.by_id], body)

    def _relabel(self, mails: list[Mail], body: Json) -> None:
        add, remove = (
            self._label_ids(body.get(key, ()), ("SENT", "DRAFT")) for key in ("addLabelIds", "removeLabelIds")
        )
        if add & remove or not add | remove:
            raise Refusal(400, "Give labels to add or to remove, and none to both", "invalidArgument")
        for mail in mails:
            mail.label_ids = (mail.label_ids | add) - remove

    def _labels(self, request: Request) -> Json:
        return {"labels": [_label(id, name) for id, name in self._gmail.label_names.items()]}

    def _create_label(self, request: Request) -> Json:
        name = self._free_name(request)
        return _label(self._gmail.label_id(name), name)

    def _rename_label(self, request: Request, id: str) -> Json:
        if id not in self._gmail.label_names or id in SYSTEM_LABELS:
            raise Refusal(404, "Requested entity was not found.")
        self._gmail.label_names[id] = self._free_name(request)
        return _label(id, self._gmail.label_names[id])

    def _free_name(self, request: Request) -> str:
        name: str = request.json().get("name", "").strip()
        if not name or name.upper() in SYSTEM_LABELS:
            raise Refusal(400, "Invalid label name", "invalidArgument")
        if name.lower() in map(str.lower, self._gmail.label_names.values()):
            raise Refusal(409, "Label name exists or conflicts", "aborted")
        return name

    def _send(self, request: Request) -> Json:
        return _brief(self._gmail.send(*_message(request.json())))

    def _create_draft(self, request: Request) -> Json:
        id = self._gmail.save_draft(*_message(request.json().get("message", {})))
        return {"id": id, "message": _brief(self._draft(id))}

    def _upload_draft(self, request: Request) -> Json:
        """The JSON and then the mail itself, as the two parts of a multipart/related body."""
        boundary = re.fullmatch(r'multipart/related; *boundary="?([^"]+)"?', request.headers.get("content-type", ""))
        pieces = re.split(rb"(?:^|\r?\n)--" + re.escape(boundary[1].encode()), request.body) if boundary else []
        parts = [re.split(rb"\r?\n\r?\n", piece, maxsplit=1) for piece in pieces[1:-1]]
        if request.param("uploadType") != "multipart" or [len(part) for part in parts] != [2, 2]:
            raise Refusal(400, "Multipart content must have two parts", "badContent")
        (_, metadata), (headers, raw) = parts
        if b"content-type: message/" not in headers.lower():
            raise Refusal(400, "Media type is not supported. Valid media types: [message/*]", "badContent")
        message = replace(request, body=metadata).json().get("message", {})
        id = self._gmail.save_draft(*_message(message | {"raw": base64.urlsafe_b64encode(raw).decode()}))
        return {"id": id, "message": _brief(self._draft(id))}

    def _drafts(self, request: Request) -> Json:
        ids = {mail.id: id for id, mail in self._gmail.by_draft.items()}
        found = Search(self._gmail, request.param("q")).run(False)
        return _page(
            request, "drafts", ({"id": ids[mail.id], "message": _ids(mail)} for mail in found if mail.id in ids)
        )

    def _get_draft(self, request: Request, id: str) -> Json:
        return {"id": id, "message": _shown(request, self._draft(id))}

    def _send_draft(self, request: Request) -> Json:
        draft = self._draft(request.json().get("id", ""))
        sent = self._gmail.send(draft.raw, draft.thread_id)
        self._gmail.delete(draft.id)
        return _brief(sent)

    def _delete_draft(self, request: Request, id: str) -> None:
        self._gmail.delete(self._draft(id).id)


def _message(body: Json) -> tuple[bytes, str | None]:
    try:
        raw = base64.urlsafe_b64decode(body["raw"] + "==")
    except (KeyError, ValueError):
        raise Refusal(400, "'raw' must hold an RFC 822 message in base64url", "invalidArgument") from None
    if len(raw) > MAX_MESSAGE_BYTES:
        raise Refusal(413, "The message is too large")
    return raw, body.get("threadId")


def _page(request: Request, key: str, items: Iterable[Json]) -> Json:
    size, token = request.page_size(DEFAULT_PAGE, MAX_PAGE), request.param("pageToken", "0")
    if not token.isdecimal():
        raise Refusal(400, "Invalid pageToken", "invalidArgument")
    found = list(islice(items, int(token), int(token) + size + 1))
    page: Json = {"resultSizeEstimate": len(found)}
    if found:
        page[key] = found[:size]
    if len(found) > size:
        page["nextPageToken"] = str(int(token) + size)
    return page


def _label(id: str, name: str) -> Json:
    return {"id": id, "name": name, "type": "system" if id in SYSTEM_LABELS else "user"}


def _ids(mail: Mail) -> Json:
    return {"id": mail.id, "threadId": mail.thread_id}


def _brief(mail: Mail) -> Json:
    return _ids(mail) | ({"labelIds": sorted(mail.label_ids)} if mail.label_ids else {})


def _shown(request: Request, mail: Mail) -> Json:
    shown = _brief(mail) | {"internalDate": str(int(mail.at.timestamp() * 1000)), "sizeEstimate": len(mail.raw)}
    match request.param("format", "full"):
        case "minimal":
            return shown
        case "raw":
            return shown | {"raw": base64.urlsafe_b64encode(mail.raw).decode()}
        case "metadata":
            wanted = {name.lower() for name in request.query.get("metadataHeaders", [])}
            headers = [
                {"name": name, "value": value} for name, value in mail.fields if not wanted or name.lower() in wanted
            ]
            return shown | {"payload": {"headers": headers} if headers else {}}
    raise Refusal(400, "The sandbox serves the formats raw, metadata and minimal", "invalidArgument")
