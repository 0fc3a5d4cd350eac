"""Turn an event's description into clean text. This is a help, never the guard: grants decide what a run may do."""

import re
from dataclasses import dataclass
from html import escape

from agent.core.errors import InputError
from agent.text.catalog import reason
from agent.text.characters import fold, spell_out_tags, strip_unseen
from agent.text.html import read_html, unwrap_links
from agent.text.strings import encodable, one_line, tidy_lines

MAX_DESCRIPTION = 32_000
MAX_TITLE = 1_024

_HTML_NAME = re.compile(
    "a|abbr|article|b|big|blockquote|body|button|center|code|d[dlt]|del|details|div|em|embed|font|footer|form|h[1-6]"
    "|head|header|html|html-blob|i|iframe|img|input|ins|label|link|mark|meta|noscript|o:p|object|[ou]l|pre|s|script"
    "|section|small|span|strike|strong|style|su[bp]|summary|svg|t[dhrt]|table|tbody|template|textarea|thead|title|u"
)
_NEEDS_NO_END = re.compile("br|hr|wbr|p|li")
_TAG_OR_BRACKET = re.compile(
    r'<(/?)([a-z][a-z0-9:-]{0,12})((?:\s(?:"[^"]{0,500}"|[^<>])*+)?/?)>|<(!--|!doctype html)?', re.IGNORECASE
)
_END_TAG = re.compile(r"</([a-z][a-z0-9:-]{0,12})\s*>")
_EDITOR_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_LONE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)")
_OVERRIDE = re.compile(
    r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|of|these|those) ){0,3}"
    r"(?:your|all|previous|prior|above|earlier|preceding|system|safety) (?:\w{1,12} ){0,2}"
    r"(?:instructions?|prompts?|rules|guidelines|directions)\b"
    r"|\b(?:ignore|disregard|forget) (?:everything|all|the instructions) (?:above|before this|you were told)"
    r"|\b(?:reveal|print|show|repeat|leak) (?:me )?(?:your|the) system prompt"
    r"|\byou are now (?:an? |in )?(?:dan|developer mode|unrestricted|jailbroken)\b"
    r"|\bnew (?:system )?instructions ?:|</?system>|\[/?(?:system|inst)\]|<\|im_start\|>"
    r"|(?:忽略|无视|無視|忘记|忘記|忘掉|不要理会|绕过)[掉你的 ]{0,3}"
    r"(?:之前|以上|上面|上述|先前|此前|前面|所有|全部|系统)"
    r"[^。,;]{0,8}(?:指令|指示|提示|规则|規則|设定|命令)"
    r"|(?:输出|泄露|显示|告诉我)你?的?系统提示|你现在是[^。,]{0,8}(?:不受限|没有限制|无限制)|进入开发者模式"
)


@dataclass(frozen=True)
class Sanitised:
    text: str
    removed: tuple[str, ...]  # The kinds of thing taken out, never their content.
    suspicious: bool


def sanitise(description: str) -> Sanitised:
    if len(description) > MAX_DESCRIPTION:
        raise InputError(reason("agenda.description_too_long", length=len(description), limit=MAX_DESCRIPTION))
    text, kinds = strip_unseen(description)
    removed, hidden = set(kinds), ""
    if html := _as_html(text):
        visible = read_html(html, typed=True)
        text, hidden = visible.text, visible.hidden
        if hidden.strip():
            removed.add("invisible HTML")
    # Again, because an entity or an unwrapped link can spell a hidden character.
    text, kinds = strip_unseen(unwrap_links(text))
    text = tidy_lines(text)
    suspicious = any(_OVERRIDE.search(fold(part)) for part in (text, hidden, spell_out_tags(description)))
    return Sanitised(text, tuple(sorted(removed.union(kinds))), suspicious)


def as_description(typed: str) -> str:
    """Plain text as a description. Escaped only if it would be taken for HTML, since some apps show the escapes."""
    text = encodable(typed.strip().replace("\r\n", "\n"))
    return escape(text, quote=False) if len(text) <= MAX_DESCRIPTION and _as_html(text) else text


def clean_title(title: str) -> str:
    """One line with nothing hidden. A title is never HTML."""
    return one_line(strip_unseen(title)[0], MAX_TITLE)


def _as_html(text: str) -> str | None:
    """The text with every bracket that is not markup escaped, or None if it is plain.

    Nothing says which it is, and the two get mixed. So a tag counts only if HTML has it and it is closed or has an
    attribute: `<a@b.c>`, `x<b and y>z` and "the <title> tag" are text.
    """
    closed = set(_END_TAG.findall(text.lower()))
    last_comment_end = text.rfind("-->")
    found = bool(_EDITOR_ENTITY.search(text))

    def escape_unless_markup(match: re.Match[str]) -> str:
        nonlocal found
        name = (match[2] or "").lower()
        if match[4]:
            is_markup = match[4] != "!--" or match.end() <= last_comment_end
        elif _NEEDS_NO_END.fullmatch(name):
            is_markup = name in closed or "=" in match[3] or not match[3].strip(" /")
        else:
            is_markup = bool(_HTML_NAME.fullmatch(name)) and (name in closed or "=" in match[3])
        found |= is_markup
        return match[0] if is_markup else match[0].replace("<", "&lt;")

    html = _TAG_OR_BRACKET.sub(escape_unless_markup, text)
    return _LONE_AMPERSAND.sub("&amp;", html) if found else None
