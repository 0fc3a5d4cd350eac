"""Patterns for a promise of later work. They match `Sentence.plain`. Every repeat is bounded, to keep time linear."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# English

_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_TIME = (
    rf"\b(?:tomorrow|tonight|later|soon|shortly|overnight|afterwards?|{_DAY}|\d{{4}}-\d\d-\d\d(?:t\d\d)?"
    r"|this (?:afternoon|evening|week|weekend|month)|next (?:week|month|year|quarter|time|run|session|morning)"
    r"|(?:in|within|after) (?:[\w.]{1,12} ){1,3}(?:min(?:ute)?|hour|day|week|month)s?|in the (?:morning|evening)"
    r"|(?:at|by|before|around|after) (?:\d\d?(?::\d\d)?(?: ?[ap]m)?|noon|midnight|lunch|then)|end of (?:the )?\w{3,7}"
    r"|(?:at|by) (?:a )?(?:half|quarter) (?:past|to)|(?:min(?:ute)?|hour|day|week)s? from now"
    rf"|(?:over|after|before|at) the weekend|(?:on|by) the \d\d?\w\w|{_MONTH} \d\d?(?:\w\w)?|\d\d?(?:\w\w)? {_MONTH}"
    rf"|in {_MONTH})\b"
)
_PHASE = r"\b(?:phase|stage|part|round|step) (?:\d{1,2}|n ?\+ ?1|two|three|four|five)\b"
_LATER = _any(
    _TIME,
    _PHASE,
    r"\b(?:next|again|once|when|as soon as|until|after|the moment|today|the rest|remaining|daily|every \w{3,9})\b",
    r"\b(?:follow[ -]up|(?:get|come|circle|report|check|write) back|check in|re-?(?:visit|try|check|run)|resume|chase"
    r"|let you know|keep you (?:posted|updated|informed)|(?:update|remind|notify|alert|ping|email|message) you"
    r"|keep (?:an eye|\w{2,12}ing)|monitor|continue|be in touch|look into|pick (?:\w{1,8} )?up|send|another)\b",
    r"\b(?:before|still|share|forward|deliver|submit|draft|prepare|put together|finish|investigate|take care of)\b",
)
_I_WILL = _any(
    r"\b(?:i|we)(?:'ll| (?:\w{2,10} )?(?:will|shall)|(?:'m| am|'re| are) (?:going|planning|due) to"
    r"| (?:still |also )?(?:plan|intend|aim|expect|promise) to| still (?:need|have) to)\b",
    r"\b(?:my|the) plan is to\b|\blet me (?!know)|\bi'm (?=(?:send|finish|check|start)ing\b.{0,60}\b(?:tomorrow|next))",
    r"^(?:will|going to|planning to|plan to|need to) "
    r"(?=re\w|check|follow|update|send|try|look|let|keep|get|do|finish|continue|start|call|write|draft|confirm|ask"
    r"|be )",
)
_AND_WILL = re.compile(r"\b(?:and|but|so|then) will\b")
_NO_WORK = re.compile(
    r" ?(?:(?:also|just|now|always|simply|try to|certainly|of course|be sure to) )?"
    r"(?:not|never|no longer|admit|say|assume|bet|guess|note|mention|spare|skip|stop|remember|bear|miss|use|treat"
    r"|refer|avoid|explain|put it|wait for you|call (?:it|this) an?|take (?:that|it|this) as|see(?! if| wh)"
    r"|be(?! back| in touch| sure| \w{2,12}ing\b| done| finished)|need(?! to)|let you(?! know)"
    r"|leave(?!.{1,60}\b(?:for|until) (?:tomorrow|later|next|\w{3,6}day))|have to (?:admit|say|disagree)"
    r"|keep (?:\w{1,8} ){0,2}(?:in mind|short|brief|simple|quiet))\b"
)
_IN_THIS_MESSAGE = re.compile(
    r"\b(?:below|above|here|right now|briefly|from now on|in this (?:mail|email|note|reply|message))\b"
)
_IMPERSONAL = _any(
    r"\byou(?:'ll| will) (?:hear (?:back )?from me|(?:have|get|receive) .{1,60}\bfrom me)",
    r"\byou(?:'ll| will) (?:have|get|receive) (?:the|an?|my) (?:\w{1,12} )?(?:draft|report|summary|update|reminder)",
    r"^expect (?:an?|the|my) (?:\w{1,12} )?(?:draft|report|summary|update|reminder)|\bmore to (?:come|follow)\b",
    r"\b(?:draft|report|summary|update|details|results|rest) (?:to|will) follow\b",
    rf"^(?:checking|trying|retrying|continuing|resuming|following up)\b[^,;]{{0,40}}{_TIME}"
    r"(?!.{0,20}\b(?:is|would)\b)",
)
_STEP_STATED = _any(
    r"(?:^|[,;:—] ?|\b(?:so|and) )(?:(?:the|my|our) )?next (?:step|task|action|phase|job)s? (?:is|are|will be)\b",
    rf"{_PHASE}(?: \([^()]{{1,60}}\))? (?:(?:(?:is|comes) (?:up )?)?next\b(?! week| month)|to follow|remains"
    rf"|is still to|(?:will )?(?:start|begin|follow|continue)s? (?:\w{{1,6}} )?{_TIME})",
    rf"(?:^|[,;] )(?:next,? (?:is |comes |do |start )?|(?:moving )?on to ){_PHASE}",
    r"\b(?:follow[ -]up (?:is )?(?:needed|required)|needs? a follow[ -]up)\b",
    r"(?:^|[,;])我?的?(?:下一步|下一阶段|下个阶段|下阶段|后续)(?:的?(?:工作|计划|任务|重点))?(?:是|为)",
)
_OFFER = _any(
    r"\?$|[吗么呢][。!]?$",
    r"\bif (?:you(?:'d| would)? (?:like|want|wish|prefer|need)|(?:that|it) (?:would )?helps?|needed|necessary)\b",
    r"\b(?:let me know|just say|say the word|tell me)\b.{0,120}\b(?:i|we)(?:'ll| will| can)",
    r"(?:如果|若|要是)[你您]?(?:还?有?需要|愿意|想|希望)|如有?需|需要的话|要不要|是否需要|需不需要",
)
_AFTERTHOUGHT = re.compile(
    r"[,;] ?(?:(?:so |but )?let me know if|ok(?:ay)?\?|(?:可以|好|行)吗)(?!.{0,120}\bi(?:'ll| will))"
)
_REPORTED_SPEECH = _any(
    r"\b(?:he|she|they|(?<!i )(?<!we )(?<!as )(?:said|says|wrote|writes|replied|reads))\b ?[:,]",
    r"\b(?:i|you|we) (?:said|wrote|thought)\b|\baccording to\b|\b(?:says|argues|suggests|explains) (?:that|to)\b",
    r"(?<![我来地单再])(?:说|表示|称|写道|回复|答复|认为|提到|指出|承诺)[:,]",
)
_DENIED = re.compile(r"\b(?:no|not|nothing|never|without|don't)\b[^,;]{0,20}$")

# Chinese

_N = r"[\d一二三四五六七八九十两半几]{1,3}"
_ZH_TIME = (
    r"明[天日早晚年]|后天|今晚|今天(?:下午|晚上|晚些|稍晚)|稍后|稍晚|晚点|晚些(?:时候)?|回头|改天|随后|之后|待会|等会"
    r"|一会儿|届时|到时候?|下个?(?:周|星期|礼拜|月|季度)|下次|(?<!上)(?:周|星期)[一二三四五六日天末]|本周内|月[底末初]"
    rf"|年[底后]|每[天周]|{_N} ?月 ?{_N} ?[日号]|{_N} ?个?半?(?:分钟|小时|天|周|星期|月)[之以]?[后内]"
    rf"|过{_N}个?(?:分钟|小时|天|周)|(?:[上下]午|晚上) ?{_N} ?点"
    r"|\d{4}-\d\d-\d\d|后续|接下来|下一步|下一?个?阶段|尽快|第一时间"
)
_ZH_WORK = (
    r"整理|撰写|起草|编写|写|完成|处理|跟进|检查|复查|核对|核实|确认|查|更新|补|发|提交|汇总|汇报|总结|分析|调研|研究"
    r"|联系|催|重试|试|提醒|通知|告诉|回复|同步|安排|准备|修改|校对|翻译|测试|验证|对比|比较|评估|梳理|收集|推进|关注"
    r"|跟踪|做|读|看|问|给[你您]|打电话|订|预约|下单|买|跑|运行|上传|下载|搜|找|申请|复盘|审|留意|盯"
)
_ZH_WHEN = (
    rf"(?:(?:{_ZH_TIME})(?:[上中下]午|[早晚]上|一早|[一二三四五六日]|[ \d:]{{1,6}}+|{_N}点半?|点半?|[之以]?前){{0,4}})"
)
_ZH_TIMED = re.compile(rf"(?:{_ZH_TIME})(?!的)")  # "明天的日程" is a thing, not a time to act.
_ZH_WAITING = re.compile(r"^(?:等|一旦|待)|后$")
_ZH_LATER = re.compile(rf"跟进|[持继]续|再|第{_N}阶段|(?:通知|告诉|提醒|发给|回复)[你您]|汇报|留意|盯|后我")
_ZH_ACTION = re.compile(rf"{_ZH_WORK}|继续|开始|进入")
_ZH_I = re.compile(
    r"(?<![给帮让替请跟和对向诉知醒系自])我们?(?!们|的|觉得|认为|想你|猜|估计|相信|建议|希望|看到|发现|听说|理解|记得)"
)
_ZH_WILL = re.compile(r"(?<![开机社议不待等一])会(?![议后儿])|将|打算|计划|准备|再|继续|接着|要|就|来|去")
_ZH_NO_SUBJECT = _any(
    r"^(?:那么?|所以|然后|并且?|但是?|预计|计划|打算|准备|将[于在]?|会在?|(?:剩下|剩余|其余|余下)[^,]{0,8}?)?"
    rf"(?:{_ZH_WHEN}){{1,2}}(?:还?(?:会|将|要|需要?|计划|打算|准备)|先)?"
    rf"(?:再|继续|接着|进入|启动|着手|开展|进行|把|(?:开始)?(?:{_ZH_WORK}|第{_N})(?![^,]{{0,2}}(?:的|[将会]|截止)))",
    rf"^第{_N}阶段[^,]{{0,8}}?(?:将[于在]?)?{_ZH_WHEN}(?:开始|启动|继续|进行)",
    r"^(?:将|会|并会)(?:持续|继续)(?:关注|跟进|跟踪|留意)",
    r"^(?:[一有等到][^,你您]{1,12}|[^,你您]{1,12}[后了时](?<!稍后))?[就会再](?:第一时间|及时|马上|立即)?"
    r"(?:通知|告诉|提醒)[你您]",
)
_ZH_NO_WORK = _any(
    r"不会|不再|不用|不必|不打算|不需要|无需|无须|没法|无法|可以|可能|也许|都在|有空|没空",
    r"已|刚|昨[天晚]|上周|(?:[查看试问发做写对认醒进系理好完]|完成)了|[查看试问做系]过|[查看找]到",
    r"记住|注意|尽量|下面|以下|如下|简[单要短]|介绍|解释|再次感谢|再说一|再强调",
)
_ZH_TO_OWNER = re.compile(
    r"^(?:请|建议|记得|别忘|不妨|最好|麻烦)|(?<![给向为帮替跟和与诉知醒复发系等])[你您](?!的)|^[你您]|建议"
)

# Labels, in both languages

_LABEL = re.compile(
    r"(?:^|(?<=[,;—] )|(?<=[,;]))\W{0,4}"
    r"(?:(?:my |our |the |planned )?(?:next (?:step|action|phase|task)s?|follow[ -]?ups?(?: (?:action|task|item)s?)?)"
    r"|up next|next up|next|(?:still |left )?to[ -]?do|remaining(?: work)?|phase n ?\+ ?1"
    r"|(?:我的)?(?:后续|下一步|下一?阶段|接下来|待办|待跟进|待完成|跟进)的?(?:计划|工作|安排|事项|行动|步骤|任务|跟进)?(?:如下)?)"
    r"(?: ?\([^()]{1,40}\))?(?: ?:| [-–—] |—|$) ?"
)
_NO_STEP = re.compile(
    r"\W{0,4}(?:$|(?:none|no|nothing|n/?a|nil|not|done|completed?|all done|sent|finished|closed|resolved|tbd)\b"
    r"(?! (?:the|a|phase|it)\b)|\[x\]|(?:暂时?|目前)?(?:无(?![人线锡])|没有|不需要|不用|已|待定))"
)
_FOR_OTHERS = _any(
    r"^(?:you|your|please|consider|up to you|for you|they|he|she)\b|\byou (?:should|can|could|may|might|need|must)\b",
    r"\b(?:for you to|up to you|yours)\b|^(?!i |we )\w{2,20} (?:\w{2,20} )?will\b|^(?:[你您请]|建议|由|对方|他|她)",
    r"\byour (?:decision|call|choice|approval|go-ahead|reply|answer)\b",
)
_CLAUSE = re.compile(r"[^,;]+")
_OWN_FOLLOW_UP = re.compile(rf"^(?:then |and )?(?:follow up|check again)\b.{{0,80}}{_TIME}|^{_ZH_WHEN}再?跟进")


def label_end(plain: str) -> int | None:
    """Where the words after a label such as "Next step:" or "后续：" begin."""
    match = _LABEL.search(plain)
    if not match or (match.start() and match.end() == len(plain) and not plain.endswith(":")):
        return None
    return None if _REPORTED_SPEECH.search(plain, 0, match.start()) else match.end()


def is_own_work(step: str) -> bool:
    """Whether the words after a label name work, and leave it to the writer."""
    if _NO_STEP.match(step) or _OFFER.search(step):
        return False
    return not _FOR_OTHERS.search(step) or commitment_start(step) is not None


def next_step_start(plain: str) -> int | None:
    """Where a sentence such as "The next step is to…" or "Phase 3 comes next" says so."""
    match = _STEP_STATED.search(plain)
    if not match or _OFFER.search(plain) or _REPORTED_SPEECH.search(plain, 0, match.end()):
        return None
    rest = plain[match.end() :].strip()
    if _DENIED.search(plain[: match.start()]) or (rest.strip(".。!") and not is_own_work(rest)):
        return None
    return match.start()


def orders_follow_up(plain: str) -> bool:
    """Whether it is an instruction such as "Follow up on Friday" or "下周再跟进"."""
    return bool(_OWN_FOLLOW_UP.search(plain)) and not _OFFER.search(plain) and not re.search(r"\byour?\b", plain)


def commitment_start(plain: str) -> int | None:
    """Where the clause starts in which the writer takes on later work."""
    plain = _AFTERTHOUGHT.split(plain, maxsplit=1)[0]  # ", OK?" does not turn a promise into an offer.
    if _OFFER.search(plain):
        return None
    reported = _REPORTED_SPEECH.search(plain)
    own = plain[: reported.start()] if reported else plain
    found = _english_commitment(own)
    return _chinese_commitment(own) if found is None else found


def _english_commitment(plain: str) -> int | None:
    wills = [*_I_WILL.finditer(plain), *(_AND_WILL.finditer(plain) if re.match(r"(?:i|we)\b", plain) else ())]
    for will in wills:
        lead = re.split(r";| (?:and|but|so) ", plain[max(0, will.start() - 80) : will.start()])[-1]
        rest = plain[will.end() : will.end() + 240]
        whole = lead + will[0] + rest
        if _NO_WORK.match(rest) or re.search(r"\b(?:doubt|don't think|not sure|whether)\b[^,]*$", lead):
            continue
        if re.search(_TIME, rest) or (_LATER.search(whole) and not _IN_THIS_MESSAGE.search(whole)):
            return will.start() - len(lead)
    return match.start() if (match := _IMPERSONAL.search(plain)) else None


def _chinese_commitment(plain: str) -> int | None:
    others, previous = False, ""
    for found in _CLAUSE.finditer(plain):
        clause = found[0].strip()
        lead, previous = previous, clause
        dated = bool(re.fullmatch(_ZH_WHEN, lead))  # "明天下午，我会……"
        start = max(0, found.start() - len(lead) - 1) if dated else found.start()
        writer = _ZH_I.search(clause)
        if writer:
            others = bool(re.search("[说称]|表示|建议|希望|要求", clause[: writer.start()]))
        elif _ZH_TO_OWNER.search(clause) or re.match("他|她|对方", clause):
            others = True  # Later clauses with no subject are about them too.
        if others or _ZH_NO_WORK.search(clause, writer.start() if writer else 0):
            continue
        if writer:
            rest = clause[writer.end() :]
            timed = dated or _ZH_TIMED.search(clause) or _ZH_WAITING.search(lead)
            if _ZH_ACTION.search(rest) and (timed or (_ZH_WILL.search(rest) and _ZH_LATER.search(clause))):
                return start
        elif _ZH_NO_SUBJECT.search(lead + clause if dated else clause):
            return start
    return None
