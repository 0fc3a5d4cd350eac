"""The zip of XML parts that a modern Office file is."""

import io
import posixpath
import zipfile
from collections.abc import Iterator, Mapping

from lxml import etree

from agent.core.errors import InputError

LARGEST_UNPACKED = 100 * 2**20  # of the XML, which is what a parser holds in memory

Element = etree._Element


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.names = self._zip.namelist()
        if sum(each.file_size for each in self._zip.infolist() if each.filename.endswith(".xml")) > LARGEST_UNPACKED:
            raise InputError(f"The document unpacks to more than {LARGEST_UNPACKED // 2**20} MiB.")

    def read(self, name: str) -> bytes:
        return self._zip.read(name)

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.read(name), etree.XMLParser(resolve_entities=False))

    def stream(self, name: str, *tags: str) -> Iterator[Element]:
        """Those elements of a part that may be too large to hold whole. Each is emptied after it was given."""
        wanted = [f"{{*}}{tag}" for tag in tags]
        for _, element in etree.iterparse(self._zip.open(name), tag=wanted, resolve_entities=False):
            yield element
            element.clear()

    def related(self, name: str) -> dict[str, str]:
        """The parts that this one refers to, by their ids."""
        folder, file = posixpath.split(name)
        listing = f"{folder}/_rels/{file}.rels"
        return {
            each.get("Id", ""): posixpath.normpath(posixpath.join(folder, each.get("Target", ""))).lstrip("/")
            for each in (self.xml(listing) if listing in self.names else ())
        }

    def with_parts(self, changed: Mapping[str, bytes]) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as copy:
            for name in self.names:  # dated 1980, so that the same parts always give the same bytes
                copy.writestr(zipfile.ZipInfo(name), changed.get(name) or self.read(name), zipfile.ZIP_DEFLATED)
        return file.getvalue()


def attribute(element: Element, name: str) -> str:
    """In whatever namespace, since strict and transitional files differ in those."""
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), "")


def words(element: Element, tag: str = "t") -> str:
    return "".join(each.text or "" for each in element.iter(f"{{*}}{tag}"))
