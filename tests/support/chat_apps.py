"""The owner's end of Telegram and of Matrix, with the same few methods, in a World."""

import secrets
from urllib.parse import quote

import requests


class ChatApp:
    def write(self, text, after=None):
        """For the channel contract: the message is in the home when this returns."""
        self.say(text)
        self.world.services.receiver(self.name).receive()
        return self.world.services.channels[self.name].unhandled(self.world.now)[-1]


class OnTelegram(ChatApp):
    name = "telegram"

    def __init__(self, world):
        self.world, self.server = world, world.sandbox.telegram
        world.configure(telegram=self.server.settings(), owner={"channel": self.name}).boot()

    def say(self, text, reply_to=None):
        return self.server.write(text, reply_to=reply_to)

    def edit(self, message, text):
        self.server.edit(message, text)

    def send_file(self, name, content, caption=""):
        self.server.write(caption, document=self.server.upload(content, file_name=name, mime_type="text/plain"))

    def send_voice(self, content):
        self.server.write(voice=self.server.upload(content, mime_type="audio/ogg"))

    def stranger_says(self, text):
        self.server.write(text, sender=666)

    def approve_latest(self):
        self.server.press([each for each in self.server.sent if each.buttons][-1], "Approve")

    def received(self):
        return [each.text for each in self.server.sent if each.text]

    def latest_received(self):
        return self.server.sent[-1].id

    def files(self):
        return [each.file for each in self.server.sent if each.file]

    def verdicts(self):
        return [label for each in self.server.sent for label, data in each.buttons.items() if data == "-"]

    def sees_typing(self):
        return self.server.typing > 0


class MatrixUser:
    """An app, signed in. It avoids `Session.request`, so the crash harness ignores its calls."""

    def __init__(self, url, user_id, token):
        self.url, self.id, self._token = url, user_id, token

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self._token}"} | options.pop("headers", {})
        request = requests.Request(method, f"{self.url}/_matrix/{path}", headers, **options).prepare()
        with requests.Session() as session:
            response = session.send(request, timeout=60)
        assert response.ok, response.text
        return response

    def call(self, method, path, body=None, **query):
        return self.request(method, f"client/v3/{path}", json=body, params=query).json()

    def create_room(self, *invited, **options):
        return self.call("POST", "createRoom", {"preset": "trusted_private_chat", "invite": invited, **options})[
            "room_id"
        ]

    def send(self, room, content, kind="m.room.message"):
        return self.call("PUT", f"rooms/{quote(room)}/send/{kind}/{secrets.token_hex(8)}", content)["event_id"]

    def say(self, room, text, **content):
        return self.send(room, {"msgtype": "m.text", "body": text, **content})

    def invitations(self):
        return list(self.sync().get("invite", {}))

    def sync(self):
        # A filter of its own each time, or Synapse answers from its cache.
        return self.call("GET", "sync", filter=f'{{"event_fields_{secrets.token_hex(4)}": 1}}').get("rooms", {})

    def events(self, room, kind="m.room.message"):
        """Other people's, oldest first."""
        found = self.call("GET", f"rooms/{quote(room)}/messages", dir="b", limit=1000)["chunk"]
        return [each for each in reversed(found) if each["type"] == kind and each["sender"] != self.id]


class OnMatrix(ChatApp):
    name = "matrix"

    def __init__(self, world, synapse):
        self.world, self.synapse = world, synapse
        self.user, self.morrow = synapse.new_user("owner"), synapse.new_user("morrow")
        self.room = self.user.create_room(self.morrow.id)
        world.configure(matrix=synapse.settings(self.morrow, self.user), owner={"channel": self.name}).boot()

    def say(self, text, reply_to=None):
        relation = {"m.relates_to": {"m.in_reply_to": {"event_id": reply_to}}} if reply_to else {}
        return self.user.say(self.room, text, **relation)

    def edit(self, message, text):
        new = {"m.new_content": {"msgtype": "m.text", "body": text}}
        self.user.say(self.room, f"* {text}", **new, **{"m.relates_to": {"rel_type": "m.replace", "event_id": message}})

    def send_file(self, name, content, caption="", **extra):
        upload = self.user.request("POST", "media/v3/upload", data=content, headers={"Content-Type": "text/plain"})
        file = {"msgtype": "m.file", "body": caption or name, "filename": name, "url": upload.json()["content_uri"]}
        self.user.send(self.room, file | extra)

    def send_voice(self, content):
        voice = {"org.matrix.msc3245.voice": {}, "info": {"mimetype": "audio/ogg"}}
        self.send_file("Voice message", content, msgtype="m.audio", **voice)

    def stranger_says(self, text):
        stranger = self.synapse.new_user("stranger")
        stranger.call("PUT", f"profile/{stranger.id}/displayname", {"displayname": self.user.id})
        room = stranger.create_room(self.morrow.id)
        self.morrow.call("POST", f"join/{room}", {})  # even in a room that Morrow's account is already in
        stranger.say(room, text)

    def approve_latest(self):
        relation = {"rel_type": "m.annotation", "event_id": self._request(), "key": "👍️"}
        self.user.send(self.room, {"m.relates_to": relation}, "m.reaction")

    def _request(self):
        return [each for each in self.user.events(self.room) if "👍" in each["content"]["body"]][-1]["event_id"]

    def contents(self):
        return [each["content"] for each in self.user.events(self.room)]

    def received(self):
        return [each["body"] for each in self.contents() if each["msgtype"] == "m.text"]

    def latest_received(self):
        return self.user.events(self.room)[-1]["event_id"]

    def files(self):
        def download(url):
            return self.user.request("GET", f"client/v1/media/download/{url.removeprefix('mxc://')}").content

        kinds = {"m.image": "photo", "m.file": "document"}
        return [(kinds[it["msgtype"]], it["body"], download(it["url"])) for it in self.contents() if "url" in it]

    def verdicts(self):
        keys = (each["content"]["m.relates_to"]["key"] for each in self.user.events(self.room, "m.reaction"))
        return [key for key in keys if key not in "👍👎"]

    def sees_typing(self):
        events = self.user.sync()["join"][self.room]["ephemeral"]["events"]
        return any(self.morrow.id in each["content"].get("user_ids", ()) for each in events)
