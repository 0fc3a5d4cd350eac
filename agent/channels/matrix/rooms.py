"""Which rooms are private: those that nobody but Morrow and the owner is in, is invited to, or may read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.channels.matrix.client import MatrixClient, segment
from agent.channels.messenger.http import Json, as_object
from agent.core.errors import Rejected


@dataclass(frozen=True)
class Room:
    id: str
    is_private: bool = False
    has_owner: bool = False  # joined or invited
    is_encrypted: bool = False
    made_by_morrow: bool = False


class Rooms:
    def __init__(self, client: MatrixClient, owner: str) -> None:
        self._client = client
        self._owner = owner

    def look_at(self, room_id: str) -> Room:
        response = self._client.request("GET", f"client/v3/rooms/{segment(room_id)}/state")
        if response.status_code != 200:
            if isinstance(error := self._client.error(response), Rejected):  # Morrow is not in it
                return Room(room_id)
            raise error
        try:
            events: list[Json] = [as_object(each) for each in response.json()]
        except (ValueError, TypeError):
            raise self._client.error(response) from None
        state = {(each.get("type"), each.get("state_key")): as_object(each.get("content")) for each in events}
        members = {
            user
            for (kind, user), content in state.items()
            if kind == "m.room.member" and content.get("membership") in ("join", "invite")
        }
        me = self._client.user_id
        is_open = (
            state.get(("m.room.join_rules", ""), {}).get("join_rule") == "public"
            or state.get(("m.room.history_visibility", ""), {}).get("history_visibility") == "world_readable"
        )
        return Room(
            room_id,
            is_private=me in members and members <= {me, self._owner} and not is_open,
            has_owner=self._owner in members,
            is_encrypted=("m.room.encryption", "") in state,
            made_by_morrow=any(each.get("type") == "m.room.create" and each.get("sender") == me for each in events),
        )

    def private_room(self, wanted: Sequence[str]) -> str:
        rooms = map(self.look_at, wanted)
        return next((room.id for room in rooms if room.is_private and room.has_owner), "") or self.readable_room()

    def readable_room(self) -> str:
        """An unencrypted one. Apps encrypt the chats that they start, so if there is none Morrow starts it."""
        for room in map(self.look_at, self._client.call("GET", "joined_rooms").get("joined_rooms", [])):
            # A server that encrypts every room would encrypt the next one too.
            if room.is_private and room.has_owner and (room.made_by_morrow or not room.is_encrypted):
                return room.id
        new = {"preset": "trusted_private_chat", "is_direct": True, "name": "Morrow", "invite": [self._owner]}
        return str(self._client.call("POST", "createRoom", new)["room_id"])

    def accept_invitations(self, invited: Json) -> bool:
        """Only the owner's. True if it joined a room."""
        joined = False
        for room_id, room in invited.items():
            if any(map(self._is_owners_invitation, as_object(room.get("invite_state")).get("events", []))):
                with suppress(Rejected):  # it was taken back
                    self._client.call("POST", f"join/{segment(room_id)}", {})
                    joined = True
        return joined

    def _is_owners_invitation(self, event: Json) -> bool:
        return is_invitation(event, self._client.user_id) and event.get("sender") == self._owner


def is_invitation(event: Json, user_id: str) -> bool:
    is_about_user = event.get("type") == "m.room.member" and event.get("state_key") == user_id
    return is_about_user and as_object(event.get("content")).get("membership") == "invite"
