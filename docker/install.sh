#!/bin/sh
# install.sh PREFIX: installs this checkout as the image has it, with its kernels compiled.
set -eu

prefix=$1
source=$(cd "$(dirname "$0")/.." && pwd)
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR PIP_DISABLE_PIP_VERSION_CHECK=1

python3 -m pip wheel --quiet --no-deps --wheel-dir "$TMPDIR" "$source"
python3 -m venv --without-pip "$prefix/venv"
python=$prefix/venv/bin/python
python3 -m pip --python "$python" install --quiet --no-compile --only-binary :all: \
    "$(ls "$TMPDIR"/*.whl)[heic,postgres]"

# The libraries' own test suites are a sixth of their size.
find "$prefix/venv" -type d -name tests -prune -exec rm -r {} +
"$python" -m compileall -q -j 0 "$prefix/venv"

cp -R "$source/docker/bin" "$prefix"
mkdir "$prefix/kernels"
"$prefix/bin/with-kernels" "$python" -c 'from bestfirst_common.warm_up import warm_up; warm_up()'
cp -R "$TMPDIR/bestfirst-kernels/." "$prefix/kernels"
chmod -R a+rX "$prefix"
