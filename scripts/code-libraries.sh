#!/bin/sh
# Install what `run_code` offers beyond the standard library into the environment whose Python is $1.
# The folder appears whole or not at all, so this can run while Morrow does.
set -eu
python=$1
requirements=$(dirname "$0")/../requirements/code.txt
target=$("$python" -c 'import sys; print(sys.prefix)')/code-libraries
cmp -s "$requirements" "$target/installed.txt" && exit
draft=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$draft" "$draft.old"' EXIT
"$python" -m pip install --quiet --disable-pip-version-check --require-hashes --no-deps --target "$draft" -r "$requirements"

# WenQuanYi Micro Hei (Apache-2.0), from the system or from Debian's package. Neither way needs root.
chinese_font() (
    font=usr/share/fonts/truetype/wqy/wqy-microhei.ttc
    [ -e "/$font" ] && exec cp "/$font" "$draft/share/fonts"
    apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o Debug::NoLocking=1 "$@"; }
    mkdir -p "$draft/apt/lists/partial" && cd "$draft/apt" || exit
    apt update || true
    apt download fonts-wqy-microhei && dpkg-deb --extract ./*.deb . && cp "$font" "$draft/share/fonts"
)
mkdir -p "$draft/share/fonts"
if chinese_font; then
    printf 'font.family: DejaVu Sans, WenQuanYi Micro Hei\n' >"$draft/share/matplotlibrc"
else
    echo "No Chinese font could be fetched, so charts and PDFs cannot show Chinese. See docs/workspace.md." >&2
fi
rm -rf "$draft/apt"
cp "$requirements" "$draft/installed.txt"
chmod 755 "$draft"
[ ! -e "$target" ] || mv "$target" "$draft.old"
mv "$draft" "$target"
