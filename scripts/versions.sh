#!/bin/sh
# versions.sh PYTHON RESOLUTION PYTEST-ARGUMENT...: runs the tests in an environment of their own,
# with that version of Python and the `lowest-direct` or the `highest` versions of our dependencies.
set -eu

python=$1 resolution=$2 && shift 2
venv=$PWD/.tools/venv-$python-$resolution
PYTHON_VERSION=$python sh scripts/get.sh python
uv venv --quiet --clear --python ".tools/python=$python/bin/python" "$venv"

install() { uv pip install --quiet --python "$venv" --only-binary :all: "$@"; }
install --resolution "$resolution" --requirements pyproject.toml --extra all
install --editable '.[test]' # keeps the versions that are there
uv pip list --quiet --python "$venv" --format freeze | xargs echo "Python $python with"
# Or two versions of numba would overwrite each other's kernels.
export NUMBA_CACHE_DIR=$venv-kernels
PATH=$venv/bin:$PATH python -m pytest "$@"
