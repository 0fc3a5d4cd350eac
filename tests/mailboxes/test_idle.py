"""IMAP's IDLE, on a real server."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.channels.imap.idle import watch_inbox
from agent.channels.imap.server import Server
from agent.core.errors import Outage
from agent.core.settings.mail import MailServers


def test_new_mail_is_heard_of_and_left_unread_and_a_lost_server_is_an_outage(account, dovecot):
    settings, heard, stop = MailServers(**account.settings), queue.SimpleQueue(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch_inbox, Server.at(settings.imap_url, settings), lambda: heard.put(True), stop)
        try:
            assert heard.get(timeout=60)  # for mail that came before it listened
            mail = account.deliver("Are you there?")
            assert heard.get(timeout=60)
            assert "\\Seen" not in account.flags(mail)
            dovecot.stop()
            try:
                with pytest.raises(Outage):
                    watching.result(60)
            finally:
                dovecot.start()
        finally:
            stop.set()
