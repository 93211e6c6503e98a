#!/bin/sh
# Gets the things that `make` names, unless they are there already. Starts no daemon.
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

# apt_unpack PACKAGE: its files, into .tools. Installing a server's package would start a daemon.
apt_unpack() (
    has apt-get && as_root apt-get update -qq && mkdir -p ".tools/$1" && cd ".tools/$1" &&
        apt-get download -qq -o APT::Sandbox::User=root "$1" && dpkg-deb -x ./*.deb . &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq \
            --no-install-recommends "$(dpkg-deb -f ./*.deb Depends)" >/dev/null
)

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

# conda_install PACKAGE PROGRAM...: into .tools, with each PROGRAM linked beside the project's Python.
conda_install() {
    package=$1 && shift
    for conda in micromamba conda; do
        if has $conda && $conda create -q -y -p "$PWD/.tools/$package" \
            --override-channels -c conda-forge "$package" >/dev/null; then
            for program; do ln -sf "$PWD/.tools/$package/bin/$program" .venv/bin/; done
            return
        fi
    done
    return 1
}

give_up() { echo "$1" >&2; exit 1; }

get_venv() {
    for python in ${PYTHON:-python$(cat .python-version) python3 python3.15 python}; do
        if $python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; then
            # Debian and Ubuntu ship the part of venv that brings pip separately.
            $python -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ||
                give_up "This Python cannot make a virtual environment: apt install python3-venv"
            $python -m venv .venv
            return
        fi
    done
    give_up "bestfirst needs Python 3.14 or later. Install it, or name it: make PYTHON=/path/to/it"
}

get_redis() {
    if has redis-server || has valkey-server; then return; fi
    echo "Getting Redis ..."
    conda_install redis-server redis-server redis-cli && return
    # Debian's redis-server package is a daemon's set-up, and a link to this program.
    apt_install redis-tools && ln -sf /usr/bin/redis-check-rdb .venv/bin/redis-server && return
    system_install redis || system_install valkey ||
        give_up "Could not get Redis. Install it: apt install redis-server, or brew install redis"
}

# The oldest that we support, for the tests.
get_redis_6() {
    if [ -x .venv/bin/redis-server-6 ]; then return; fi
    echo "Getting Redis 6 ..."
    conda_install redis-server=6 || give_up "Could not get Redis 6, so its tests will be skipped."
    ln -sf "$PWD/.tools/redis-server=6/bin/redis-server" .venv/bin/redis-server-6
}

get_chromium() {
    if has chromium || has chromium-browser; then return; fi
    if grep -qs '^ID=debian' /etc/os-release && apt_install chromium; then return; fi
    .venv/bin/playwright install chromium ||
        give_up "Could not get Chromium, which the tests of the web page need."
}

get_firefox() {
    if has firefox-esr || has firefox; then return; fi
    echo "Getting Firefox ..."
    apt_install firefox-esr || give_up "Could not get Firefox, so its tests will be skipped."
}

get_webkit() {
    if has WebKitWebDriver && has Xvfb; then return; fi
    echo "Getting WebKit ..."
    apt_install webkit2gtk-driver xvfb ||
        give_up "Could not get WebKitGTK and Xvfb, so their tests will be skipped."
}

node_is_recent() {
    has npm && node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null
}

get_node() {
    if node_is_recent; then return; fi
    echo "Getting Node.js ..."
    conda_install nodejs node npm npx || apt_install nodejs npm || system_install nodejs || true
    node_is_recent || give_up "The JavaScript client's checks need Node.js 26 or later, with npm."
}

get_postgres() {
    if has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then return; fi
    echo "Getting PostgreSQL ..."
    # With this setting, Debian's package makes no database, and so starts no daemon.
    setting=/etc/postgresql-common/createcluster.d/no-main-cluster.conf
    if apt_install postgresql-common && as_root mkdir -p "${setting%/*}"; then
        echo "create_main_cluster = false" | as_root tee $setting >/dev/null
        apt_install postgresql && as_root rm $setting && return
        as_root rm $setting
    fi
    conda_install postgresql initdb ||
        give_up "Could not get PostgreSQL. Install it, and put its initdb on the PATH."
}

get_pgbouncer() {
    if has pgbouncer; then return; fi
    echo "Getting PgBouncer ..."
    apt_unpack pgbouncer && ln -sf "$PWD/.tools/pgbouncer/usr/sbin/pgbouncer" .venv/bin/ && return
    system_install pgbouncer ||
        give_up "Could not get PgBouncer. Install it: apt install pgbouncer, or brew install pgbouncer"
}

# The oldest SQLite that a catalog works with.
get_old_sqlite() {
    [ -d .tools/sqlite=3.26 ] || conda_install sqlite=3.26 ||
        echo "Could not get SQLite 3.26 from conda-forge, so its test is skipped."
}

get_haproxy() {
    if has haproxy; then return; fi
    echo "Getting HAProxy ..."
    apt_unpack haproxy && ln -sf "$PWD/.tools/haproxy/usr/sbin/haproxy" .venv/bin/ && return
    system_install haproxy ||
        give_up "Could not get HAProxy. Install it: apt install haproxy, or brew install haproxy"
}

get_compose() {
    # Version 1 cannot read the Compose file.
    if docker-compose version --short 2>/dev/null | grep -qv '^1\.'; then return; fi
    echo "Getting Docker Compose ..."
    conda_install docker-compose docker-compose || system_install docker-compose ||
        give_up "Could not get Compose. Put docker-compose 2 or later, or micromamba, on the PATH."
}

get_kustomize() {
    if has kustomize; then return; fi
    echo "Getting Kustomize ..."
    conda_install kustomize kustomize || system_install kustomize ||
        give_up "Could not get Kustomize. Put it, or micromamba, on the PATH."
}

get_kubernetes() {
    if has kube-apiserver && has kube-controller-manager && has kubectl && has etcd; then return; fi
    echo "Getting Kubernetes and etcd ..."
    conda_install kubernetes-server kube-apiserver kube-controller-manager &&
        conda_install kubernetes-client kubectl && conda_install etcd etcd ||
        give_up "Could not get Kubernetes and etcd from conda-forge, so their tests will be skipped."
}

get_python() {
    [ -d ".tools/python=$PYTHON_VERSION" ] || conda_install "python=$PYTHON_VERSION" ||
        give_up "Could not get Python $PYTHON_VERSION from conda-forge. Put micromamba on the PATH."
}

get_qemu() {
    if has qemu-system-x86_64 && has debootstrap && has mke2fs; then return; fi
    echo "Getting QEMU and debootstrap ..."
    apt_install qemu-system-x86 debootstrap debian-archive-keyring e2fsprogs ||
        give_up "Could not get QEMU, debootstrap and e2fsprogs. Install them, or start a Docker engine."
}

for thing; do "get_$thing"; done
