"""Pieces of work. Each is set going, and later says what the outside world should have seen, and what it saw.

The model never words anything the same way twice, so a step that is thought through again shows up as a repeat.
"""

import itertools
import re
from collections import Counter

from agent.agenda.markers import Provenance
from agent.core.grant import OWNER
from agent.sandbox import call, calls
from agent.web.app import create_app
from benchmarks.crashes.booking_server import booking_server
from tests.support.appointments import OwnGoogleCalendar, handles, jan

_wording = itertools.count()


def _fresh(text):
    return f"{text} {next(_wording)}"


def _seen(world):
    """Every mail, event and stamp on the servers, and each run's outcome."""
    seen = Counter(f"mail: {_plain(subject)}" for subject in world.servers.subjects_sent())
    seen.update(f"event: {_plain(title)} {stamp.partition(':')[0]}".strip() for title, stamp in world.servers.events())
    seen.update(f"run: {run.trigger} {run.outcome}" + " unsettled" * (not run.settled) for run in world.runs())
    seen["log rows"] = sum(line.startswith("| 20") for line in world.log().splitlines())
    return seen


def _plain(text):
    return re.sub(r" \d+\b|“.*", "", text).strip()


def task_with_children(world):
    def script(request):
        if "Price vendor" in request.prompt:
            note = call("write_note", path="notes/prices.md", text=_fresh("A price"), append=True)
            return "Priced." if request.turn else note
        if request.turn == 0:
            return call("spawn_clone", clones=[{"query": f"Price vendor {name}", "tools": ["vault"]} for name in "AB"])
        effects = calls(
            ("remember", {"text": _fresh("The owner's vendor is number")}),
            ("schedule_task", {"title": _fresh("Renew"), "start": "2027-02-01T09:00", "description": ""}),
            ("send_mail", {"to": [world.sandbox.owner], "subject": _fresh("Verdict"), "body": "Vendor A."}),
        )
        return effects if request.turn == 1 else "Compared."

    def verdict():
        seen = _seen(world)
        seen["note lines"] = (world.home / "vault/notes/prices.md").read_text().count("A price")
        seen["memories"] = len(world.services.memory.recent(10))
        effects = {"mail: Verdict": 1, "event: Renew": 1, "note lines": 2, "memories": 1}
        return effects | {"event: Compare vendors done": 1, "run: calendar done": 1, "log rows": 1}, seen

    world.claude.script = script
    world.servers.task("Compare vendors")
    return verdict


def owners_mail(world):
    world.claude.script = lambda request: "Answered." if request.turn else call("reply", body=_fresh("It is"))
    message = world.servers.mail.deliver("What is two and two?", subject="Sum")

    def verdict():
        seen = _seen(world) + Counter(f"label: {label}" for label in world.servers.labels(message))
        return {"mail: Re: Sum": 1, "label: morrow-handled": 1, "run: mail done": 1, "log rows": 1}, seen

    return verdict


def chat(world):
    def script(request):
        if request.turn == 0:
            return call("schedule_task", title=_fresh("Renew"), start="2027-02-01T09:00", description="")
        return call("reply", body=_fresh("Set for day")) if request.turn == 1 else "Answered."

    def verdict():
        seen, store = _seen(world), world.services.message_store("browser")
        seen.update(f"chat: {_plain(message.text)}" for message in store.latest(10))
        seen["unhandled messages"] = len(store.unhandled())
        said = {"chat: Remind me to renew": 1, "chat: Set for day": 1}
        return said | {"event: Renew": 1, "run: chat done": 1, "log rows": 1}, seen

    world.claude.script = script
    world.services.conversation.post("Remind me to renew")
    return verdict


