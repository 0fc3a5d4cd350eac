"""Work in the owner's own inbox, which needs `--servers open`."""

import itertools
import re
from collections import Counter
from unittest.mock import patch

from imapclient import IMAPClient

from agent.sandbox import call, calls
from tests.support.inboxes import id_of, ids

_wording = itertools.count()


def _runs(world):
    return Counter(f"run: {run.trigger} {run.outcome}" for run in world.runs())


def triage(world):
    """The log must also hold each change once, or undoing the run would do too little or too much."""

    def script(request):
        refusals.extend(request.errors)
        if request.turn != 1:
            return "Sorted." if request.turn else call("search_inbox", query="is:new")
        question, notice = (id_of(request.results[0], subject) for subject in ("Question", "Notice"))
        return calls(
            ("sort_inbox", {"ids": [question], "action": "flag"}),
            ("sort_inbox", {"ids": [notice], "action": "archive"}),
            ("draft_reply", {"id": question, "body": f"Answer {next(_wording)}"}),
        )

    def verdict():
        seen = _runs(world) + Counter(map(" ".join, inbox.state("Archive", "Drafts"))) + Counter(refusals)
        log = world.services.inbox_changes
        seen.update(f"logged: {each.kind} {each.state}" for run in world.runs() for each in log.of(run.keys))
        seen["cursors"] = len(list(world.redis.client.scan_iter("morrow:flag:new-mail:*")))
        mails = ("INBOX Question \\Flagged", "Archive Notice", "Drafts Re: Question \\Draft \\Seen")
        logged = (f"logged: {kind} done" for kind in ("flag", "move", "draft"))
        return dict.fromkeys((*mails, *logged, "cursors", "run: calendar done"), 1), seen

    inbox, refusals = world.servers.owners_inbox(world), []
    inbox.receive("Question"), inbox.receive("Notice")
    world.claude.script = script
    world.servers.task("Triage", "if new mail: any\nnotify: no")
    return verdict


def triage_without_move(world):
    """On a server without MOVE, a move is three commands."""
    real = IMAPClient.has_capability
    lacking = patch.object(IMAPClient, "has_capability", lambda client, name: name != "MOVE" and real(client, name))
    world.servers.cleanup.enter_context(lacking)
    return triage(world)


def mail_as_owner(world):
    def script(request):
        if request.turn != 1:
            return "Asked." if request.turn else call("search_inbox", query="terms")
        return call("draft_reply", id=ids(request.results[0])[0], body="Agreed.", send=True)

    def verdict():
        services, now = world.services, world.now
        state, struck_at = services.approvals.table.get(code).state, world.servers.struck_at()
        if state == "in doubt" and (struck_at == "SMTP data" or "smtp-as:" in struck_at):  # SMTP cannot say
            world.servers.wire.left_a_doubt = True
            told = sum("Agreed." in mail.text for mail in world.servers.mail.sent[1:])
            return {"told": 1}, Counter({"told": told, "sent again": len(inbox.sent) > 1})
        if state == "carried out":  # a copy that could not be filed waits for the hourly tidying
            world.skip(hours=2)
            services.tidy_owner_mail()
            world.now = now
        seen = Counter({state: 1, "sent": len(inbox.sent), "in Sent": len(inbox.mails("Sent"))})
        return {"carried out": 1, "sent": 1, "in Sent": 1}, seen

    inbox = world.servers.owners_inbox(world)
    inbox.receive("Terms")
    world.claude.script = script
    world.servers.task("Agree", "notify: no")
    world.tick(2)
    (question,) = world.servers.mail.sent
    code = re.search(r"approve (\w{6})", question.text)[1]
    world.servers.mail.deliver(f"approve {code}", reply_to=question)
    return verdict


INBOX_STORIES = {story.__name__: story for story in (triage, triage_without_move, mail_as_owner)}
