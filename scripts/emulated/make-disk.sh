#!/bin/sh
# usage: make-disk.sh MACHINE PASSED FOLDER
# Leaves in FOLDER the kernel and disk of a machine that holds this checkout and runs inside.sh at boot.
set -eu
machine=$1 passed=$2 folder=$3 root=$3/root
cd "$(dirname "$0")/../.."
. scripts/common.sh
# shellcheck source=machines/cgroup2.sh
. "scripts/emulated/machines/$machine.sh"

# QEMU's default CPU signs pointers, which makes its programs seven times as slow.
[ "$architecture" != arm64 ] || cpu=QEMU_CPU=cortex-a72

say "building a Debian $suite with $packages"
as_root env ${cpu:+"$cpu"} mmdebstrap --quiet --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' \
    --architectures="$architecture" --skip=check/qemu --include="linux-image-cloud-$architecture" \
    --include=systemd-sysv,udev,dbus,apparmor,python3-venv,iproute2,sudo \
    --include=mmdebstrap,squashfs-tools-ng,gpg,uidmap,iptables \
    --include="$packages" "$suite" "$root"

say "adding slxc, its libraries and its node images"
own=$folder/opt
mkdir -p "$own/checkout"
cp -a LICENSE README.md action.yml conftest.py pyproject.toml images scenarios scripts slxc templates tests \
    "$own/checkout"
cp "$passed" "$own/passed"
echo "$machine" >"$own/machine"
printf %s "${PYTEST_ADDOPTS:-}" >"$own/pytest-options"
# The other files may need libraries and folders that the machine lacks.
# shellcheck disable=SC2086
PYTEST_ADDOPTS='' .venv/bin/pytest --collect-only --quiet $tests >"$folder/tests"
sed -n 's/::.*//p' "$folder/tests" | uniq >"$own/test-files"
echo "$clusters" | while read -r keys; do
    echo "$keys" >"$folder/cluster.toml"
    set -- --architecture="$architecture" --file="$folder/cluster.toml" "$folder/images.tar"
    .venv/bin/slxc image save "$@"
    SLXC_CACHE_DIR=$own/cache .venv/bin/slxc image load "$@"
done
# Wheels first, since pip builds nothing for another version of Python.
.venv/bin/pip wheel --quiet --wheel-dir "$own/wheels" .
version=$(as_root chroot "$root" python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
processor=$(as_root chroot "$root" uname -m)
.venv/bin/pip download --quiet --python-version "$version" --only-binary :all: --dest "$own/wheels" \
    --platform "manylinux2014_$processor" --platform "manylinux_2_28_$processor" \
    --find-links "$own/wheels" "$own"/wheels/slxc-*.whl hatchling editables hypothesis pyyaml
as_root cp -a --no-preserve=ownership "$own" "$root"

# Here, since the emulated CPU would take minutes.
as_root env -i ${cpu:+"$cpu"} PATH=/usr/sbin:/usr/bin chroot "$root" sh -eu <<'SCRIPT'
printf '[global]\nno-index = true\nfind-links = /opt/wheels\n' >/etc/pip.conf
echo emulated >/etc/hostname
echo 127.0.0.1 localhost emulated >/etc/hosts
python3 -m venv /opt/venv
/opt/venv/bin/pip install --quiet --editable /opt/checkout hypothesis pyyaml
python3 -m compileall -q /opt/checkout/slxc
cp /opt/checkout/scripts/emulated/slxc-test.service /etc/systemd/system
systemctl --quiet enable slxc-test.service
systemctl --quiet mask serial-getty@.service
. "/opt/checkout/scripts/emulated/machines/$(cat /opt/machine).sh"
if [ $user != root ]; then
    useradd --create-home $user
    echo "$user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/$user # as on a CI runner
    chown -R $user: /opt/cache /opt/checkout /opt/passed
fi
prepare
SCRIPT
as_root cat "$root"/boot/vmlinuz-* >"$folder/vmlinuz"
as_root cat "$root"/boot/initrd.img-* >"$folder/initrd.img"
truncate --size 40G "$folder/disk"
as_root /sbin/mke2fs -q -t ext4 -d "$root" "$folder/disk"
