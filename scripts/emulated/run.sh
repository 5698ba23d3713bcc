#!/bin/sh
# usage: run.sh MACHINE PASSED
# Runs tests in a stock Debian with systemd, AppArmor and cgroup v2, as machines/MACHINE.sh
# describes it. The file PASSED remembers the tests that have passed.
# The machine is emulated, so it needs no KVM, and it has no network.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../common.sh"
machine=$1 passed=$(realpath --canonicalize-missing "$2")
[ "$(uname -m)" = x86_64 ] || die "the emulated machine runs this host's node image, so it needs x86_64"
install_packages qemu-system-x86 e2fsprogs

mkdir -p "${passed%/*}"
touch "$passed"
folder=$(mktemp -d)
trap 'as_root rm -rf --one-file-system "$folder"' EXIT
trap 'exit 130' INT TERM HUP
"$here/make-disk.sh" "$machine" "$passed" "$folder"

say "booting it"
# With two emulated CPUs the kernel crashes on QEMU 7.2.
# With fixed addresses, QEMU can reuse the code that it has translated for earlier processes.
timeout --foreground 6h qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 1 -m 4G -nic none \
    -display none -no-reboot -serial stdio -serial "file:$folder/status" \
    -chardev "file,id=passed,append=on,path=$passed" -serial chardev:passed \
    -drive "file=$folder/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$folder/vmlinuz" -initrd "$folder/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 oops=panic mitigations=off norandmaps" </dev/null
grep -q '^passed' "$folder/status" || die "the tests in the machine $machine failed"