def chat_app(world):
    """On Telegram, or with `--servers matrix` on Matrix. The answer is long enough to go in two parts."""

    def script(request):
        if request.turn == 0:
            return call("schedule_task", title=_fresh("Renew"), start="2027-02-01T09:00", description="")
        body = f"{_fresh('First')}\n{'a' * 3000}\n\n{_fresh('Second')}\n{'b' * 3000}"
        return call("reply", body=body) if request.turn == 1 else "Answered."

    def verdict():
        received = owner.received()
        notice = next((at for at, text in enumerate(received) if "may not have been sent" in text), len(received))
        parts = Counter(f"chat: {_plain(text.splitlines()[0])}" for text in received[:notice])
        # Telegram cannot say whether a part went. Such a part counts as sent if the owner was told, with its text.
        struck, told = world.servers.struck_at(), "".join(received[notice:])
        if owner.name == "telegram" and (struck.endswith("sendMessage") or struck == "messengers.db write"):
            parts |= Counter(f"chat: {word}" for word in ("First", "Second") if word in told)
            world.servers.wire.left_a_doubt = bool(told)
        elif told:
            parts["a needless doubt"] = 1
        seen = _seen(world) + parts
        seen["unhandled messages"] = len(world.services.channels[owner.name].unhandled(world.now))
        return {"chat: First": 1, "chat: Second": 1, "event: Renew": 1, "run: chat done": 1, "log rows": 1}, seen

    owner, world.claude.script = world.servers.chat_app(), script
    owner.say("Remind me to renew")
    return verdict


def approval(world):
    proposal = call("send_mail", to=["client@example.org"], subject="Quote", body="Forty.")
    world.claude.script = lambda request: "Asked." if request.turn else proposal
    world.servers.task("Send the quote", "notify: no")
    world.tick(2)
    (question,) = world.servers.mail.sent
    world.servers.mail.deliver(re.search(r"approve \w{6}", question.text)[0], reply_to=question)
    expected = {"mail: Approval needed:": 1, "mail: Re: Approval needed:": 1, "mail: Quote": 1, "log rows": 2}
    expected |= {"event: Send the quote done": 1, "run: calendar done": 1, "run: mail done": 1}
    return lambda: (expected, _seen(world))


def timer(world):
    world.sandbox.pages["/pages/bid"] = "<p>Bidding is open</p>"
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.claude.script = lambda request: "The bid is in. Next step: draft the contract."
    provenance = Provenance(event="timer00001", trigger="timer", grant=OWNER.handed_down())
    condition = f'verify: {world.sandbox.url}/pages/bid contains "open"'
    world.services.timers.set(provenance, "Bid", world.later(minutes=1), condition)
    expected = {"event: Bid done": 1, "event: Follow-up: Next step: draft the contract.": 1}
    return lambda: (expected | {"run: timer done": 1, "log rows": 1}, _seen(world))


def plan(world):
    def script(request):
        hour = 9 + next(_wording) % 10
        tasks = [{"start": f"{hour}:{minute}", "title": _fresh("Study")} for minute in (10, 20, 30)]
        return "Because." if request.turn else call("plan_tasks", tasks=tasks)

    world.claude.script = script
    world.configure(plan={"enabled": True, "min_events": 0})
    (world.home / "vault/goals").mkdir(parents=True)
    (world.home / "vault/goals/annual.md").write_text("Learn to read Japanese.")
    world.skip(hours=10, minutes=43)
    world.tick()

    def verdict():
        seen = _seen(world)
        seen["reasons"] = (world.home / "vault/days/2027-01-06.md").read_text().count("Because.")
        evening = {"mail: Morrow: the plan for-01-06": 1}
        return evening | {"event: Study": 3, "reasons": 1, "run: plan done": 1, "log rows": 1}, seen

    return verdict


def _appointments_seen(world, own):
    seen = _seen(world)
    seen.update(" ".join((_plain(each.title), each.start, *each.guests)) for each in own.entries())
    return seen


def appointments(world):
    """A move or a cancellation that is done again would be refused, so a refusal counts as a fault."""

    def script(request):
        refusals.extend(request.errors)
        if request.turn != 1:
            return "Arranged." if request.turn else call("list_events", start="2027-01-06", end="2027-01-07")
        first, second = handles(request.results[0])
        return calls(
            ("add_appointment", {"title": _fresh("Lunch"), "start": "2027-01-07T12:00", "end": "2027-01-07T13:00"}),
            ("change_appointment", {"id": first, "start": "2027-01-08T09:00"}),
            ("change_appointment", {"id": second, "start": "cancel"}),
        )

    own, refusals = world.servers.owners_calendar(world), []
    own.add("Dentist", jan(6, 9))
    own.add("Gym", jan(6, 18))
    world.claude.script = script
    world.servers.task("Arrange the week", "notify: no")
    expected = {"Lunch 07 12:00": 1, "Dentist 08 09:00": 1}
    expected |= {"event: Arrange the week done": 1, "run: calendar done": 1, "log rows": 1}
    return lambda: (expected, _appointments_seen(world, own) + Counter(refusals))


