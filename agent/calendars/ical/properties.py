"""Morrow's own properties on an iCalendar event: `morrow_grant` is `X-MORROW-GRANT`."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress

from icalendar import Component

from agent.calendars.ical.signing import Signer

SIGNATURE = "morrow_signature"
_PREFIX = "X-MORROW-"


def read_properties(component: Component) -> dict[str, str]:
    found = {}
    for name, value in component.items():
        if name.startswith(_PREFIX):
            with suppress(ValueError):  # one that an app has mangled counts as dropped
                found[name[2:].lower().replace("-", "_")] = b64decode(str(value), validate=True).decode()
    return found


def write_properties(component: Component, properties: Mapping[str, str]) -> None:
    """In base64, because servers and apps each escape commas and semicolons in their own way."""
    for name, value in properties.items():
        component.pop(key := f"X-{name.replace('_', '-')}", None)
        component.add(key, b64encode(value.encode(errors="replace")).decode())


class SignedProperties:
    """Binds the named properties to their event's id. On any other event, or once changed, they are not read."""

    def __init__(self, signer: Signer, names: frozenset[str]) -> None:
        self.signer = signer
        self._names = names

    def signed(self, event_id: str, properties: Mapping[str, str]) -> Mapping[str, str]:
        if self._names.isdisjoint(properties):
            return properties
        return {**properties, SIGNATURE: self.signer.sign(self._message(event_id, properties))}

    def verified(self, event_id: str, properties: Mapping[str, str]) -> dict[str, str]:
        signature = properties.get(SIGNATURE)
        valid = signature and self.signer.is_valid(self._message(event_id, properties), signature)
        hidden = {SIGNATURE} if valid else {SIGNATURE, *self._names}
        return {name: value for name, value in properties.items() if name not in hidden}

    def _message(self, event_id: str, properties: Mapping[str, str]) -> str:
        return json.dumps([event_id, sorted(item for item in properties.items() if item[0] in self._names)])
