"""Hide one-time codes and sign-in links from the model. It goes by wording, so it is a best effort."""

import re
from bisect import bisect_left

CODE, LINK = "[code hidden]", "[sign-in link hidden]"
_NEAR = 200  # characters between the wording and the code
_NEAR_LINK = 400

_CODE_WORDS = re.compile(
    r"\b(?:verification|verify|security|one[- ]?time|single[- ]use|temporary|log[- ]?(?:in|on)|sign[- ]?in|launch"
    r"|authentication|authori[sz]ation|auth|activation|recovery|backup|reset|two[- ](?:factor|step)|2-step|guard)"
    r"[\w -]{0,12}?\b(?:codes?|pins?|passwords?|key|token)\b"
    r"|\b(?:otp|2fa|mfa|pass ?code)\b"
    r"|\b(?:your|this|following|enter(?: the)?|use(?: the)?) (?:[\w-]{1,20} ){0,2}?(?:code|pin)"
    r"(?= ?(?:[:：.\d]|$|(?:is|to|for|below|above|will|expires|when|within)\b))"
    r"|(?:^|(?<=[.!?] ))[ \t]{0,8}code ?[:：]|\b(?:confirmation|access) code\b"
    r"|\bcode (?:that )?you (?:asked for|requested)\b"
    r"|\b(?:use|enter|type)(?= \d[\d -]{3,9} to (?:sign|log|verify|confirm|reset|activate))"
    r"|(?:验证|驗證|校验|校驗|动态|動態|确认|確認|安全|登录|登陆|登入|授权|激活|认证|認證)代?[码碼]"
    r"|(?:动态|動態|一次性|临时|臨時)(?:密[码碼]|口令|代码)",
    re.I | re.M,
)
_OTHER_CODES = re.compile(
    r"promo|discount|coupon|voucher|referral|gift|zip|post|area|dress|error|source|tracking|booking|reservation"
    r"|flight|door|gate|sort|tax|meeting|qr",
    re.I,
)
_BOOKING = re.compile(r"\b(?:booking|reservation|flight|itinerary|meeting id)\b|预订|航班", re.I)
_CODE_SHAPE = re.compile(
    r"(?:(?<![A-Za-z0-9$€£¥￥#@/.,+_=-])|(?<=code=)|(?<=code is #)|(?<=[\u4e00-\u9fff][.,]))"
    r"(?:(?:[A-Z]{1,3}-)?(?:\d(?: \d){3,7}|\d{3,4}[ \u00a0-]\d{3,4}|\d{4,10})"
    r"|(?=[A-Za-z-]{0,11}\d)[A-Za-z0-9]{3,6}-[A-Za-z0-9]{3,6}"
    r"|(?=[A-Za-z]{0,11}\d)(?=\d{0,11}[A-Za-z])[A-Za-z0-9]{5,12})"
    r"(?![A-Za-z0-9@_%年元]|[-/.,:]\d(?!\d?\s?(?:分钟|分鐘|小时|min)))"
)
_LETTERS_ONLY = re.compile(r"(?:(?<=code: )|(?<=code is )|(?<=码：)|^)[A-Z]{3,5}-?[A-Z]{3,5}(?=[.。]?$)", re.M)
_YEAR = re.compile(
    r"(?:©|\(c\)|copyright|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?(?: \d\d?,?)?) ?$", re.I
)

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]{}\\，。；、（）“”]+", re.I)
_LINK_WORDS = re.compile(
    r"\b(?:magic|log[- ]?in|sign[- ]?in|one[- ]time|verification|activation|reset) link"
    r"|\b(?:sign|log)[- ]?in\b|\b(?:reset|change|set|choose|forgot)\b[\w ]{0,16}\bpassword|\bpassword reset"
    r"|\b(?:verify|confirm|activate|unlock|recover)\b[\w ]{0,16}\b(?:e-?mail|account|address|identity|device)"
    r"|登[录陆入]|(?:重置|重设|找回|修改).{0,6}密[码碼]|密[码碼]重[置设]|(?:验证|确认|激活).{0,6}(?:邮箱|邮件地址|[账帐][户号]|身份)",
    re.I,
)
_LINK_PATH = re.compile(
    r"(?<![a-z])(?:magic|log[-_]?in|sign[-_]?in|auth(?:enticate)?|sso|otp|verify|verification|reset|recover|activate"
    r"|passwordless|(?:access|auth|login|reset)?[-_]?token=)(?![a-z]{2}(?<!=..))",
    re.I,
)
# Long, and not words with hyphens.
_OPAQUE = re.compile(r"(?<![A-Za-z0-9])(?=[a-z]{0,64}[A-Z0-9])[A-Za-z0-9]{12}|[?&#](?:token|code|otp|key|t)=[^&]{4}")
_TOKEN = re.compile(r"[?&#/](?=[\w-]{0,40}\d)[\w-]{8}|=[\w%-]{6}|/[a-z]{16}")


def hide_one_time(text: str, subject: str = "") -> str:
    """`subject` is that of the mail which the text is part of: it often says alone what the mail is."""
    return _hide_codes(_hide_links(text, subject), subject)


def _hide_links(text: str, subject: str) -> str:
    wording = [each.start() for each in _LINK_WORDS.finditer(_URL.sub(lambda url: " " * len(url[0]), text))]
    is_about_signing_in = bool(_LINK_WORDS.search(subject) or _code_wording(subject))

    def hidden(url: re.Match[str]) -> str:
        rest = "/" + url[0].split("/", 3)[3] if url[0].count("/") > 2 else url[0][url[0].find("?") :]
        has_secret = _OPAQUE.search(rest)
        by_address = _LINK_PATH.search(url[0]) and (has_secret or _TOKEN.search(rest))
        by_wording = has_secret and (is_about_signing_in or _is_near(wording, url, _NEAR_LINK))
        return LINK if by_address or by_wording else url[0]

    return _URL.sub(hidden, text)


def _hide_codes(text: str, subject: str) -> str:
    wording, is_about_a_code = _code_wording(text), bool(_code_wording(subject))
    if not (wording or is_about_a_code):
        return text

    def hidden(code: re.Match[str]) -> str:
        is_year = re.fullmatch(r"20\d\d", code[0]) and _YEAR.search(text[max(0, code.start() - 20) : code.start()])
        return CODE if not is_year and (is_about_a_code or _is_near(wording, code, _NEAR)) else code[0]

    return re.sub(f"{_CODE_SHAPE.pattern}|{_LETTERS_ONLY.pattern}", hidden, text, flags=re.M)


def _code_wording(text: str) -> list[int]:
    """Where the text speaks of a code that signs in. A booking's or a shop's is the owner's to ask for."""
    is_booking = bool(_BOOKING.search(text))
    return [
        each.start()
        for each in _CODE_WORDS.finditer(text)
        if not _OTHER_CODES.search(each[0])
        and not (is_booking and re.search("(?i)confirmation|确认|pass ?code", each[0]))
    ]


def _is_near(positions: list[int], match: re.Match[str], distance: int) -> bool:
    index = bisect_left(positions, match.start() - distance)
    return index < len(positions) and positions[index] <= match.end() + distance // 2
