"""Serve the built-in calendar over CalDAV. This is the only module that imports Radicale, which is under the GPL."""

import logging
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import radicale.app
import radicale.config
import radicale.rights

from agent.calendars.builtin.collection import FOLDER, NAME, USER, FolderCollection
from agent.calendars.ical.collection import CACHE_FOLDER

LARGEST_EVENT = 1_000_000


class _OneCalendar(radicale.rights.BaseRights):
    """An app may not make a second calendar: tasks put there would never run."""

    def authorization(self, user: str, user_groups: set[str], path: str) -> str:
        return {"": "R", USER: "R", f"{USER}/{NAME}": "rw"}.get(path.strip("/"), "")


class CalDavServer:
    """A WSGI app that takes every request for the owner's. The caller checks the login."""

    def __init__(self, home: Path) -> None:
        self._collection = FolderCollection(home)
        self._collection.prepare()
        logging.getLogger("radicale").setLevel(logging.CRITICAL)  # its lines quote events; the app gets each error
        caches = {f"use_cache_subfolder_for_{name}": "True" for name in ("item", "history", "synctoken")}
        options: dict[str, dict[str, object]] = {
            "server": {"max_content_length": str(LARGEST_EVENT), "max_resource_size": str(LARGEST_EVENT)},
            "auth": {"type": "remote_user", "delay": "0"},
            "rights": {
                "type": _OneCalendar,
                "permit_delete_collection": "False",
                "permit_overwrite_collection": "False",
            },
            "storage": {
                "filesystem_folder": str(home / FOLDER),
                "filesystem_cache_folder": str(home / CACHE_FOLDER),
                **caches,
            },
            "web": {"type": "none"},
        }
        configuration = radicale.config.load()
        configuration.update(options, "Morrow")
        self._application = radicale.app.Application(configuration)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        self._collection.prepare()
        return self._application(environ | {"REMOTE_USER": USER}, start_response)
