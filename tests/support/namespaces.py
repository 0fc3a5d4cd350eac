"""A second host on this machine: a network namespace, joined to the caller's by a link that can be cut.

The caller must be in a network namespace of its own, so that none of this touches the machine's network.
"""

import ctypes
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from tests.support.waiting import wait_for

NEAR, FAR = "10.99.0.1", "10.99.0.2"


def _run(line):
    subprocess.run(line.split(), check=True)


class FarHost(ExitStack):
    def __enter__(self):
        assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w")) and name != "erspan0"] == []
        holder = self.enter_context(subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE))
        self._namespace = f"/proc/{holder.pid}/ns/net"
        wait_for(lambda: os.readlink(self._namespace) != os.readlink("/proc/self/ns/net"), "the namespace")
        self._enter = f"nsenter --net={self._namespace}"
        _run(f"ip link add near type veth peer name far netns {holder.pid}")
        for prefix, link, address in (("", "near", NEAR), (self._enter, "far", FAR)):
            _run(f"{prefix} ip address add {address}/24 dev {link}")
            _run(f"{prefix} ip link set {link} up")
            _run(f"{prefix} ip link set lo up")
        return self

    def command(self, words, hidden):
        """Runs `words` on the far host, where the folder `hidden` is empty."""
        hide = 'mount -t tmpfs none "$0" && exec "$@"'
        return [*self._enter.split(), "unshare", "--mount", "sh", "-c", hide, str(hidden), *words]

    def cut(self):
        _run("ip link set near down")

    def mend(self):
        _run("ip link set near up")

    def share_port(self, port):
        """A loopback server that stands for the internet, which the far host reaches even while the link is cut."""
        with ThreadPoolExecutor(1) as visitor:
            listener = self.enter_context(visitor.submit(self._listen, port).result())

        def accept():
            with suppress(OSError):
                while True:
                    ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                    for source, target in (ends, ends[::-1]):
                        threading.Thread(target=_relay, args=(source, target), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()

    def _listen(self, port):
        with open(self._namespace) as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0  # of this thread alone
        return socket.create_server(("127.0.0.1", port))


def _relay(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
