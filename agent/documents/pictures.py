"""Pictures as a model takes them: upright, in a common format, and no larger than it can use."""

import base64
import io
import math

from PIL import ExifTags, Image, ImageOps

from agent.core.attachments import picture_type
from agent.core.errors import InputError
from agent.documents.document import MOST_PICTURES, Document, page_numbers

LONGEST_SIDE = 2000  # Claude refuses more once a conversation has over 20 pictures
MOST_PIXELS = 110_000_000  # as decoded; a JPEG is decoded at a fraction of its size
_LARGEST_UNCHANGED = 2**20
_TALL = 3  # a screenshot of a whole page is cut into pieces, since scaled down it could not be read
_OVERLAP = 60
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "HEIF")  # not EPS, which would run Ghostscript


def read_picture(content: bytes, part: str = "") -> Document:
    import pi_heif

    pi_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # checked below, on what is really decoded
    picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    width, height = picture.size
    if picture.format == "TIFF" and (count := getattr(picture, "n_frames", 1)) > 1:
        return _pages(picture, page_numbers(part or f"1-{count}", count), count)
    is_upright = picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
    if height <= _TALL * width:
        scale = LONGEST_SIDE / max(width, height)
        picture.draft("RGB", (math.ceil(width * scale), math.ceil(height * scale)))
    _decode(picture)
    is_small = max(width, height) <= LONGEST_SIDE and len(content) <= _LARGEST_UNCHANGED
    if is_small and is_upright and picture_type(content) and not getattr(picture, "is_animated", False):
        return Document(pictures=(base64.b64encode(content).decode(),))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.height > max(_TALL * picture.width, LONGEST_SIDE):
        return _pieces(picture)
    return Document(pictures=(as_jpeg(picture),))


def as_jpeg(picture: Image.Image) -> str:
    """In base64, with no metadata, and on white where it is transparent."""
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 256)
    if picture.mode != "RGB":
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    if max(picture.size) > LONGEST_SIDE:
        scale = LONGEST_SIDE / max(picture.size)
        size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        picture = picture.resize(size, reducing_gap=2)
    flat, file = Image.new("RGB", picture.size, "white"), io.BytesIO()
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    flat.save(file, "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()


def _decode(picture: Image.Image) -> None:
    if picture.width * picture.height > MOST_PIXELS:
        raise InputError(f"The picture has more than {MOST_PIXELS // 10**6} million pixels. Send a smaller one.")
    picture.load()


def _pages(picture: Image.Image, wanted: list[int], count: int) -> Document:
    shown = []
    for number in wanted[:MOST_PICTURES]:
        picture.seek(number - 1)
        _decode(picture)
        shown.append(as_jpeg(picture))
    note = f"It has {count} pages, and these start at page {wanted[0]}. Name others in part, {MOST_PICTURES} at a time."
    return Document(pictures=tuple(shown), notes=(note,))


def _pieces(picture: Image.Image) -> Document:
    width, height = picture.size
    step = max(LONGEST_SIDE - _OVERLAP, math.ceil(height / MOST_PICTURES))
    pieces = (picture.crop((0, top, width, min(height, top + step + _OVERLAP))) for top in range(0, height, step))
    return Document(pictures=tuple(map(as_jpeg, pieces)), notes=("One tall picture, in pieces that overlap a little.",))
