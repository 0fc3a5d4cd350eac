#!/bin/sh
# What only some tests need. Those tests skip without it, unless STRICT is set: then a lack is an error.
set -eu
mkdir -p .tools

has() { command -v "$1" >/dev/null; }

# provide NAME FUNCTION: a success is remembered, and a failure is tried again next time.
provide() {
    [ -e ".tools/$2.done" ] && return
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

browser() {
    has chromium && return
    if [ "$(id -u)" != 0 ] || ! has apt-get; then
        echo "Install Chromium, so that chromium is on PATH."
        return 1
    fi
    apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends chromium
}

time_server() {
    .venv/bin/python -m venv .tools/mcp-time &&
        .tools/mcp-time/bin/python -m pip install mcp-server-time==2026.10.19 mcp==2.4.1
}

files_server() {
    npm install --prefix .tools/mcp-files --save-exact @modelcontextprotocol/server-filesystem@2026.8.31
}

model() { .venv/bin/python -m agent.knowledge.embedder; }

provide "Chromium" browser
provide "the MCP time server" time_server
provide "the MCP filesystem server" files_server
provide "the model for search by meaning (about 470 MB)" model
