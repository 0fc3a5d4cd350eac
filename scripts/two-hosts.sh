#!/bin/sh
# What tests/slow/test_two_hosts.py needs: `ip`, and a library that gives a process a wrong clock.
set -eu
command -v ip >/dev/null && ls /usr/lib/*/faketime/libfaketimeMT.so.1 >/dev/null 2>&1 && exit
[ "$(id -u)" = 0 ] || { echo "Install iproute2 and libfaketime: sudo apt install iproute2 libfaketime" >&2; exit 1; }
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends iproute2 libfaketime
