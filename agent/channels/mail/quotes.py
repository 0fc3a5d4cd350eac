"""Tell a mail's new words from the history that its mail program quoted. When unsure, keep the text."""

import re
from dataclasses import dataclass

LONGEST_MARKER = 400  # A longer line is prose. Every pattern below sees at most this much, so time is linear.
_LONGEST_HEADING = 20  # lines
FORWARD_LINE = "---------- Forwarded message ----------"

_TAGS = r"\s*(?:[\[【][^\]】]{0,40}[\]】]\s*){0,3}"
_REPLY_SUBJECT = re.compile(_TAGS + r"(?:re|aw|sv|antw|回复|答复|回覆|答覆)(?:\[\d+\])? ?[:：]", re.I)
_FORWARD_SUBJECT = re.compile(_TAGS + r"\[?(?:fwd?|wg|tr|转发|轉發|轉寄) ?[:：]", re.I)

_APPLE_FORWARD = re.compile(
    r"(?:begin forwarded message|(?:下面|以下)是被?转发的邮件|开始转发的?邮件|開始轉寄郵件) ?[:：]", re.I
)
_FORWARD = re.compile(
    r"[-=]{2,} ?(?:forwarded (?:message|by)|已?转发的?(?:邮件|消息)|轉寄的?(?:郵件|訊息))[^:：]*", re.I
)
_ORIGINAL = re.compile(r"[-=]{2,} ?(?:original(?: message| mail)?|原始?邮件|原始郵件|回复的原邮件) ?[-=]{2,}", re.I)
_RULE = re.compile(r"[-_=]{8,}|原始邮件|Original")
_FIELD = re.compile(
    r"(?:(?P<sender>from|发件人|寄件者|寄件人|von|de|от)"
    r"|(?P<mail_only>sent|subject|发送时间|发件时间|发送日期|主 ?题|主旨|寄件日期|gesendet|betreff|envoyé|отправлено)"
    r"|date|to|cc|reply-to|时间|日期|收件人|抄送|收件者|副本|an|à|objet|кому|тема) ?[:：|]",
    re.I,
)
# "On <date>, <name> wrote:" and "<name> 于<date>写道：", which mail programs wrap over as many as three lines.
_OPENING = re.compile(
    r"^(?:On|At|Le|Am|El|Il|Op|Em) .{0,30}(?:\d{4}|\d/\d)|[在于於] ?\d{4} ?[-年/.]|^\d+[./-]\d+[./-]\d+"
)
_WROTE = re.compile(r"(?:wrote|写道|寫道|a écrit|schrieb|escribió|ha scritto|написал\S{0,3}) ?[:：]$")
_POINTS_BELOW = re.compile(r"\b(?:in-?line|below|in red)\b|见下|如下|下文|标红|红字", re.I)


@dataclass(frozen=True)
class Cut:
    new_text: str
    quoted: str = ""
    forwarded: bool = False
    inline_quotes: bool = False


def is_reply(subject: str) -> bool:
    return bool(_REPLY_SUBJECT.match(subject))


def is_forward(subject: str) -> bool:
    return bool(_FORWARD_SUBJECT.match(subject))


def cut_quotes(text: str, subject: str) -> Cut:
    """Every line of `text` ends up in either `new_text` or `quoted`."""
    body = _Body(text)
    end, forward = body.embedded_mail()
    embedded = end < len(body.lines)
    # Outlook and QQ set out a forward just as they do a reply: only the subject tells them apart.
    if forward or is_forward(subject) or (embedded and not is_reply(subject)):
        return Cut(text.strip(), forwarded=True, inline_quotes=True)
    if embedded and _POINTS_BELOW.search(body.unquoted(end)):
        return Cut(text.strip(), inline_quotes=True)

    start = stop = end
    if blocks := body.quote_blocks(end):
        first, last = blocks[-1]
        introduced = body.introduction(first)
        trailing = not any(body.bare[last:end]) and not body.bare[body.previous(first)].endswith((":", "："))
        if introduced is not None:
            start, stop = introduced, last
        elif trailing and is_reply(subject):
            start, stop = first, last
    return Cut(
        new_text="\n".join(body.lines[:start] + body.lines[stop:end]).strip(),
        quoted="\n".join(body.lines[start:stop] + body.lines[end:]).strip(),
        inline_quotes=any(body.marked[:start]),
    )


def unquoted(text: str) -> str:
    """Only what the sender typed: no quoted line, no introduction to one, no forward."""
    body = _Body(text)
    return body.unquoted(body.embedded_mail()[0])


def answered_text(quoted: str) -> str:
    """The mail that a reply answers, as it is quoted: without quote marks, its heading, or the mail before it."""
    body = _Body("\n".join(re.sub(r"^\s*> ?", "", line) for line in quoted.split("\n")))
    return unquoted("\n".join(body.lines[body.heading_end() :]))


