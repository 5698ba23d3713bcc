#!/bin/sh
# Runs in the emulated machine. One port carries the verdict out, and one the name of each test that passes.
set -eu
cd /opt/checkout
# shellcheck source=machines/cgroup2.sh
. "scripts/emulated/machines/$(cat /opt/machine).sh"
PYTEST_ADDOPTS=$(cat /opt/pytest-options)
export PYTEST_ADDOPTS SLXC_CACHE_DIR=/opt/cache SLXC_OFFLINE=1 SLXC_PATIENCE=90
[ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]

udevadm settle
tail --follow --lines=0 --pid=$$ /opt/passed >/dev/virtio-ports/passed &
trap 'sleep 2' EXIT # for the last names

as_user() { runuser --user="$user" -- "$@"; }
# shellcheck disable=SC2086
as_user scripts/setup-host.sh $backends
# shellcheck disable=SC2046,SC2086  # each word is a file or an option
as_user /opt/venv/bin/pytest --verbose --color=no --resume=/opt/passed $tests $(cat /opt/test-files)
echo passed >/dev/virtio-ports/status
