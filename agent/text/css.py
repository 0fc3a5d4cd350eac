"""Which elements a page's styles hide. Only its own `<style>` blocks are read, and only simple selectors."""

import re
from collections.abc import Mapping

_ZERO = re.compile(r"(?:0+(?:\.0*)?|\.0+)[a-z%]*")
_OFF_SCREEN = re.compile(r"-\d{3}")
_STYLE_BLOCK = re.compile(r"<style\b[^<>]*>([^<]*)", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_NAME = re.compile(r"[.#][\w-]+")
_SIMPLE_SELECTOR = re.compile(r"([a-z0-9]*)([.#][\w-]+)")
# The common frameworks define these in style sheets of their own, which are not fetched.
_USUALLY_HIDDEN = frozenset((".hidden", ".d-none", ".is-hidden", ".invisible", ".sr-only", ".visually-hidden"))
_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")


def declarations(style: str) -> dict[str, str]:
    bare = re.sub(r"\s+|!important", "", _COMMENT.sub("", style.lower()))
    return {name: value for name, _, value in (rule.partition(":") for rule in bare.split(";"))}


def hides(rules: Mapping[str, str]) -> bool:
    clipped = rules.get("overflow") == "hidden"
    zeroed = ("opacity", "height", "max-height", "width", "max-width") if clipped else ("opacity",)
    return (
        rules.get("display") == "none"
        or rules.get("visibility") in ("hidden", "collapse")
        or any(_ZERO.fullmatch(rules[name]) for name in zeroed if name in rules)
        or any(_OFF_SCREEN.match(rules[name]) for name in ("left", "top", "text-indent") if name in rules)
    )


class StyleSheet:
    """When unsure it says that an element is shown: a class that any other rule shows again hides nothing."""

    def __init__(self, html: str) -> None:
        self._hiding = set(_USUALLY_HIDDEN)
        self._showing: set[str] = set()
        for block in _STYLE_BLOCK.finditer(html):
            if not re.search(r"media\s*=\s*[\"']?(?!all|screen[\"'>])\w", block[0].partition(">")[0]):
                self._read(_COMMENT.sub("", block[1]))

    def hides(self, tag: str, attributes: Mapping[str, str]) -> bool:
        classes = attributes.get("class", "")
        names = {*(f".{name}" for name in classes.split()), f"#{attributes.get('id', '')}"}
        hiding = {name for name in names if name in self._hiding or tag + name in self._hiding}
        shown_inline = declarations(attributes.get("style", "")).get("display", "none") != "none"
        return bool(hiding - self._showing) and not shown_inline and not _SHOWN_ON_WIDE_SCREENS.search(classes)

    def _read(self, css: str) -> None:
        depth = 0  # Inside @media and the like, a rule holds only sometimes.
        for piece in css.split("}"):
            *openings, body = piece.split("{")
            depth = max(0, depth + len(openings) - 1)
            if not openings:
                continue
            rules, selectors = declarations(body), openings[-1].rpartition(";")[2].split(",")
            if hides(rules):
                if not depth and not {"animation", "transition"} & rules.keys():  # Those fade in.
                    self._hiding.update(filter(_SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors)))
            elif {"display", "visibility", "opacity"} & rules.keys():
                self._showing.update(_NAME.findall(",".join(selectors)))
