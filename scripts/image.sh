#!/bin/sh
# Build the Dockerfile and run the demo in it, with no Docker engine and no image registry.
# Needs root on Debian 12, some minutes and a few GB. Debian 12 stands in for the base image, because it has the same
# Python, 3.11. The real base is Debian 13, so this tries none of its packages: here Node is 18, and there 20.
set -eu
[ "$(id -u)" = 0 ] || { echo "This needs root. With a Docker engine, use: docker compose build" >&2; exit 1; }
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends buildah debootstrap >/dev/null

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | head -1)
unshare -m debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
    bookworm "$work/rootfs" "$mirror" >/dev/null
# The stand-in trusts the certificates that this machine trusts.
cp "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$work/rootfs/etc/ssl/certs/ca-certificates.crt"
base=$(buildah from scratch)
buildah add -q "$base" "$work/rootfs" /
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --env PIP_CERT=/etc/ssl/certs/ca-certificates.crt "$base"
buildah commit -q --rm --format docker "$base" localhost/base

buildah build --isolation chroot --pull=never --format docker --build-arg BASE=localhost/base -t localhost/morrow .
buildah images
container=$(buildah from --pull-never localhost/morrow)
inside() { buildah run --isolation chroot "$container" -- "$@"; }
# shellcheck disable=SC2016
inside sh -c 'id && [ "$(id -u)" != 0 ] && [ -w "$MORROW_HOME" ]'
inside sh -c 'uvx --version && npx --version && git --version'
inside morrow demo --once
