#!/bin/sh
# usage: setup-venv.sh REQUIREMENT
# Makes .venv with slxc, editable. '.[dev]' adds its development tools.
set -eu
. "$(dirname "$0")/common.sh"
python=${PYTHON:-python3}

have "$python" || install_packages python3
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "slxc needs Python 3.11 or later. Name one: make PYTHON=python3.11"
"$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv

say "installing slxc into .venv"
"$python" -m venv .venv
.venv/bin/pip install --quiet --editable "$1"