class _Body:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.marked = [line.lstrip().startswith(">") for line in self.lines]
        self.bare = [_bare(line) for line in self.lines]

    def embedded_mail(self) -> tuple[int, bool]:
        """The line from which the rest is another mail with no ">" marks, and whether it says that it is a forward."""
        for at, line in enumerate(self.bare):
            if not line:
                continue
            if self.marked[at]:
                # Apple Mail puts its own announcement inside the quote.
                if _APPLE_FORWARD.fullmatch(line) and self._opens_quote(at):
                    return at, True
            elif _FORWARD.fullmatch(line) or _APPLE_FORWARD.fullmatch(line):
                return at, True
            elif _ORIGINAL.fullmatch(line) or self._starts_fields(at):
                above = self.previous(at)
                return above if _RULE.fullmatch(self.bare[above]) else at, False
            elif _WROTE.search(line) and not self.marked[self._next(at)] and (start := self._opening(at)) is not None:
                return start, False
        return len(self.lines), False

    def heading_end(self) -> int:
        """The first line after the "On <date>, <name> wrote:", or the From and Subject fields, that open a quote."""
        filled = [at for at, line in enumerate(self.bare[:_LONGEST_HEADING]) if line.strip("-_= ")]
        filled = [at for at in filled if not (_RULE.fullmatch(self.bare[at]) or _ORIGINAL.fullmatch(self.bare[at]))]
        if filled and self._starts_fields(filled[0]):
            end = filled[0]
            for at in filled:
                if _FIELD.match(self.bare[at]):
                    end = at + 1
                elif at != end:  # one long field may wrap
                    break
            return end
        for at in filled[:3]:
            line = self.bare[at]
            if _WROTE.search(line) or (line.endswith((":", "：")) and self._opening(at) is not None):
                return at + 1
        return 0

    def quote_blocks(self, end: int) -> list[tuple[int, int]]:
        """Each run of marked lines, as its first line and the one after its last."""
        blocks: list[tuple[int, int]] = []
        inside = False
        for at in range(end):
            if self.marked[at]:
                blocks.append((blocks.pop()[0] if inside else at, at + 1))
            inside = self.marked[at] or (inside and not self.bare[at])
        return blocks

    def introduction(self, first: int) -> int | None:
        """Where a mail program begins to say whose words are quoted at line `first`, if it does."""
        above = self.previous(first)
        line = self.bare[above]
        if above < first and line.endswith((":", "：")):
            wrote, start = _WROTE.search(line), self._opening(above)
            if start is not None and (wrote or "@" in "".join(self.bare[start:first])):
                return start
            if wrote and "@" in line:
                return above
        top = first if self.bare[first] else self._next(first)
        inside = any(_WROTE.search(line) for line in self.bare[top : top + 3]) and _OPENING.search(self.bare[top])
        return first if self.marked[top] and (inside or self._starts_fields(top)) else None

    def unquoted(self, end: int) -> str:
        lines, at = [], 0
        for first, last in self.quote_blocks(end):
            start = self.introduction(first)
            lines += self.lines[at : first if start is None else start]
            at = last
        return "\n".join(lines + self.lines[at:end]).strip()

    def previous(self, at: int) -> int:
        """The nearest line above that is not empty, or `at`."""
        return next((above for above in range(at - 1, -1, -1) if self.bare[above] or self.marked[above]), at)

    def _next(self, at: int) -> int:
        below = range(at + 1, len(self.lines))
        return next((line for line in below if self.bare[line] or (self.marked[line] and not self.marked[at])), at)

    def _opens_quote(self, at: int) -> bool:
        above = next((above for above in range(at - 1, -1, -1) if self.bare[above]), None)
        return above is None or not (self.marked[above] or _WROTE.search(self.bare[above]))

    def _opening(self, last: int) -> int | None:
        for at in range(last, max(last - 3, -1), -1):
            if self.marked[at] or not self.bare[at]:
                break
            if _OPENING.search(self.bare[at]):
                # Chinese Gmail names the sender before the date, and may wrap there.
                above = self.bare[at - 1] if at and not self.marked[at - 1] else ""
                wrapped = above.endswith("<") or (above.endswith(">") and self.bare[at].startswith(("于", "於")))
                return at - 1 if wrapped else at
        return None

    def _starts_fields(self, at: int) -> bool:
        """From, Sent, To, Subject and the like. A trip's "From:", "To:" and "Date:" lack an address and a subject."""
        if not _FIELD.match(self.bare[at]):
            return False
        fields, others = [], 0
        for line in filter(None, self.bare[at : at + 12]):
            if field := _FIELD.match(line):
                fields.append(field)
            elif (others := others + 1) > 1:  # One long field may wrap.
                break
        is_mail = any(field["mail_only"] or "@" in field.string for field in fields)
        return len(fields) >= 3 and is_mail and any(field["sender"] for field in fields)


def _bare(line: str) -> str:
    """A line without its quote marks, table bars, bold marks and odd spaces. QQ leaves &nbsp; in plain text."""
    if len(line) > LONGEST_MARKER:
        return "…" if line.strip() else ""
    return " ".join(line.replace("*", "").replace("&nbsp;", " ").split()).lstrip(">| \ufeff")
