"""Where a link's preview cannot be turned off, showing a made-up address would send whatever it holds to its host."""

import re
from collections.abc import Collection
from itertools import chain
from urllib.parse import unquote

from agent.channels.messenger.styled import StyledText

_REST = r"[^\s<>\"'`()\[\]{}\\，。；、（）“”]*"
_WITH_SCHEME = re.compile(rf"(?:https?|ftps?)://{_REST}", re.I)
_HOST = r"(?<![\w.-])(?:[\w.-]{1,253}\.[^\W\d_]{2,63}|\d{1,3}(?:\.\d{1,3}){3})(?::\d{1,5})?"
_ANY = re.compile(rf"(?:(?:https?|ftps?):/+|www\.|{_HOST}(?:/|\?(?=\w))){_REST}", re.I)
_MORE_WORDS = re.compile(r"[^\s\w]{0,50}\w")


def make_links_inert(styled: StyledText, shown: Collection[str], *, bare_too: bool) -> StyledText:
    """Write each address that is not in `shown` as https[:]//example[.]org/. `bare_too`: also those with no scheme."""
    text, known = styled.text, set(map(unquote, shown))
    changes: dict[int, str] = {}  # in place of the character at each position
    for found in (_ANY if bare_too else _WITH_SCHEME).finditer(text):
        if unquote(found[0].rstrip(".,;:!?*")) not in known:
            changes |= {
                found.start() + mark.start(): f"[{mark[0]}]" for mark in re.finditer(r":(?=/)|\.(?=\w)", found[0])
            }
        elif _MORE_WORDS.match(text, found.end()):  # an app would take what follows for part of the address
            changes[found.end()] = f" {text[found.end()]}"
    if not changes:
        return styled
    pieces = [changes.get(at, character) for at, character in enumerate(text)]
    styles = chain.from_iterable([style] * len(piece) for piece, style in zip(pieces, styled.styles, strict=True))
    return StyledText("".join(pieces), tuple(styles))
