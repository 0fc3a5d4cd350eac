"""The lines of health. Each red one says what to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from agent.core.run import CLONE_LANES
from agent.core.settings import Settings
from agent.watch.facts import Facts, woken_each_tick
from agent.watch.waits import SETBACKS_OF_AN_OUTAGE, next_run, plan_state, waits

DEAD_TICKS = 3
LEAST_FREE_BYTES = 200_000_000
_BACKLOG_TICKS = 5  # the outbox itself takes four to account for a lost draft
_SHORTEST_BACKLOG = timedelta(seconds=15)
# Only a call proves the model, so with no run to make one, old trouble is let go after this long.
_OUTAGE_MEMORY_TICKS = 60
_REFUSAL_MEMORY = timedelta(days=1)

_STEPS = {
    "tick": ("The minute loop", "分钟循环"),
    "calendar": ("Reading the calendar", "读取日历"),
    "inbox": ("Reading the inbox", "读取收件箱"),
    "chain": ("The chain check", "计划链检查"),
    "phone": ("Reading the phone's reports", "读取手机报告"),
    "clones": ("The clones worker", "分身工作进程"),
}
_RESTART = (
    "Restart Morrow (`morrow up`, or `docker compose restart`) and read its log.",
    "请重启 Morrow（`morrow up` 或 `docker compose restart`）并查看日志。",
)
_DOCTOR = (
    "Run `morrow status` for the cause, then `morrow doctor`.",
    "请运行 `morrow status` 查看原因，再运行 `morrow doctor`。",
)
_SIGN_IN = ("Run `morrow auth` to sign in again.", "请运行 `morrow auth` 重新登录。")


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    fix: str = ""
    cause: str = ""  # an error's own words, which may name a path or a calendar: for the owner only


def checks(facts: Facts, now: datetime) -> Iterator[Check]:
    say = facts.settings.say
    if facts.state_problem:
        detail = say("state.json cannot be read.", "无法读取 state.json。")
        yield Check("state", False, detail, say(*_DOCTOR), facts.state_problem)
    if facts.redis_problem:
        fix = say("Start Redis, or Morrow if it runs its own.", "请启动 Redis；若使用内置 Redis，请启动 Morrow。")
        yield Check("redis", False, say("Redis is not answering.", "Redis 没有响应。"), fix, facts.redis_problem)
    else:
        yield (loop := _step(facts, "tick", now))
        if loop.ok:  # without it they are all stale, for the one reason
            yield from (_step(facts, name, now) for name in woken_each_tick(facts.settings))
        yield _google(facts)
        yield _model(facts, now)
        waited = {what: now - facts.waiting_since.get(name, now) for what, name in waits(facts, now).items()}
        yield _plan(facts, now, waited, loop.ok)
        yield _runs(facts, now, waited)
        yield from _backlogs(facts, waited)
    yield _disk(facts)


def moment(when: datetime, settings: Settings) -> str:
    return f"{when.astimezone(settings.zone):%Y-%m-%d %H:%M:%S}"


def _cause(facts: Facts, name: str) -> str:
    return facts.troubles[name].value if name in facts.troubles else ""


def _step(facts: Facts, name: str, now: datetime) -> Check:
    settings, say = facts.settings, facts.settings.say
    what, last = say(*_STEPS[name]), facts.successes.get(name)
    # With every slot busy, the clones worker shows itself only when it renews a lease.
    limit = DEAD_TICKS * settings.tick + (settings.lease / 4 if name == "clones" else timedelta(0))
    if last and now - last <= limit:
        return Check(name, True, say(f"{what} works.", f"{what}正常。"))
    detail = say(f"{what} has not worked yet.", f"{what}尚未成功运行。")
    if last:
        since = moment(last, settings)
        detail = say(f"{what} has not worked since {since}.", f"{what}自 {since} 起没有成功运行。")
    cause = _cause(facts, name)
    fix = _RESTART if not cause else _SIGN_IN if "google" in facts.troubles else _DOCTOR
    return Check(name, False, detail, say(*fix), cause)


def _google(facts: Facts) -> Check:
    say = facts.settings.say
    if cause := _cause(facts, "google"):
        detail = say("Google no longer accepts Morrow's token.", "Google 不再接受 Morrow 的令牌。")
        return Check("google", False, detail, say(*_SIGN_IN), cause)
    return Check("google", True, say("Google has not refused the token.", "Google 未拒绝令牌。"))


def _model(facts: Facts, now: datetime) -> Check:
    say, trouble = facts.settings.say, facts.troubles.get("model")
    if trouble and trouble.value.startswith("refused"):
        last = max(trouble.at, _last_set_back(facts, now, 1) or trouble.at)
        if now - last < _REFUSAL_MEMORY:
            fix = say(
                "Check ANTHROPIC_API_KEY, the account's credit and the model names. The next call that works clears "
                "this; mail Morrow a question to cause one.",
                "请检查 ANTHROPIC_API_KEY、账户余额和模型名称。下一次调用成功后即恢复；可给 Morrow 发一封邮件来触发。",
            )
            detail = say("Claude refuses Morrow's calls.", "Claude 拒绝了 Morrow 的调用。")
            return Check("model", False, detail, fix, trouble.value)
    elif trouble:
        held_up = _last_set_back(facts, now, SETBACKS_OF_AN_OUTAGE)
        if held_up and now - held_up < _OUTAGE_MEMORY_TICKS * facts.settings.tick:
            fix = say(
                "Check this machine's network and status.claude.com. Work resumes by itself.",
                "请检查本机网络和 status.claude.com。恢复后任务会自动继续。",
            )
            return Check("model", False, say("Claude is not answering.", "Claude 没有响应。"), fix, trouble.value)
    return Check("model", True, say("No run is held up by Claude.", "没有任务因 Claude 而受阻。"))


def _last_set_back(facts: Facts, now: datetime, setbacks: int) -> datetime | None:
    runs = (run for run in (*facts.owed, *facts.recently_ended) if run.lane in CLONE_LANES and run.outcome != "done")
    return max((run.ended or now for run in runs if run.setbacks >= setbacks), default=None)


def _plan(facts: Facts, now: datetime, waited: dict[str, timedelta], loop_works: bool) -> Check:
    say = facts.settings.say
    for day in facts.days:
        state = plan_state(facts, day, now)
        forgotten = state == "missing" and (not loop_works or waited[str(day.date)] > DEAD_TICKS * facts.settings.tick)
        if state == "failing" or forgotten:
            fix = say(
                f"See why with `morrow runs`, then run `morrow plan {day.date}`.",
                f"请用 `morrow runs` 查看原因，再运行 `morrow plan {day.date}`。",
            )
            return Check("plan", False, say(f"{day.date} has no plan.", f"{day.date} 没有计划。"), fix)
    return Check("plan", True, say("No plan is overdue.", "没有逾期的计划。"))


def _runs(facts: Facts, now: datetime, waited: dict[str, timedelta]) -> Check:
    say, run = facts.settings.say, next_run(facts, now)
    if run and waited["runs"] > DEAD_TICKS * facts.settings.tick:
        detail = say(f"{run.id} is due and no worker takes it.", f"{run.id} 已到期，但没有工作进程接手。")
        return Check("runs", False, detail, say(*_RESTART))
    return Check("runs", True, say("No run is overdue.", "没有逾期的任务。"))


def _backlogs(facts: Facts, waited: dict[str, timedelta]) -> Iterator[Check]:
    say = facts.settings.say
    limit = max(_BACKLOG_TICKS * facts.settings.tick, _SHORTEST_BACKLOG)
    stuck = {what for what, span in waited.items() if span > limit}
    if "settle" in stuck:
        run = facts.unsettled[0]
        detail = say(f"{run.id} has ended but cannot be logged or stamped.", f"{run.id} 已结束，但无法记录或标记。")
        yield Check("settle", False, detail, say(*_DOCTOR), _cause(facts, "post" if run.message_id else "settle"))
    else:
        yield Check("settle", True, say("No ended run is stuck.", "没有卡住的已结束任务。"))
    if "outbox" in stuck:
        detail = say("Mail is stuck in the outbox.", "邮件滞留在发件箱中。")
        yield Check("outbox", False, detail, say(*_DOCTOR), _cause(facts, "post"))
    else:
        yield Check("outbox", True, say("No mail is stuck.", "没有滞留的邮件。"))
    if "audit" in stuck:
        detail = say("The hourly audit of the calendar keeps failing.", "每小时的日历核对持续失败。")
        yield Check("audit", False, detail, say(*_DOCTOR), _cause(facts, "audit"))


def _disk(facts: Facts) -> Check:
    say = facts.settings.say
    if facts.free_bytes >= LEAST_FREE_BYTES:
        return Check("disk", True, say("The disk has room.", "磁盘空间充足。"))
    free = facts.free_bytes // 1_000_000
    detail = say(f"The disk has only {free} MB free.", f"磁盘仅剩 {free} MB。")
    return Check("disk", False, detail, say("Free space on the disk that holds the home.", "请清理主目录所在的磁盘。"))
