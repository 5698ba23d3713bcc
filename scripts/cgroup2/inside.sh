#!/bin/sh
# Runs in the emulated machine. The second serial port carries the verdict out.
set -eu
cd /opt/checkout
PYTEST_ADDOPTS=$(cat /opt/pytest-options)
export PYTEST_ADDOPTS SLXC_CACHE_DIR=/opt/cache SLXC_OFFLINE=1 SLXC_PATIENCE=90
[ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]

# The tests look for the command beside the interpreter.
python3 -m venv --without-pip /opt/venv
echo /opt/libraries >/opt/venv/lib/python3.13/site-packages/libraries.pth
sed '1c #!/opt/venv/bin/python' /opt/libraries/bin/slxc | install /dev/stdin /opt/venv/bin/slxc

scripts/setup-host.sh docker lxd
# shellcheck disable=SC2046  # each word is a file
/opt/venv/bin/python -m pytest --verbose --color=no -m cgroups --slxc-backend=docker,lxd \
    $(cat /opt/test-files)
echo passed >/dev/ttyS1
