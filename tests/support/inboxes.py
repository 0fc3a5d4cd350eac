"""Give a World's owner an inbox of their own, on a running Dovecot."""

import re
from contextlib import contextmanager

from tests.support.mail_servers import MailAccount

ANN, BO = "Ann Lee <ann@example.net>", "bo@example.net"
NEWSLETTER = {"sender": "news@shop.example", "headers": {"List-Unsubscribe": "<mailto:off@shop.example>"}}


class OwnInbox(MailAccount):
    def __init__(self, dovecot, clock):
        super().__init__(dovecot, clock)
        self.address = self.address.replace("morrow", "me")
        self.maildir = dovecot.folder / "homes" / self.address / "Maildir"

    @property
    def settings(self):
        """For [accounts.NAME]."""
        return {key: value for key, value in super().settings.items() if key != "authserv_ids"}

    def receive(self, subject, body="Hello.", sender=ANN, **more):
        return self.deliver(body, subject, sender, **more)

    def wrote(self, subject, body="Any news?", to=ANN, headers=None, **more):
        return self.deliver(body, subject, self.address, headers={"To": to, **(headers or {})}, folder="Sent", **more)

    def subjects(self, folder="INBOX"):
        return sorted(mail.subject for mail in self.mails(folder))

    def state(self, *folders):
        """Every mail's folder, subject and flags."""
        return sorted(
            (folder, mail.subject, *sorted(mail.label_ids))
            for folder in ("INBOX", *folders)
            for mail in self.mails(folder)
        )


@contextmanager
def own_inbox(world, dovecot, name="mine", **settings):
    with OwnInbox(dovecot, lambda: world.now) as inbox:
        world.configure(accounts={name: inbox.settings | settings})
        yield inbox


def ids(listing):
    return re.findall(r"^id (\w+),", listing, re.M)


def id_of(listing, subject):
    (found,) = re.findall(rf"^id (\w+), .*: {re.escape(subject)}$", listing, re.M)
    return found
