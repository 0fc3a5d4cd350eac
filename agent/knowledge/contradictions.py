"""Notice that a new fact replaces an old one, in the few shapes where that is certain without a model.

"Allergic to nuts" does not replace "allergic to milk", so all other likeness is left to the clone to judge.
"""

import re

from agent.text.strings import normalised

_OWNER = re.compile(r"(?i)^(?:(?:the )?(?:owner|user)(?:'s)?|i|my)\b ?|^(?:主人|用户|我)的?")
_FILLER = re.compile(r"(?i)\b(?:now|currently|these days|any ?more)\b|现在|目前|已经|了$")
# What a person has one of at a time.
_ATTRIBUTE = (
    r"(?:address|phone(?: number)?|e-?mail(?: address)?|birthday|time ?zone|rent|salary|employer|manager|landlord"
    r"|dentist|doctor|accountant|password|code|name|favou?rite \w+|preferred \w+)"
)
_SINGLE_VALUED = (
    r"(?P<of>.*?) ?\b(?i:lives?|(?:has |have )?moved) (?:in|to) (?P<value>[A-Z]\S*(?: [A-Z]\S*)*)",
    r"(?P<of>.*?) ?\b(?i:works?) (?:at|for) (?P<value>[A-Z]\S*(?: [A-Z]\S*)*)",
    rf"(?P<of>.*?\b(?i:{_ATTRIBUTE})) is (?P<value>[A-Z\d$€£¥+].*|\S+@\S+)",
    r"(?P<of>.*?\b(?i:favou?rite \w+)) is (?P<value>\w+)",
    r"(?P<of>[^不没曾前]*?)(?:住在|搬到了?|搬去了?)(?P<value>[^\d，,]{2,4})",
    r"(?P<of>.*?(?:地址|电话|手机号码?|邮箱|生日|时区|房租|工资|老板|房东|牙医|密码|名字|最喜欢的\w{1,4}))"
    r"(?:是|改[成为]了?)(?P<value>.+)",
)
_NEGATION = re.compile(r"\b(?:do(?:es)? not|do(?:es)?n't|no longer|not|never)\b|不再|不")


def contradicts(new: str, old: str) -> bool:
    new, old = _bare(new), _bare(old)
    if _claim(new) == _claim(old):
        return bool(_NEGATION.search(new.lower())) != bool(_NEGATION.search(old.lower()))
    for pattern in _SINGLE_VALUED:
        one, other = re.fullmatch(pattern, new), re.fullmatch(pattern, old)
        if one and other and _claim(one["of"]) == _claim(other["of"]) and not _NEGATION.search(f"{new} {old}"):
            values = sorted((one["value"].casefold(), other["value"].casefold()), key=len)
            return values[0] not in values[1]
    return False


def _bare(fact: str) -> str:
    """Whoever is not named is the owner."""
    fact = normalised(fact).replace("’", "'").strip(" .!。\n")
    return " ".join(_FILLER.sub("", _OWNER.sub("", fact)).split())


def _claim(fact: str) -> list[str]:
    """Without its negation, so also without the "s" that a negation takes off the verb."""
    words = re.findall(r"[\u3400-\u9fff]|\w+", _NEGATION.sub(" ", fact.casefold()))
    return [word.removesuffix("s") for word in words if word != "the"]
