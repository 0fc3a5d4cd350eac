"""Check an image before a model is shown it. One that a provider refuses would fail the whole conversation."""

import base64
import io

import imagesize  # type: ignore[import-untyped]

from agent.core.errors import InputError
from agent.models.messages import Image

MOST_IMAGES = 8  # in one tool result
_LONGEST_BASE64 = 5 * 2**20
_LONGEST_SIDE = 8000
_SIGNATURES = {
    "image/png": b"\x89PNG\r\n\x1a\n",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


def image_from_base64(data: str) -> Image:
    """The type is read from the bytes, since the one that comes with them is often wrong."""
    if len(data) > _LONGEST_BASE64:
        raise InputError(f"an image over the limit of {_LONGEST_BASE64 * 3 / 4 / 2**20:g} MB.")
    try:
        content = base64.b64decode(data)
        media_type = next(name for name, start in _SIGNATURES.items() if content.startswith(start))
        width, height = imagesize.get(io.BytesIO(content))
    except Exception:  # imagesize raises whatever a damaged header causes
        raise InputError("an image that is damaged, or is not PNG, JPEG, GIF or WebP.") from None
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        raise InputError(f"an image that is damaged, or over {_LONGEST_SIDE} pixels on a side.")
    return Image(media_type=media_type, base64=base64.b64encode(content).decode())
