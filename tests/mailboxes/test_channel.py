import pytest

from tests.clones.scenes import OWNER
from tests.messaging.contract import ChannelContract


class ByImap:
    name = "mail"

    def __init__(self, world):
        self.world, self.written = world, {}

    def write(self, text, after=None):
        self.world.skip(seconds=1)
        mail = self.world.mail.deliver(text, reply_to=self.written.get(after))
        (message_id,) = self.world.services.mailbox.unhandled(self.world.now, 1)
        self.written[message_id] = mail
        return message_id

    def received(self):
        return [mail.text.strip() for mail in self.world.mail.sent if mail.envelope_to == [OWNER]]


class TestImap(ChannelContract):
    @pytest.fixture
    def world(self, imap_world):
        return imap_world

    @pytest.fixture
    def owner(self, world):
        return ByImap(world)
