"""Run where nothing but loopback can be reached."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

import psutil

_UNSHARE = ("unshare", "--map-root-user", "--net")
_SET_FLAGS, _UP = 0x8914, 1


def enter(*arguments):
    """Replace this process with `python ARGUMENTS` in a network namespace of its own."""
    if subprocess.run(["env", *_UNSHARE, "true"], capture_output=True).returncode:
        sys.exit(f"The peers run only where loopback alone can be reached, and `{' '.join(_UNSHARE)}` fails here.")
    os.execvp(_UNSHARE[0], [*_UNSHARE, sys.executable, *arguments])


def bring_up():
    if others := [name for name, state in psutil.net_if_stats().items() if state.isup and name != "lo"]:
        sys.exit(f"The peers run only where loopback alone can be reached, and {others[0]} is up.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
