#!/bin/sh
# The first process of guest.sh's machine. It reports the command's status on the second serial port.
set -eu
trap 'echo $? >/dev/ttyS1; echo o >/proc/sysrq-trigger; sleep 60' EXIT
export PATH=/venv/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8
export TESTCONTAINERS_RYUK_DISABLED=true # its image is not here, and nothing outlives the machine
# QEMU 7.2 crashes numpy's AVX2 sort, at a gather whose index is in ymm4.
without_avx2=NPY_DISABLE_CPU_FEATURES=X86_V3
export "$without_avx2"

mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /dev/shm
mount -t tmpfs none /dev/shm
echo "127.0.0.1 localhost" >/etc/hosts
ip link set lo up
dockerd >/var/log/dockerd 2>&1 &
engine=$!
until docker version >/dev/null 2>&1; do
    kill -0 $engine || { cat /var/log/dockerd; exit 1; }
    sleep 1
done
docker version --format 'Docker {{.Server.Version}} answers. Importing the base images ...'

docker import --change "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin $without_avx2" /images/python.tar \
    "$(awk '/^FROM/ { print $2; exit }' /source/docker/Dockerfile)"
redis=$(docker import --change 'CMD ["redis-server", "--protected-mode", "no"]' /images/redis.tar)
cd /source
for tag in $(grep -oh 'redis:[0-9.]*-alpine' docker/compose.yaml tests/support/redis_servers.py); do
    docker tag "$redis" "$tag"
done

xargs --null --arg-file /command env
