"""Tell the words that a mail's sender typed from their signature and their mail app's footer."""

import re

from agent.channels.mail.parse import Mail
from agent.channels.mail.quotes import unquoted

LONGEST_SIGNATURE = 8  # Lines, where no "-- " announces it.
LONGEST_SIGNATURE_LINE = 120
_LONGEST_FOOTER = 500  # with its link

_DEVICE = (
    r"(?:iphone|ipad|android|galaxy|samsung|pixel|huawei|xiaomi|blackberry|mobile|smartphone|phone|device|tablet"
    r"|outlook|gmail|yahoo|proton|mail|for|ios|mac|windows|app|\d"
    r"|华为|小米|荣耀|网易|新浪|阿里|钉钉|飞书|企业|微信|专属|商务|qq|手机|邮箱|邮件|郵件|大师|客户端|版| )+"
)
_APP_LINE = re.compile(
    rf"(?:(?:sent (?:from|with|via) (?:my )?|获取 ?(?=outlook)|[发來来發]自(?:我的)?|[从從](?:我的)?)"
    rf"{_DEVICE}(?:发送|傳送)?"
    rf"|(?:von meinem |envoyé de mon |enviado desde mi |inviato da ){_DEVICE}(?:gesendet)?"
    r"|yahoo mail: search, organi[sz]e, conquer"
    r"|(?:sent|secured) with tuta(?:nota| mail)?[;,:.]?(?: enjoy secure (?:&|and) ad-free emails:?)?"
    r"|virus-free\. ?www\.av(?:ast|g)\.com)[.。]?",
    re.I,
)
# Any other app: "Sent with" and then only names and the few plain words that such lines use.
_SENT_WITH = re.compile(
    r"(?:sent (?:from|with|via|using)|get(?= \w+ for (?:android|ios|mac)))(?: my)? (?P<app>.+)", re.I
)
_APP_WORD = re.compile(
    r"[A-Z\d][\w&®™+/-]*|i(?:Phone|Pad|OS)|macOS|the|an?|all|new|on|for|with|secure|e?-?mail|app|mobile"
    r"|(?:smart)?phone|device|tablet|network|wireless"
)
_LINK = re.compile(r" ?<https?://[^\s>]+>| ?(?:\( ?)?https?://\S+(?: \))?|[\[\]]")
_APOLOGY = re.compile(r"[.,;-]? ?(?:please )?(?:excuse|pardon|forgive) (?:my |any |the )?(?:brevity|typos)\.?$", re.I)
_SIGN_OFF = re.compile(
    r"(?:(?:many )?thanks|thank you|thx|cheers|(?:best |kind |warm )?regards|(?:all the )?best(?: wishes)?"
    r"|sincerely|yours|br|谢谢你?|多谢|感谢|祝好|此致|敬礼|顺祝商祺|辛苦了)(?:[,，!！.。 ]+(?P<name>.*))?",
    re.I,
)
_NAME = re.compile(
    r"(?:[A-ZÀ-Þ][a-zß-ÿ'’-]*\.? ?){1,3}"
    r"|[小老]?[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范金][一-鿿]{0,2}"
)
_CONTACT = re.compile(
    r"(?:(?:[A-Z][\w.'’-]*|of|at|and|[&|·])(?:,? |$))+"  # a title, a firm or a place
    r"|(?:\w{1,8} ?[:：] ?)?(?:[+(\d][\d ()-]{6,}|\S+@\S+|(?:https?://|www\.)\S+)"
    r"|\w{0,20}(?:公司|集团|大学|经理|总监|工程师)"
)
# However much a line looks like a name, with one of these it changes what the words above it mean.
_SECOND_THOUGHT = re.compile(
    r"\b(?:but|not?|don['’]?t|never|wait|hold|stop|cancel|only|except|unless|if|until|after|before|later|tomorrow|tonight"
    r"|today|please|also|cc|bcc|add|send|change|softer|shorter|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|make|use|drop|remove|delete|instead|this|that|him|her|them|me|my|(?-i:[Ii]t)|p\.?s)\b"
    r"|[不别但先等再改请删]|周[一二三四五六日末]",
    re.I,
)


def own_words(mail: Mail) -> str:
    """What the sender typed, without quotes, a forward or a signature. A line that might be meant stays."""
    return "\n".join(_words_and_signature(mail)[0]).strip()


def _words_and_signature(mail: Mail) -> tuple[list[str], list[str]]:
    lines, typed = [], unquoted(mail.new_text).replace("&nbsp;", " ").split("\n")
    for at, line in enumerate(typed):
        # Two hyphens are also typed as a dash, before more of the answer.
        if line.strip() == "--" and not _SECOND_THOUGHT.match(" ".join(typed[at + 1 : at + 4]).strip()):
            break
        if len(line) > _LONGEST_FOOTER or not _is_app_footer(line):
            lines.append(line)
    start = _signature_start(lines, mail)
    return lines[:start], lines[start:]


def _is_app_footer(line: str) -> bool:
    bare = _APOLOGY.sub("", _LINK.sub("", " ".join(line.split()))).strip()
    if _APP_LINE.fullmatch(bare):
        return True
    found = _SENT_WITH.fullmatch(bare)
    if not found or _SECOND_THOUGHT.search(found["app"]):
        return False
    return all(_APP_WORD.fullmatch(word.strip(".,")) for word in found["app"].split())


def _signature_start(lines: list[str], mail: Mail) -> int:
    """A signature opens with a sign-off or the sender's name, and holds only names and ways to reach them."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    start = len(lines)
    for at in reversed(filled[1:][-LONGEST_SIGNATURE:]):
        if len(lines[at]) > LONGEST_SIGNATURE_LINE or _SECOND_THOUGHT.search(lines[at]):
            break
        signs_off, name = _without_sign_off(lines[at])
        if not name or _is_senders(name, mail) or (signs_off and _NAME.fullmatch(name)):
            start = at
        elif signs_off or not (_NAME.fullmatch(name) or _CONTACT.fullmatch(name)):
            break
    return start


def is_signature_certain(mail: Mail) -> bool:
    """Capitalised words may be an instruction, so titles and firms count only below the sender's own name."""
    names = [name for line in _words_and_signature(mail)[1] if (name := _without_sign_off(line)[1])]
    return not names or _is_senders(names[0], mail) or (len(names) == 1 and " " not in names[0])


def _without_sign_off(line: str) -> tuple[bool, str]:
    bare = " ".join(line.split()).strip("-–—_*| ")
    sign_off = _SIGN_OFF.fullmatch(bare)
    return (True, sign_off["name"] or "") if sign_off else (False, bare)


def _is_senders(name: str, mail: Mail) -> bool:
    theirs = _name_parts(f"{mail.sender_name} {mail.sender.partition('@')[0]}")
    return name.lower() == mail.sender or set() < _name_parts(name) <= theirs


def _name_parts(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
