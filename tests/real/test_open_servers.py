"""The main job with no Google setting: `morrow up` on real Redis, Radicale and Dovecot. Only the model is played."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
import tomlkit

from agent.core.home import load_settings
from agent.sandbox import call
from agent.wiring import Services
from tests.support.mail_servers import OWNER, Dovecot, MailAccount
from tests.support.radicale import RadicaleServer
from tests.support.stack import Stack
from tests.support.waiting import wait_for

CLIENT = "client@example.net"
PLAN = [{"start": f"1{hour}:00", "minutes": 5, "title": f"Step {hour}", "description": ""} for hour in range(6)]


def script(request):
    if request.turn:
        return "Done."
    if "plan_tasks" in request.tools:
        return call("plan_tasks", tasks=PLAN)
    if "Send the quote" in request.prompt:
        return call("send_mail", to=[CLIENT], subject="报价", body="Forty, all in.")
    return "Four."


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("open")
    with RadicaleServer(folder / "radicale") as radicale, Dovecot() as dovecot, MailAccount(dovecot) as mail:
        phone = radicale.new_calendar()
        plan = {"enabled": True, "min_events": 0, "at": "23:59:59", "evening_mail": False}
        with Stack(folder / "home", started=False, plan=plan, caldav=phone.settings, mailbox=mail.settings) as stack:
            settings_file = stack.home / "morrow.toml"
            settings = tomlkit.parse(settings_file.read_text())
            del settings["google"]
            settings_file.write_text(tomlkit.dumps(settings))
            (stack.home / "google-token.json").unlink()
            stack.settings = load_settings(stack.home)
            stack.services, stack.phone, stack.mail = Services(stack.settings), phone, mail
            stack.sandbox.claude.script = script
            yield stack.start()
            assert [stack.sandbox.count(service) for service in ("calendar", "gmail", "oauth")] == [0, 0, 0]


def now():
    return datetime.now(UTC).replace(microsecond=0)


def sent(stack, wanted):
    return [mail for mail in stack.mail.sent if wanted(mail)]


def let_ticks_pass(stack):
    for _ in range(3):
        stack.ready()


def test_it_plans_a_day_once(stack):
    day = stack.services.today() + timedelta(days=3)
    for _ in range(2):
        assert stack.morrow("plan", day).returncode == 0
    titles = [event["summary"] for event in stack.phone.events() if event["summary"].startswith("Step")]
    assert sorted(titles) == [task["title"] for task in PLAN]


def test_it_runs_a_task_that_another_client_made_and_then_moved(stack):
    uid = stack.phone.add("Ring the notary", now() + timedelta(hours=2), "notify: no")
    let_ticks_pass(stack)
    assert stack.outcomes("task:") == []
    stack.phone.edit(uid, start=now())
    wait_for(lambda: stack.phone.get(uid).get("location", "").startswith("done"), "the stamp")
    let_ticks_pass(stack)
    assert sum("Ring the notary" in request.prompt for request in stack.sandbox.claude.requests) == 1


def test_it_answers_a_mail_in_its_thread(stack):
    mail = stack.mail.deliver("What is two and two?", "算术")
    wait_for(lambda: "morrow-handled" in stack.mail.flags(mail), "the handled mark")
    let_ticks_pass(stack)
    (answer,) = sent(stack, lambda each: each.header("In-Reply-To") == mail.header("Message-ID"))
    assert (answer.envelope_to, answer.subject, answer.text.strip()) == ([OWNER], "Re: 算术", "Four.")
    assert [each.raw for each in stack.mail.mails("Sent")].count(answer.raw) == 1


def test_it_holds_a_mail_across_a_kill_and_sends_it_once_approved(stack):
    stack.phone.add("Send the quote", now(), "notify: no")
    (question,) = wait_for(lambda: sent(stack, lambda each: "Forty, all in." in each.text), "the request")
    let_ticks_pass(stack)
    stack.kill()
    assert sent(stack, lambda each: CLIENT in each.envelope_to) == []
    stack.mail.deliver(re.search(r"approve \w{6}", question.text)[0], reply_to=question)
    stack.start()
    wait_for(lambda: sent(stack, lambda each: CLIENT in each.envelope_to), "the approved mail")
    let_ticks_pass(stack)
    (quote,) = sent(stack, lambda each: CLIENT in each.envelope_to)
    assert (quote.subject, quote.text.strip()) == ("报价", "Forty, all in.")


def test_it_is_healthy_and_the_doctor_passes_its_servers(stack):
    wait_for(lambda: stack.morrow("status").returncode == 0, "health")
    assert "Google" not in stack.morrow("status").stdout
    report = json.dumps(json.loads(stack.morrow("doctor", "--json").stdout))
    assert f"will send as {stack.mail.address}" in report and f"The last mail from {OWNER} passed" in report
    assert stack.mail.dovecot.password not in stack.output + report
