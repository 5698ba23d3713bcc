#!/bin/sh
# usage: run.sh MACHINE PASSED
# Runs tests in a stock Debian with systemd, AppArmor and cgroup v2, as machines/MACHINE.sh
# describes it. The file PASSED remembers the tests that have passed.
# The machine is emulated, so it needs no KVM, and it has no network.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../common.sh"
machine=$1 passed=$(realpath --canonicalize-missing "$2")
# shellcheck source=machines/cgroup2.sh
. "$here/machines/$machine.sh"
case $architecture in
amd64) package=qemu-system-x86 qemu="qemu-system-x86_64 -cpu Nehalem" console=ttyS0 ;;
arm64) package=qemu-system-arm qemu="qemu-system-aarch64 -machine virt -cpu cortex-a72" console=ttyAMA0 ;;
esac
install_packages "$package" e2fsprogs
[ "$architecture" = "$(dpkg --print-architecture)" ] || install_packages qemu-user-static

mkdir -p "${passed%/*}"
touch "$passed"
folder=$(mktemp -d)
trap 'as_root rm -rf --one-file-system "$folder"' EXIT
trap 'exit 130' INT TERM HUP
"$here/make-disk.sh" "$machine" "$passed" "$folder"

say "booting it"
# With two emulated CPUs the kernel crashes on QEMU 7.2.
# With fixed addresses, QEMU can reuse the code that it has translated for earlier processes.
# Linux 7.2 can lose a timer that it sets anew for each tick, and then never switches tasks again.
linux="root=/dev/vda rw console=$console quiet panic=-1 oops=panic mitigations=off norandmaps nohz=off highres=off"
# shellcheck disable=SC2086
timeout --foreground 8h $qemu -accel tcg -smp 1 -m 4G -nic none -display none -no-reboot -serial stdio \
    -device virtio-serial \
    -chardev "file,id=status,path=$folder/status" -device virtserialport,chardev=status,name=status \
    -chardev "file,id=passed,path=$passed,append=on" -device virtserialport,chardev=passed,name=passed \
    -drive "file=$folder/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$folder/vmlinuz" -initrd "$folder/initrd.img" \
    -append "$linux" </dev/null
grep -q '^passed' "$folder/status" || die "the tests in the machine $machine failed"
