#!/bin/sh
# usage: make-disk.sh FOLDER
# Leaves there the kernel and disk of a machine that holds this checkout and runs inside.sh at boot.
set -eu
folder=$1 root=$1/root
cd "$(dirname "$0")/../.."
. scripts/common.sh

say "building a Debian 13 with Docker and LXD"
as_root mmdebstrap --quiet --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' \
    --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,apparmor,python3,iproute2 \
    --include=docker.io,docker-cli,iptables,lxd,dnsmasq-base,btrfs-progs,nftables,uidmap \
    --include=mmdebstrap,squashfs-tools-ng,gpg trixie "$root"

say "adding slxc, its libraries and its node images"
own=$folder/opt
mkdir -p "$own/checkout"
cp -a pyproject.toml conftest.py scenarios scripts tests "$own/checkout"
printf %s "${PYTEST_ADDOPTS:-}" >"$own/pytest-options"
# The other files may need libraries and folders that the machine lacks.
PYTEST_ADDOPTS='' .venv/bin/pytest --collect-only --quiet -m cgroups >"$folder/tests"
sed -n 's/::.*//p' "$folder/tests" | uniq >"$own/test-files"
# Its layers include all those of the default image.
printf 'nodes = [{ docker = true }]\n' >"$folder/cluster.toml"
.venv/bin/slxc image save --file "$folder/cluster.toml" "$folder/images.tar"
SLXC_CACHE_DIR=$own/cache .venv/bin/slxc image load --file "$folder/cluster.toml" "$folder/images.tar"
# Wheels first, since pip builds nothing for another version of Python.
.venv/bin/pip wheel --quiet --wheel-dir "$folder/wheels" .
.venv/bin/pip install --quiet --python-version 3.13 --only-binary :all: --no-compile \
    --find-links "$folder/wheels" --target "$own/libraries" "$folder"/wheels/slxc-*.whl hypothesis
as_root cp -a --no-preserve=ownership "$own" "$root"
as_root chroot "$root" python3 -m compileall -qq -j0 /opt/libraries || true  # some ship Python 2 files

as_root cp scripts/cgroup2/slxc-test.service "$root/etc/systemd/system"
as_root chroot "$root" systemctl --quiet enable slxc-test.service
as_root chroot "$root" systemctl --quiet mask serial-getty@ttyS0.service
as_root cat "$root/vmlinuz" >"$folder/vmlinuz"
as_root cat "$root/initrd.img" >"$folder/initrd.img"
truncate --size 40G "$folder/disk"
as_root /sbin/mke2fs -q -t ext4 -d "$root" "$folder/disk"
