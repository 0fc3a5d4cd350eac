"""A real CalDAV server for the tests, on loopback, and a second client that plays the owner's phone."""

import subprocess
import sys
import uuid
from datetime import UTC, timedelta

import icalendar
import requests

from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

USERNAME, PASSWORD = "owner@example.com", "caldav-pass-8841"


class RadicaleServer:
    """`with RadicaleServer(folder) as server`. Give `tls=(certificate, key)` for https."""

    def __init__(self, folder, tls=None):
        self.folder, self.tls, self.port = folder, tls, free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.username, self.password = USERNAME, PASSWORD

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "users").write_text(f"{USERNAME}:{PASSWORD}\n")
        options = {
            "server-hosts": f"127.0.0.1:{self.port}",
            "storage-filesystem-folder": self.folder / "data",
            "auth-type": "htpasswd",
            "auth-htpasswd-filename": self.folder / "users",
            "auth-htpasswd-encryption": "plain",
            "auth-delay": 0,
        }
        if self.tls:
            options |= {"server-ssl": True, "server-certificate": self.tls[0], "server-key": self.tls[1]}
        command = [sys.executable, "-m", "radicale", "--config", "", *(f"--{k}={v}" for k, v in options.items())]
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(lambda: "server ready" in (self.folder / "log").read_text(), "Radicale to start")
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def new_calendar(self):
        client = CalDavClient(f"{self.url}/{USERNAME}/{uuid.uuid4().hex}/")
        client.request("MKCALENDAR", "")
        return client


class CalDavClient:
    """Shares no code with Morrow's. An event is named by its UID."""

    def __init__(self, url, username=USERNAME, password=PASSWORD):
        self.url, self.auth = url, (username, password)
        self.settings = {"url": url, "username": username, "password": password}  # for [caldav]

    def request(self, method, name, body=b""):
        answer = requests.request(
            method,
            self.url + name,
            data=body,
            auth=self.auth,
            headers={"Content-Type": "text/calendar"} if body else {},
            timeout=30,
        )
        answer.raise_for_status()
        return answer.content

    def add(self, title, start, description="", uid=None, minutes=5, **properties):
        uid = uid or str(uuid.uuid4()).upper()
        event = icalendar.Event()
        fields = {"uid": uid, "summary": title, "dtstart": start, "dtend": start + timedelta(minutes=minutes)}
        for name, value in (fields | ({"description": description} if description else {}) | properties).items():
            event.add(name, icalendar.vRecur.from_ical(value) if name == "rrule" else value)
        document = icalendar.Calendar(version="2.0", prodid="-//Example//Phone//EN")
        document.add_component(event)
        self.save(uid, document)
        return uid

    def load(self, uid):
        return icalendar.Calendar.from_ical(self.request("GET", f"{uid}.ics"))

    def save(self, uid, document):
        self.request("PUT", f"{uid}.ics", document.to_ical())

    def get(self, uid):
        return self.load(uid).events[0]

    def events(self):
        return icalendar.Calendar.from_ical(self.request("GET", "")).events

    def edit(self, uid, start=None, drop_properties=False, **properties):
        """`drop_properties` saves it as an app does that keeps nothing it does not know."""
        document = self.load(uid)
        event = document.events[0]
        if start:
            properties |= {"dtstart": start, "dtend": start + event.duration}
        for name in [name for name in event if drop_properties and name.startswith("X-")]:
            del event[name]
        for name, value in properties.items():
            event.pop(name, None)
            event.add(name, icalendar.vRecur.from_ical(value) if name == "rrule" else value)
        self.save(uid, document)

    def move_instance(self, uid, original, start):
        document = self.load(uid)
        series, instance = document.events[0], icalendar.Event()
        fields = {"uid": uid, "summary": series["summary"], "description": series.get("description", "")}
        times = {"recurrence-id": original, "dtstart": start, "dtend": start + series.duration}
        for name, value in (fields | times).items():
            instance.add(name, value)
        document.add_component(instance)
        self.save(uid, document)

    def delete_instance(self, uid, original):
        document = self.load(uid)
        document.events[0].add("exdate", original.astimezone(UTC))
        self.save(uid, document)

    def delete(self, uid):
        self.request("DELETE", f"{uid}.ics")