def invitation(world):
    own, guest = world.servers.owners_calendar(world), "client@example.org"
    proposal = call("add_appointment", title="Review", start="2027-01-07T12:00", end="2027-01-07T13:00", invite=[guest])
    world.claude.script = lambda request: "Asked." if request.turn else proposal
    world.servers.task("Invite the client", "notify: no")
    world.tick(2)
    (question,) = world.servers.mail.sent
    world.servers.mail.deliver(re.search(r"approve \w{6}", question.text)[0], reply_to=question)
    expected = {"mail: Approval needed: Add": 1, "mail: Re: Approval needed: Add": 1, f"Review 07 12:00 {guest}": 1}
    expected |= {"event: Invite the client done": 1, "run: calendar done": 1, "run: mail done": 1, "log rows": 2}
    expected |= {guest: int(isinstance(own, OwnGoogleCalendar))}  # Radicale notifies nobody
    return lambda: (expected, _appointments_seen(world, own) + Counter(world.calendar.notified))


def _ask_then_paint(request):
    if request.turn == 0:
        return call("ask_owner", question=_fresh("Which of colours"))
    heard = "green" in request.results[0] if request.turn == 1 else False
    return call("schedule_task", title=_fresh("Buy green"), start="2027-02-01T09:00") if heard else "Chosen."


def parking(world):
    """Up to the point where the run is parked."""

    def verdict():
        seen = Counter(what.partition(" until")[0] for what in _seen(world).elements())
        seen += Counter(parked=sum(run.is_parked for run in world.runs()))
        seen["open questions"] = len(world.services.waits.questions())
        waiting = {"event: Paint waiting for your answer": 1, "run: calendar None unsettled": 1}
        return waiting | {"mail: Question: Paint": 1, "parked": 1, "open questions": 1}, seen

    world.claude.script = _ask_then_paint
    world.servers.task("Paint", "notify: no")
    return verdict


def answer(world):
    world.claude.script = _ask_then_paint
    world.servers.task("Paint")
    world.tick(2)
    (asked,) = world.servers.mail.sent
    world.servers.mail.deliver("Make it green.", reply_to=asked)
    expected = {"mail: Question: Paint": 1, "mail: Paint": 1, "event: Buy green": 1, "event: Paint done": 1}
    return lambda: (expected | {"run: calendar done": 1, "run: mail done": 1, "log rows": 2}, _seen(world))


def third_party(world):
    def script(request):
        letter = ("send_mail", {"to": [client], "subject": "Offer", "body": _fresh("Is it")})
        if request.turn == 0:
            return calls(letter, ("wait_for_reply", {"until": "2027-01-08T09:00"}))
        heard = request.turn == 1 and "Agreed" in request.results[1]
        return call("schedule_task", title=_fresh("Invoice"), start="2027-02-01T09:00") if heard else "Settled."

    client, world.claude.script = "client@example.org", script
    world.configure(mail={"trusted": [client]})
    world.servers.task("Offer", "notify: no")
    world.tick(2)
    (letter,) = world.servers.mail.sent
    world.servers.mail.deliver("Agreed.", sender=client, reply_to=letter)
    expected = {"mail: Offer": 1, "mail: Answer: Re: Offer": 1, "event: Invoice": 1, "event: Offer done": 1}
    return lambda: (expected | {"run: calendar done": 1, "run: mail done": 1, "log rows": 2}, _seen(world))


def repeat(world):
    """The series is set, and its first instance comes due during the recovery."""

    def script(request):
        weekly = {"start": f"{first:%Y-%m-%dT%H:%M:%SZ}", "description": "say: Bins out", "repeat": "FREQ=WEEKLY"}
        return "Set." if request.turn else call("schedule_task", title=_fresh("Bins"), **weekly)

    def verdict():
        seen = Counter({what: count for what, count in _seen(world).items() if not what.startswith("event: ")})
        seen["series"] = sum(each.recurs for each in world.services.calendar.events(instances=False))
        return {"series": 1, "mail: Bins": 1, "run: calendar done": 1, "run: repeat done": 1, "log rows": 2}, seen

    first, world.claude.script = world.later(minutes=6), script
    world.servers.task("Set it up", "notify: no")
    return verdict


