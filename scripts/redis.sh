#!/bin/sh
# Provide redis-server, on PATH or in .tools/bin. Needs no root and starts no system service.
set -eu
command -v redis-server >/dev/null && exit
tools=$PWD/.tools
mkdir -p "$tools/bin"

has() { command -v "$1" >/dev/null; }

# offer PROGRAMS LIBRARIES: two folders under .tools. Nothing is offered until the server is known to start.
offer() {
    LD_LIBRARY_PATH=$tools/$2 "$tools/$1/redis-server" --version || return
    for name in redis-cli redis-check-aof redis-server; do
        cat >"$tools/bin/$name" <<WRAPPER
#!/bin/sh
tools=\${0%/*}/..
LD_LIBRARY_PATH="\$tools/$2" exec "\$tools/$1/$name" "\$@"
WRAPPER
        chmod +x "$tools/bin/$name"
    done
}

apt() { apt-get -qq -o Dir::State::Lists="$tools/apt/lists" -o Dir::Cache="$tools/apt" -o Debug::NoLocking=1 "$@"; }

from_debian() (
    has apt-get && mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial" && cd "$tools/apt" || exit
    apt update || true  # one broken source need not stop the others
    lacking=$(apt --simulate --no-install-recommends install redis-server | awk '$1 == "Inst" { print $2 }')
    # shellcheck disable=SC2046,SC2086
    apt download $(printf '%s\n' redis-server redis-tools $lacking | sort -u) || exit
    for package in ./*.deb; do dpkg-deb --extract "$package" "$tools/redis" || exit; done
    cd "$tools" && offer redis/usr/bin "$(echo redis/usr/lib/*-linux-*)" && rm -rf "$tools/apt"
)

from_homebrew() { has brew && brew install redis && has redis-server; }

from_conda_forge() {
    has micromamba && micromamba create -y -q -p "$tools/conda-redis" -c conda-forge redis-server &&
        offer conda-redis/bin conda-redis/lib
}

echo "Fetching Redis..."
{ from_debian || from_homebrew || from_conda_forge; } >"$tools/redis.log" 2>&1 && exit
cat >&2 <<'MESSAGE'
Redis could not be fetched with apt-get, brew or micromamba (see .tools/redis.log).
Install it with your system's package manager, so that redis-server is on PATH, and try again.
MESSAGE
exit 1
