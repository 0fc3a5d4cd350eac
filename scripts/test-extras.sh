#!/bin/sh
# What only some tests need. Those tests skip without it, unless STRICT is set: then a lack is an error.
# With a function's name as its argument, it sets up that one thing.
set -eu
only=${1:-}
mkdir -p .tools

has() { command -v "$1" >/dev/null; }

# provide NAME FUNCTION: a success is remembered, and a failure is tried again next time.
provide() {
    [ -e ".tools/$2.done" ] || [ "${only:-$2}" != "$2" ] && return
    echo "Setting up $1..."
    if "$2" >".tools/$2.log" 2>&1; then
        touch ".tools/$2.done"
    elif [ -n "${STRICT:-}" ]; then
        cat ".tools/$2.log" >&2
        exit 1
    else
        echo "  That failed (see .tools/$2.log), so the tests that need it skip."
    fi
}

# from_debian PACKAGE
from_debian() {
    if [ "$(id -u)" != 0 ] || ! has apt-get; then
        echo "Install $1 with your system's package manager."
        return 1
    fi
    apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$1"
}

browser() { has chromium || from_debian chromium; }

imap_server() {
    has dovecot || [ -x /usr/sbin/dovecot ] && return
    from_debian dovecot-imapd || return
    # The tests start their own, on loopback. The package's service would listen on every address.
    systemctl disable --now dovecot || true
}

time_server() {
    .venv/bin/python -m venv .tools/mcp-time &&
        .tools/mcp-time/bin/python -m pip install mcp-server-time==2026.10.19 mcp==2.4.1
}

files_server() {
    npm install --prefix .tools/mcp-files --save-exact @modelcontextprotocol/server-filesystem@2026.8.31
}

model() { .venv/bin/python -m agent.knowledge.embedder; }

code_libraries() { sh scripts/code-libraries.sh .venv/bin/python; }

provide "the libraries for run_code" code_libraries
provide "Chromium" browser
provide "Dovecot" imap_server
provide "the MCP time server" time_server
provide "the MCP filesystem server" files_server
provide "the model for search by meaning (about 470 MB)" model
