"""Tell a to-do from a fact. To-dos belong on the calendar, where something acts on them."""

import re

from agent.text.strings import casefolded, one_line

_DAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_LABEL = re.compile(r"^(?:[-*] )?(?:\[ \]|(?:to[- ]?do|reminder|task|action item|待办(?:事项)?|提醒|任务) ?:|todo\b)")
_HABIT = re.compile(
    r"\b(?:always|never|usually|often|whenever|every|each|prefers?|likes?|loves?|hates?|dislikes?|wants reminders)\b"
    rf"|\b{_DAY}s\b|\bwhen (?:writing|replying|booking|planning)\b|每|总是|从不|通常|经常|一般|习惯|喜欢|偏好|讨厌|以后"
)
_REQUEST = re.compile(
    r"^(?:please )?(?:remind (?:me|us|him|her|them|the owner)|(?:remember|don['’]?t forget|do not forget) to)\b"
    r"|^(?:请|麻烦|记得|要)?提醒(?:我|主人)"
)
_NEAR_TIME = re.compile(
    rf"\b(?:tomorrow|tonight|today|{_DAY}|(?:next|this) (?:week|month|morning|afternoon|evening)"
    r"|in \d+ (?:minute|hour|day|week)s?|(?:at|by) \d{1,2}(?::\d\d| ?[ap]m)|(?:on|by) \d{4}-\d\d-\d\d)\b"
    r"|明天|明早|明晚|后天|今天|今晚|下周|本周|这周|下个?月|月底|(?:周|星期)[一二三四五六日天]|\d[点日]|\d号(?![楼线门院])|(?:分钟|小时|天)后"
)
_OBLIGATION = re.compile(
    r"^(?:please )?(?:call|phone|e-?mail|send|buy|book|pay|check|follow up|pick up|submit|renew|cancel|schedule"
    r"|finish|write|reply|ask|tell)\b(?! (?:is|was|are|from|of|club)\b)"
    r"|\b(?:needs? to|ha(?:ve|s) to|must|remember to|forget to|remind (?:me|the owner))\b"
    r"|记得|别忘|不要忘|提醒(?:我|主人)|需要|必须|要(?:去|给|交|买|发|打|做|把)|打电话|发邮件"
)


def looks_like_todo(text: str) -> bool:
    """When unsure it says no: a fact that is turned away is lost, and a to-do that is kept does no harm."""
    line = casefolded(one_line(text, 2000))
    if _LABEL.search(line):
        return True
    if _HABIT.search(line):
        return False
    return bool(_REQUEST.search(line) or (_NEAR_TIME.search(line) and _OBLIGATION.search(line)))
