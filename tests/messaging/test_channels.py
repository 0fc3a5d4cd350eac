import pytest

from tests.clones.scenes import OWNER, sent_to
from tests.messaging.contract import ChannelContract


class ByGmail:
    name = "mail"

    def __init__(self, world):
        self.world = world

    def write(self, text, after=None):
        self.world.skip(seconds=1)
        return self.world.gmail.deliver(text, reply_to=after)

    def received(self):
        return [mail.text.strip() for mail in sent_to(self.world, OWNER)]


class InTheBrowser:
    name = "browser"

    def __init__(self, world):
        self.world = world

    def write(self, text, after=None):
        return self.world.services.conversation.post(text).id

    def received(self):
        return [each.text for each in self.world.services.conversation.latest() if each.author == "morrow"]


class TestGmail(ChannelContract):
    @pytest.fixture
    def owner(self, world):
        return ByGmail(world)


class TestBrowser(ChannelContract):
    @pytest.fixture
    def owner(self, world):
        return InTheBrowser(world)
