#!/bin/sh
# guest.sh COMMAND...: runs it on a copy of this checkout, in a virtual machine with a Docker engine.
# The machine has no network, so its base images are made from Debian's packages.
# Their Python is conda-forge's, since Debian's is too old.
set -eu

if [ "$(id -u) $(uname -sm)" != "0 Linux x86_64" ]; then
    echo "No Docker engine answers. Start one, or run this as root on x86-64 Linux." >&2
    exit 1
fi
version=$(sed -n 's/^FROM python:\([0-9.]*\).*/\1/p' docker/Dockerfile)
PYTHON_VERSION=$version sh scripts/get.sh qemu python
python=$PWD/.tools/python=$version

cache=$PWD/.tools/guest
mkdir -p "$cache/packages"
work=$(mktemp -d -p "$PWD/.tools")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
root=$work/root image=$work/image

# debian NAME PACKAGES: a minimal Debian 13 with those packages, kept for the next run.
debian() {
    if [ -d "$cache/$1" ]; then return; fi
    echo "Installing Debian for the guest's $1 ..."
    debootstrap --variant=minbase --cache-dir="$cache/packages" --include="$2" \
        trixie "$work/$1" >"$work/log" || { tail "$work/log" >&2; exit 1; }
    rm -r "$work/$1"/var/cache/apt "$work/$1"/var/lib/apt/lists "$work/$1"/usr/share/doc
    mv "$work/$1" "$cache"
}
debian base netbase
debian redis redis-server
debian system linux-image-cloud-amd64,docker.io,docker-cli,docker-compose,docker-buildx,iptables,iproute2,make

echo "Making the guest's disk ..."
cp -a "$cache/system" "$root"
cp -a "$cache/base" "$image"
cp -a "$python/." "$root/usr/local"
mkdir "$root/source" "$root/images"
git ls-files -z --cached --others --exclude-standard |
    tar -c --null -T - --ignore-failed-read | tar -x -C "$root/source"

export PIP_DISABLE_PIP_VERSION_CHECK=1
python -m pip wheel --quiet --no-deps --wheel-dir "$root" .
wheel=$(basename "$root"/*.whl)
download() { python -m pip download --quiet --python-version "$version" --only-binary :all: "$@"; }
download --dest "$image/wheels" hatchling "$root/${wheel}[heic,postgres]"
download --dest "$root/wheels" "$root/${wheel}[test]"
chroot "$root" /usr/local/bin/python3 -m venv /venv
chroot "$root" /venv/bin/pip install --quiet --isolated --no-index -f /wheels "/${wheel}[test]"
rm -r "$root/wheels"

cp -a "$python/." "$image/usr/local"
printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$image/etc/pip.conf"
tar -cf "$root/images/python.tar" -C "$image" .
tar -cf "$root/images/redis.tar" -C "$cache/redis" .
printf '%s\0' "$@" >"$root/command"
install scripts/guest-init.sh "$root/guest-init"
mke2fs -q -t ext4 -O ^has_journal -d "$root" "$work/disk" 12G >/dev/null

# With -icount the guest's clock counts instructions, so slow emulation trips no timeout.
# With norandmaps, QEMU translates each program once, and not for each of its processes.
echo "Starting the guest ..."
qemu-system-x86_64 -accel tcg -icount shift=0 -cpu max,la57=off -smp 1 -m 5G \
    -nodefaults -nic none -display none -no-reboot -serial stdio -serial "file:$work/status" \
    -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
    -append "root=/dev/vda rw init=/guest-init console=ttyS0 quiet panic=-1 mitigations=off norandmaps"
[ "$(tr -d '\r' <"$work/status")" = 0 ]
