"""Tell advice to the owner from Morrow's own work, where a step names nobody: "Next steps: sign the lease"."""

import re
from collections.abc import Sequence

_OPENS_A_STEP = r"(?:^|[,;:] ?|\b(?:and|then|to|or) )"
# What takes a body, a voice, money or the owner's own say.
_ONLY_A_PERSON = re.compile(
    rf"{_OPENS_A_STEP}(?:(?:counter)?sign|pay|wire|transfer|deposit|buy|purchase|call|phone|ring|visit|meet|attend|go"
    r"|drive|walk|fly|travel|bring|carry|pack|collect (?:the |your )?(?:keys?|parcel|package)|pick up|drop off|hand"
    r"|print|post|move in|talk|speak|consult|decide|approve|accept|rest|sleep|eat|drink|exercise|practi[sc]e|log in"
    r"|restart|plug|unplug|remember to|make sure|don't|do not)\b(?!-)"
    r"|签(?:字|约|署|名|合同|订|好|租)|付款|支付|缴|交(?:押金|定金|房租|费|钱)|转账|汇款|购买|打电话|致电|面谈|当面|亲自"
    r"|到场|前往|去(?:银行|医院|现场|看房|门店|办)|看房|取钥匙|带上|携带|打印|寄(?:出|回)|就医|复诊|服药|休息|记得|别忘"
)
_DESK_WORK = re.compile(
    r"\W{0,4}(?:(?:to|then|first,?) )?(?:re-?)?(?:draft|writ|edit|proofread|summari[sz]|translat|research|investigat"
    r"|analy[sz]|compar|compil|gather|collect|extract|validat|verif|check|read|search|look|find|updat|outlin|prepar"
    r"|build|creat|generat|finish|continu|start|begin|run|test|fetch|monitor|follow|chas|clean|merg|phase|part|stage)"
)
_WRITING = re.compile(r"\W{0,4}(?:to )?(?:draft|write|proofread|summari[sz]e|translate|update)\b")
_SAYS_MINE = re.compile(r"\b(?:my|planned)\b|我")


def is_advice(label: str, steps: Sequence[str]) -> bool:
    """One step that is the owner's makes advice of the whole list. A step that says "I will" is judged apart."""
    if _SAYS_MINE.search(label):
        return False
    if any(_ONLY_A_PERSON.search(step.strip()) or _is_about_the_owner(step) for step in steps):
        return True
    # "Next steps" is how advice is usually headed, so there the work must plainly be Morrow's kind.
    return "next steps" in label and not any(_DESK_WORK.match(step) or not step.isascii() for step in steps)


def _is_about_the_owner(step: str) -> bool:
    return bool(re.search(r"\byour\b", step)) and not _WRITING.match(step)
