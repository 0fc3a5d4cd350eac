"""Finding a mailbox's servers, and the checks that `init` and `doctor` run on them."""

import pytest

from agent.admin.mail.checks import check_imap, check_senders, check_smtp
from agent.admin.mail.discovery import PRESETS, find_servers
from agent.channels.mail.domains import Dns
from agent.core.settings.mail import MailServers
from tests.support.certificates import self_signed
from tests.support.mail_servers import AUTHSERV_ID, OWNER, QUOTA, Dovecot, MailAccount


@pytest.mark.parametrize("domain", PRESETS)
def test_a_preset_makes_valid_settings_and_asks_no_dns(dns, domain):
    provider = find_servers(f"Morrow@{domain.upper()}", Dns(dns.nameservers))
    assert MailServers(**provider.section(f"morrow@{domain}")).imap_url.startswith("imaps://imap.")
    assert provider.password_help and dns.asked == []


def test_a_domain_of_ones_own_is_known_by_who_receives_its_mail(dns):
    dns.records["example.org", "MX"] = ["20 backup.example.net.", "10 in1-smtp.messagingengine.com."]
    assert find_servers("morrow@example.org", Dns(dns.nameservers)).name == "Fastmail"


def test_published_servers_are_used_only_inside_the_domain(dns):
    dns.records["_imaps._tcp.example.org", "SRV"] = ["0 1 993 mail.example.net."]
    dns.records["_submissions._tcp.example.org", "SRV"] = ["0 0 0 ."]
    dns.records["_submission._tcp.example.org", "SRV"] = ["0 1 2587 post.example.org."]
    found = find_servers("morrow@example.org", Dns(dns.nameservers))
    assert (found.imap_url, found.smtp_url) == ("imaps://imap.example.org", "smtp://post.example.org:2587")


def test_with_no_dns_the_usual_names_are_offered(dns):
    dns.failing = True
    found = find_servers("morrow@example.org", Dns(dns.nameservers))
    assert (found.name, found.smtp_url) == ("", "smtps://smtp.example.org")


def finding(check, account, *arguments, **changes):
    (found,) = check(MailServers(**account.settings | changes), *arguments)
    return f"{found.level}: {found.detail} {found.fix}"


@pytest.mark.parametrize("check", [check_imap, check_smtp])
def test_a_login_is_tried_and_a_wrong_password_is_named(account, check):
    assert finding(check, account).startswith("ok")
    found = finding(check, account, password="wrong-password")
    assert found.startswith("fault") and "user name or password" in found and "app password" in found
    assert account.sent == []


def test_an_address_that_the_login_may_not_send_as_is_named(account):
    found = finding(check_smtp, account, address="other@example.org", username=account.address)
    assert "will not send as other@example.org" in found


def test_a_bad_certificate_and_a_full_mailbox_are_named(dovecot, tmp_path):
    tls = self_signed(tmp_path)
    with Dovecot(tls, QUOTA % 1) as server, MailAccount(server) as account:
        account.deliver("x")
        url = f"imaps://localhost:{server.tls_port}"
        found = finding(check_imap, account, imap_url=url)
        assert "certificate" in found and "mailbox.ca_file" in found
        assert finding(check_imap, account, imap_url=url, ca_file=str(tls[0])).startswith("fault: The mailbox is full")


def test_the_sender_rule_is_tried_on_the_owners_newest_mail_which_stays_unread(account, clock, dns):
    def sender(**changes):
        return finding(check_senders, account, [OWNER], Dns(dns.nameservers), **changes)

    assert sender().startswith("warning: No mail")
    account.deliver("x", dmarc="fail")
    assert "did not pass the DMARC check" in sender()
    clock.skip(seconds=5)
    mail = account.deliver("x")
    account.deliver("I am away", "Auto Reply", dmarc=None)
    assert sender().startswith("ok")
    assert f'mailbox.authserv_ids = ["{AUTHSERV_ID}"]' in sender(authserv_ids=[])
    assert account.flags(mail) == set()
