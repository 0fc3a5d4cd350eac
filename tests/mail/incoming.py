from agent.channels.mail.channel import as_incoming
from agent.channels.mail.filter import Verdict
from agent.channels.mail.parse import parse_mail
from agent.core.mailbox import RawMail
from tests.support.world import START


def owners_mail(content):
    return as_incoming(RawMail("1", "1", START, content), parse_mail(content), Verdict("owner"), None)
