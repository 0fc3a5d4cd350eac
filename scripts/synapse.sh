#!/bin/sh
# What the Matrix tests need: Synapse, in an environment of its own (about 250 MB).
set -eu
tools=$PWD/.tools/synapse
[ -e "$tools.done" ] && exit
echo "Setting up Synapse..."
.venv/bin/python -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check "matrix-synapse>=1.163,<2"
touch "$tools.done"
