"""Downloads: a message's attachments, and the files in a run's workspace.

Anyone may have written them, so only pictures are shown, and nothing is served as a type that a browser would run.
"""

import re
from io import BytesIO

from flask import Blueprint, Response, abort, request, send_file

from agent.core.attachments import as_attachment, picture_type, safe_name
from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.web.routes.context import services
from agent.web.routes.pages import find_run

blueprint = Blueprint("files", __name__)


@blueprint.get("/attachments/<sha256>/<name>")
def attachment(sha256: str, name: str) -> Response:
    if not (re.fullmatch("[0-9a-f]{64}", sha256) and services.files.path(sha256).is_file()):
        abort(404, services.settings.translate("attachments.not_kept"))
    return _download(name, services.files.path(sha256).read_bytes())


@blueprint.get("/files/<run_id>/<path:path>")
def workspace_file(run_id: str, path: str) -> Response:
    try:
        return _download(path, services.workspaces.of(find_run(run_id)).read(path))
    except InputError:
        abort(404, services.settings.translate("attachments.not_kept"))


def uploaded() -> list[Attachment]:
    """The files of this request. A form with none chosen still sends one, with no name."""
    files = (file for _, file in request.files.items(multi=True))
    return [as_attachment(file.filename, file.read()) for file in files if file.filename]


def _download(name: str, content: bytes) -> Response:
    picture = picture_type(content)
    return send_file(
        BytesIO(content),
        picture or "application/octet-stream",
        as_attachment=not picture,
        download_name=safe_name(name),
    )
