"""The page's words for states, times and money, in the owner's language and zone."""

from datetime import date, datetime
from decimal import Decimal

from flask import Flask
from jinja2 import StrictUndefined

from agent.wiring import Services

_WORDS = {
    "done": ("done", "完成"),
    "failed": ("failed", "失败"),
    "missed": ("missed", "错过"),
    "skipped": ("skipped", "跳过"),
    "cancelled": ("cancelled", "取消"),
    "refused": ("refused", "拒绝"),
    "running": ("running", "进行中"),
    "waiting": ("waiting", "等待中"),
    "upcoming": ("to come", "待办"),
    "unrun": ("not run", "未运行"),
    "unfinished": ("unfinished", "未结束"),
    "planned": ("planned", "已计划"),
    "backfilled": ("backfilled", "已补排"),
    "pending": ("pending", "待定"),
    "broken": ("no plan", "无计划"),
    "off": ("not planning", "未启用"),
    "calendar": ("your task", "你的任务"),
    "timer": ("timer", "定时器"),
    "follow-up": ("follow-up", "跟进"),
    "ask": ("asked", "提问"),
    "mail": ("mail", "邮件"),
    "plan": ("plan", "计划"),
    "backfill": ("backfill", "补排"),
    "preview": ("preview", "预览"),
}


def install_wording(app: Flask, services: Services) -> None:
    settings, say = services.settings, services.settings.say

    def word(name: str) -> str:
        return say(*_WORDS.get(name, (name, name)))

    def clock(moment: datetime) -> str:
        return f"{moment.astimezone(settings.zone):%H:%M}"

    def short_date(day: date) -> str:
        return say(f"{day.day} {day:%b}", f"{day.month}月{day.day}日")

    def long_date(day: date) -> str:
        return say(f"{day:%A} {day.day} {day:%B}", f"{short_date(day)} 周{'一二三四五六日'[day.weekday()]}")

    def moment(when: datetime) -> str:
        return f"{short_date(when.astimezone(settings.zone).date())} {clock(when)}"

    def dollars(amount: Decimal) -> str:
        return f"${amount:.4f}" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"

    environment = app.jinja_env
    environment.undefined = StrictUndefined
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update({each.__name__: each for each in (word, clock, short_date, long_date, moment, dollars)})
    environment.globals.update(
        say=say,
        now=services.clock,
        language=say("en", "zh-Hans"),
        budget=settings.budget,
        planning=settings.plan.enabled,
        flower_url=settings.web.flower_url,
        zone=settings.owner.timezone,
    )
