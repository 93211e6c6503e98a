#!/bin/sh
# Gets one thing that `make` needs, unless it is there already. Starts no daemon.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"
    elif has sudo && [ -t 0 ]; then echo "Running: sudo $*" && sudo "$@"
    elif has sudo; then sudo -n "$@"
    else return 1
    fi
}

apt_install() {
    has apt-get && as_root apt-get update -qq &&
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# The packages that other systems know by one name, and do not start.
system_install() {
    if has brew; then brew install "$1"
    elif has dnf; then as_root dnf install -y -q "$1"
    elif has pacman; then as_root pacman -S --noconfirm --needed "$1"
    elif has zypper; then as_root zypper --non-interactive install "$1"
    elif has apk; then as_root apk add "$1"
    else return 1
    fi
}

# conda_install PACKAGE PROGRAM: into .tools, with PROGRAM linked beside the project's Python.
conda_install() {
    for conda in micromamba conda; do
        if has $conda && $conda create -q -y -p "$PWD/.tools/$1" \
            --override-channels -c conda-forge "$1" >/dev/null; then
            ln -sf "$PWD/.tools/$1/bin/$2" .venv/bin/ && return
        fi
    done
    return 1
}

give_up() { echo "$1" >&2; exit 1; }

get_venv() {
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11 python3.14 python}; do
        if $python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            # Debian and Ubuntu ship the part of venv that brings pip separately.
            $python -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ||
                give_up "This Python cannot make a virtual environment: apt install python3-venv"
            exec $python -m venv .venv
        fi
    done
    give_up "bestfirst needs Python 3.11 or later. Install it, or name it: make PYTHON=/path/to/it"
}

get_redis() {
    if has redis-server || has valkey-server; then return; fi
    echo "Getting Redis ..."
    conda_install redis-server redis-server && return
    # Debian's redis-server package is a daemon's set-up, and a link to this program.
    apt_install redis-tools && ln -sf /usr/bin/redis-check-rdb .venv/bin/redis-server && return
    system_install redis || system_install valkey ||
        give_up "Could not get Redis. Install it: apt install redis-server, or brew install redis"
}

get_chromium() {
    if has chromium || has chromium-browser; then return; fi
    if grep -qs '^ID=debian' /etc/os-release && apt_install chromium; then return; fi
    .venv/bin/playwright install chromium ||
        give_up "Could not get Chromium, which the tests of the web page need."
}

"get_$1"