def reminder(world):
    world.servers.task("Pills", "say: Take them")
    return lambda: ({"mail: Pills": 1, "event: Pills done": 1, "run: calendar done": 1, "log rows": 1}, _seen(world))


def hook(world):
    """The caller sends it twice, with one key."""

    def script(request):
        if request.turn or "parcel" not in request.prompt:
            return "Someone rang."
        return call("schedule_task", title=_fresh("Collect"), start="2027-02-01T09:00", description="")

    world.configure(hooks={"bell": {"token": "bell-token", "task": "See who rang", "tools": ["calendar"]}})
    world.claude.script, headers = script, {"Authorization": "Bearer bell-token", "Idempotency-Key": "ring"}
    for _ in range(2):
        create_app(world.services).test_client().post("/hooks/bell", data="A parcel: parcel 7", headers=headers)
    expected = {"event: See who rang done": 1, "event: Collect": 1, "mail: See who rang": 1}
    return lambda: (expected | {"run: hook done": 1, "log rows": 1}, _seen(world))


def _ask_to_book(world):
    """A task that calls a marked tool. Returns the calls that reach the server."""

    def script(request):
        return "Over." if request.turn or "approve a call" in request.prompt else call("hotel__book", room="Twin")

    bookings, world.claude.script = [], script
    world.servers.cleanup.enter_context(booking_server(world.servers.wire, bookings))
    world.configure(mcp={"hotel": {"command": ["hotel"], "approve": ["book"]}})
    world.servers.task("Book", "tools: hotel\nnotify: no")
    return bookings


_ASKED_TO_BOOK = {"mail: Approval needed: call the tool hotel__book": 1, "event: Book done": 1, "run: calendar done": 1}


def held_call(world):
    """Up to the point where the owner has been asked."""
    bookings = _ask_to_book(world)

    def verdict():
        seen = _seen(world) + Counter(bookings=len(bookings), held=len(world.services.approvals.held()))
        return _ASKED_TO_BOOK | {"held": 1, "log rows": 1}, seen

    return verdict


def call_approval(world):
    """From the owner's yes, which sets the follow-up run."""

    def verdict():
        seen = _seen(world) + Counter(bookings=len(bookings))
        # A server cannot say whether a call arrived. Such a call counts as made if the owner was told, with its text.
        doubts = [mail for mail in world.servers.mail.sent if "not known whether" in mail.text and "Twin" in mail.text]
        # The doubt runs from the record of the call, through the ledger's new position, to the record of its result.
        if doubts and re.search("MCP|effects|position", world.servers.struck_at()):
            world.servers.wire.left_a_doubt = True
            seen["bookings"] = max(len(bookings), 1)
            seen["mail: Approved, but there is a problem: call the tool hotel__book"] -= 1
        elif world.servers.wire.fault == "lost answer" and world.servers.struck_at() == "MCP book":
            seen["a doubt that was not told"] = 1
        return expected, seen

    bookings = _ask_to_book(world)
    world.tick(2)
    (question,) = world.servers.mail.sent
    world.servers.mail.deliver("Yes", reply_to=question)
    expected = _ASKED_TO_BOOK | {"mail: Re: Approval needed: call the tool hotel__book": 1, "run: mail done": 1}
    expected |= {"event: Approved: Book done": 1, "mail: Approved: Book": 1, "run: follow-up done": 1}
    expected |= {"bookings": 1, "log rows": 3}
    return verdict


def approved_call(world):
    """The follow-up run, which makes the call."""
    verdict = call_approval(world)
    world.tick()
    return verdict


STORIES = {
    story.__name__: story
    for story in (
        task_with_children,
        owners_mail,
        chat,
        chat_app,
        approval,
        timer,
        plan,
        appointments,
        invitation,
        parking,
        answer,
        third_party,
        repeat,
        reminder,
        hook,
        held_call,
        call_approval,
        approved_call,
    )
}
