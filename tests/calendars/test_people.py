"""From a name to an address, on a real CardDAV server."""

import pytest

from agent.clones.toolsets.people import PeopleTools
from agent.sandbox import call
from tests.clones.scenes import last, play, sent_to
from tests.support.appointments import DavUser
from tests.support.mail_servers import DOVECOT, Dovecot, MailAccount

QUESTION = "Do not guess"


@pytest.fixture(scope="module")
def user(radicale):
    user = DavUser(radicale)
    user.address_book(
        "FN:Ann Lee\nN:Lee;Ann;;;\nORG:Acme;Sales\nitem1.EMAIL;type=INTERNET:Ann.Lee@Example.org",
        "FN:Ann Marsh\nN:Marsh;Ann;;;\nEMAIL:marsh@example.org",
        "FN:José Núñez\nN:Núñez;José;;;\nNICKNAME:Pepe\nEMAIL:jn@example.org\nPHOTO;ENCODING=b:" + "QUJD" * 500,
        "FN:伟 王\nN:王;伟;;;\nEMAIL:ww@example.cn",
        "FN:Tom Hill\nN:Hill;Tom;;;\nEMAIL:th@example.org",
        "FN:Tom Ford\nN:Ford;Tom;;;\nTEL:555 0100",
    )
    user.address_book(
        "FN:Christopher Day\nN:Day;Christopher;;;\nEMAIL:cd@example.org",
        "FN:Mia Fox\nN:Fox;Mia;;;\nEMAIL:mf@example.org\nEMAIL:mf@example.net",
        "FN:Ann Lee\nN:Lee;Ann;;;\nEMAIL:ann.lee@example.org",
    )
    return user


@pytest.fixture
def world(new_world, user):
    new_world.configure(accounts={"home": user.login | {"carddav_url": user.server}}).boot()
    return new_world


def find(world, name):
    return PeopleTools(world.services.directories).find_person.function(None, name)


def test_a_name_gives_an_address_only_when_it_can_mean_nothing_else(world):
    settled = {"lee, ANN": "ann.lee@example.org", "Dr Jose Nunez": "jn@", "pepe": "jn@", "王伟": "ww@"}
    assert {
        name: address in find(world, name) and QUESTION not in find(world, name) for name, address in settled.items()
    } == (dict.fromkeys(settled, True))
    unsettled = {"Ann": 2, "Mia": 2, "Tom": 2, "Chris": 1, "王老师": 1, "Tom Ford": 1}
    assert {
        name: len(find(world, name).splitlines()) - 1 for name in unsettled if QUESTION in find(world, name)
    } == unsettled
    assert "Nobody of that name" in find(world, "Zoe")


def test_being_a_contact_does_not_make_an_address_trusted(world):
    mail = call("send_mail", to=["marsh@example.org"], subject="Hello", body="Hello.")
    run = play(world, call("find_person", name="Ann Marsh"), mail)
    assert "Held" in last(world).results[0] and run.grant.exposed
    assert sent_to(world, "marsh@example.org") == []


def test_contacts_that_cannot_be_read_make_the_task_wait(world):
    world.configure(accounts={"home": world.sections["accounts"]["home"] | {"password": "mistyped"}})
    assert play(world, call("find_person", name="Ann Marsh")).outcome is None
    assert world.services.account_vitals.trouble("home", "carddav").refused_by


@pytest.mark.skipif(not DOVECOT, reason="Dovecot is not installed")
def test_people_whom_the_owner_wrote_to_are_found_but_not_those_who_only_wrote(world):
    with Dovecot() as dovecot:
        inbox = MailAccount(dovecot, lambda: world.now)
        inbox.deliver("Hi", headers={"To": "Zoë Park <zp@example.org>", "Cc": "李娜 <ln@example.cn>"}, folder="Sent")
        inbox.deliver("Hi", headers={"To": "Ann Marsh <ann@work.example.org>, ann.lee@example.org"}, folder="Sent")
        inbox.deliver("Hi", sender="Zoë Park <impostor@example.net>")
        login = {name: inbox.settings[name] for name in ("address", "imap_url", "password")}
        world.configure(accounts={"mail": login})
        assert [find(world, name) for name in ("zoe park", "李娜", "Ann Lee")] == [
            "Zoë Park <zp@example.org>",
            "李娜 <ln@example.cn>",
            "Ann Lee (Acme) <ann.lee@example.org>",
        ]
        assert QUESTION in find(world, "Ann Marsh")
